"""`forecast`: cash by month, from the company's last months and from assumptions that are all shown."""

from datetime import date
from typing import Any, ClassVar

from agent.documents.forecast.limits import MOST_EVENTS, MOST_MONTHS, USUAL_MONTHS, EventKind
from agent.documents.metrics.comparisons import Facts
from agent.documents.metrics.history import known_by, packed, periods_around
from agent.documents.metrics.result import MetricResult
from agent.documents.periods import Period, parse_period
from agent.documents.tables import table_files
from agent.engine.threads import in_thread
from agent.tools.builtin import BuiltinTool, text
from agent.tools.company import open_company
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import ToolContext, current_context

LARGEST = 10**13  # of an amount
AMOUNT = {"type": "number", "minimum": -LARGEST, "maximum": LARGEST}
RATE = {"type": "number", "minimum": -100, "maximum": 100}
NAME = {"type": "string", "maxLength": 60}
EVENT = {
    "type": "object",
    "properties": {
        "name": NAME,
        "kind": {"type": "string", "enum": [kind.value for kind in EventKind]},
        "amount": AMOUNT,
        "month": text("Such as 2027-01"),
    },
    "required": ["name", "kind", "amount", "month"],
    "additionalProperties": False,
}
STARTS_FROM = ("cash", "mrr", "revenue", "net_burn", "gross_margin", "runway")


class ForecastTool(BuiltinTool):
    name = "forecast"
    conduct = Conduct(Does.COMPUTES, Gives.METRIC)
    description = (
        "Forecast revenue, costs, cash and runway by month.\n\n"
        "Give only what the user states: the rest comes from the company's last three months, and is shown. Growth "
        "is in percent a month. The user gets it as a workbook with live formulas by `journeyman export RUN --format "
        "xlsx`, so write no spreadsheet."
    )
    repeatable = True
    properties: ClassVar = {
        "months": {"type": "integer", "minimum": 1, "maximum": MOST_MONTHS, "default": USUAL_MONTHS},
        "period": {"type": ["string", "integer", "null"], "description": "Its last actual month"},
        "revenue_growth_percent": RATE,
        "cost_growth_percent": RATE,
        "cost_of_sales_percent": RATE | {"minimum": 0},
        "cash": AMOUNT,
        "revenue": AMOUNT | {"minimum": 0, "description": "In that month, as are costs (all of them) or net_burn"},
        "costs": AMOUNT | {"minimum": 0},
        "net_burn": AMOUNT,
        "currency": {"type": "string", "pattern": "^[A-Z]{3}$"},
        "events": {
            "type": "array",
            "items": EVENT,
            "maxItems": MOST_EVENTS,
            "description": "Such as hires",
        },
        "case": NAME | {"description": "Names one of several forecasts, such as Downside"},
    }

    def narrow_schema(self, request: str) -> dict[str, Any]:
        """A small model would fill in every amount that it is offered."""
        offered = {name: self.properties[name] for name in ("months", "revenue_growth_percent")}
        return self.input_schema() | {"properties": offered}

    async def perform(self, **given: Any) -> MetricResult:
        return await in_thread(_forecast, given, current_context())


def definition_of(given: dict[str, Any]) -> str:
    """For a plan."""
    said = [
        f"{key.removesuffix('_percent').replace('_', ' ')} {value}{_unit_of(key)}"
        for key, value in given.items()
        if key not in ("months", "events") and value is not None
    ]
    for event in given.get("events", ()):
        said.append(f"{event['name']}: {event['kind'].replace('_', ' ')} of {event['amount']:,}, {event['month']}")
    rest = "the company's last three months"
    rests_on = (
        f"Given: {'; '.join(said)}. Growth is monthly. The rest comes from {rest}."
        if said
        else f"It goes on from {rest}."
    )
    return f"Revenue, costs, cash and runway for {given.get('months', USUAL_MONTHS)} months. {rests_on}"


def _unit_of(argument: str) -> str:
    if argument.endswith("growth_percent"):
        return "% a month"
    return "%" if argument.endswith("_percent") else ""


def _forecast(given: dict[str, Any], context: ToolContext) -> MetricResult:
    # The model and its sheets are not needed to list the tools.
    from agent.documents.forecast.assuming import assumed
    from agent.documents.forecast.result import result_of

    if not table_files(context.inputs):
        return result_of(assumed(given, Facts([]), _last_month(given, None)))
    with open_company(context) as company:
        start = _last_month(given, company.latest_period())
        history = Facts(known_by(start, company.facts(periods_around(start))))
        result = result_of(assumed(given, history, start))
        result["facts"] = [fact.stored() for name in STARTS_FROM if (fact := history.get(name, start))]
        result["history"] = packed(history)
        result["sections"] = company.sections()
        result["incomplete"] = company.incomplete(start)
        result["notes"] += [notice for notice in company.notices(start) if notice not in result["incomplete"]]
    return result


def _last_month(given: dict[str, Any], latest: Period | None) -> Period:
    """With no data to go by, the forecast starts with the coming month."""
    period = parse_period(given["period"]) if given.get("period") else latest or Period(date.today().replace(day=1), 1)
    return period.last_month
