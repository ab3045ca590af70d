"""Runs spread over machines. Temporal queues them and notices a dead worker; all that a run is stays in the store."""
