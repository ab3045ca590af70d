"""What the `measure` and `forecast` tools give. The keys are a stored format."""

from typing import Any, NotRequired, TypedDict


class ForecastResult(TypedDict):
    model: dict[str, Any]  # a `CashForecast`
    facts: list[dict[str, Any]]  # its assumptions and results, as `history.packed` gives them
    headlines: list[str]  # the ids of a few of those
    basis: str  # its assumptions in words, which the user is told. Unlike `notes`, it is no source of figures.
    sheet: str  # its months and ids, for a model that cites


class MetricResult(TypedDict):
    name: str
    sql: str
    definition: str
    unit: str
    period: str  # empty when it is about all rows
    left_out: str
    groups: list[str]  # the leading columns, which label a row
    previous: str  # the period before, if each row ends with its value and the change
    columns: list[str]
    rows: list[list[Any]]
    statement: str  # all of it in one sentence
    cut: NotRequired[bool]  # there were more groups than rows
    chart: NotRequired[str | None]
    units: NotRequired[list[str]]  # one for each column, where they differ
    notes: NotRequired[list[str]]  # assumptions and reconciliations, which the user is told
    cautions: NotRequired[list[str]]  # about the table, of which the note on its file has told the user
    # Of a formula
    formula: NotRequired[str]
    steps: NotRequired[list[list[Any]]]  # each statistic in it: its name, value and unit
    doubts: NotRequired[list[str]]  # those of the notes that are reasons not to rely on the value
    # Of the company's own metrics
    facts: NotRequired[list[dict[str, Any]]]  # as `Fact.stored` gives them
    measures: NotRequired[list[str]]  # those that were asked for; of "all", the key ones
    incomplete: NotRequired[list[str]]  # how the data stops short of the period's end
    missing: NotRequired[dict[str, str]]  # by measure, what it would need
    sections: NotRequired[dict[str, str]]  # of the P&L's lines that can be ranked, as `Company.sections` gives them
    history: NotRequired[list[dict[str, Any]]]  # more facts for the check, as `history.packed` gives them
    # Of "all" alone
    lines: NotRequired[list[str]]  # the measures that are lines of the P&L
    causes: NotRequired[list[dict[str, Any]]]
    summary: NotRequired[str]
    chart_title: NotRequired[str]  # its chart is of one headline
    # Of a forecast, which has a summary too. Its `facts` are the company's own that it starts from.
    forecast: NotRequired[ForecastResult]
