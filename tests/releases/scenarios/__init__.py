"""One module for each kind of run. Recordings depend on a scenario's replies and labels, so add, and do not edit."""
