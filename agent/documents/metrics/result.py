"""What the `measure` tool gives. Its keys are a stored format."""

from typing import Any, NotRequired, TypedDict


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
