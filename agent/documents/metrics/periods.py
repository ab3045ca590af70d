"""Moved to `agent.documents.periods`."""

from agent.documents.periods import Period, latest_period, parse_period, period_parameters, periods_in

__all__ = ["Period", "latest_period", "parse_period", "period_parameters", "periods_in"]
