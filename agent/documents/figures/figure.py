"""One checked statement."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["sourced", "proposed", "unsupported"]
Kind = Literal["number", "quotation", "trend"]


@dataclass(frozen=True, slots=True)
class Figure:
    text: str  # always document[start:end]
    status: Status
    kind: Kind
    start: int
    end: int
    line: int  # from 1
    sentence: str  # for a table cell, its row and column, then the cell
    value: float | None = None  # as shown: 26.5 for "26.5%", 317000 for "$317K", the first end of a range
    label: str | None = None  # what the source calls it
    source: str | None = None  # the query, code or file; None unless sourced
