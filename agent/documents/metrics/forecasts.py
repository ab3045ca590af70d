"""The forecasts among a run's results, read with no need of the model behind them."""

from collections.abc import Iterable

from agent.documents.facts import Fact, snake_case
from agent.documents.metrics.history import unpacked
from agent.documents.metrics.result import MetricResult


def is_forecast(metric: MetricResult) -> bool:
    return "forecast" in metric


def forecast_facts(metric: MetricResult) -> list[Fact]:
    return list(unpacked(metric["forecast"]["facts"])) if is_forecast(metric) else []


def standing_forecasts(metrics: Iterable[MetricResult]) -> list[MetricResult]:
    """Two of one case would give the same ids, so the later replaces the earlier."""
    return list({snake_case(metric["name"]): metric for metric in metrics if is_forecast(metric)}.values())


def forecast_sheet(metric: MetricResult) -> str:
    """What a model that cites is told of it, beside its statement."""
    return metric["forecast"]["sheet"] if is_forecast(metric) else ""
