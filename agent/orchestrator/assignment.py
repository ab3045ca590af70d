"""Where a use case finds what it returns."""

from agent.engine.assignment import Assignment, Inputs

__all__ = ["Assignment", "Inputs"]
