"""The parameters that follow from a run's period, such as its first day and the period before."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from agent.documents.periods import Period, as_period
from agent.engine.expressions import templates


def period_of(parameters: Mapping[str, Any]) -> Period | None:
    return as_period(parameters.get("period"))


def spellings(period: Period) -> dict[str, Any]:
    """Every parameter that follows from `period`. Where two have one value, the earlier is the likelier meaning."""
    found: dict[str, Any] = {}
    for prefix, months in (("", 0), ("previous_", -period.months), ("next_", period.months), ("year_ago_", -12)):
        one = Period(period.shifted(months), period.months)
        last, name = one.end - timedelta(days=1), str(one).partition(" ")[0]
        own = {
            "": str(one),
            "_start": str(one.start),
            "_end": str(one.end),
            "_last_day": str(last),
            "_code": {1: f"{last:%Y-%m}", 3: f"{last.year}-{name}", 12: name}[one.months],
            "_first_month": f"{one.start:%Y-%m}",
            "_last_month": f"{last:%Y-%m}",
            "_name": name,
            "_year": last.year,
            "_number": last.month // one.months,
        }
        found |= {f"{prefix}period{suffix}": value for suffix, value in own.items()}
    return found


def refreshed(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, with those that follow from `period` brought into line with it."""
    period = period_of(parameters)
    if period is None or "period_start" not in parameters:
        return dict(parameters)
    following = spellings(period)
    return {name: following.get(name, value) for name, value in parameters.items()}


def spelt_like(given: Any, period: Period) -> str:
    """A workflow that compares its `period` with text such as 2026-09 needs the next one written the same way."""
    old = period_of({"period": given})
    if old and given == spellings(old)["period_code"]:
        return str(spellings(period)["period_code"])
    return str(period)


def parameters_in(value: Any) -> set[str]:
    """The parameters that the templates in these stored steps or texts use."""
    return {path[0] for name, path in templates(value) if name == "parameters" and path}


def used_by(value: Any, period: Period) -> dict[str, Any]:
    """The parameters of the period that these stored steps or texts need."""
    used = parameters_in(value) | {"period", "period_start", "period_end"}
    return {name: spelling for name, spelling in spellings(period).items() if name in used}
