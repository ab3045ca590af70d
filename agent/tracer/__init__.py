"""Decisions, spans, cost, logs and telemetry, all derived from a run's events."""
