"""Analysis of several steps as one formula, such as `median(age, where=fare > mean(fare))`."""

from agent.documents.metrics.formula.walk import compile_formula

__all__ = ["compile_formula"]
