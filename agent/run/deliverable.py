"""The part of a run's details that a use case declares. The menu loads it, and does without the rest."""

from dataclasses import dataclass, field
from enum import StrEnum


class Part(StrEnum):
    """A section that is made from the company's facts or the user's own words, and not by a model."""

    SUMMARY = "summary"
    KEY_FIGURES = "key figures"
    BRIDGE = "bridge"
    CAUSES = "causes"
    PLAN = "plan"
    MRR = "mrr"
    RETENTION = "retention"
    CASH = "cash"
    RISKS = "risks"
    GAPS = "gaps"
    ALL_FIGURES = "all figures"
    STATEMENT = "statement"
    DEFINITIONS = "definitions"
    WORKINGS = "workings"
    CONTEXT = "context"
    HIGHLIGHTS = "highlights"
    LOWLIGHTS = "lowlights"
    ASKS = "asks"


@dataclass(frozen=True)
class Outline:
    """A document's sections when the inputs give the company's metrics."""

    sections: dict[str, str] = field(default_factory=dict)  # each heading, and what goes under it
    parts: dict[str, Part] = field(default_factory=dict)  # of those that are made by rule, by heading
    charts: list[str] = field(default_factory=list)  # the measures to draw by month
    is_for_slides: bool = False  # each part has its finding as a title, and its own chart


@dataclass(frozen=True)
class Deliverable:
    """A document that a task is to end with."""

    file: str
    title: str = ""
    purpose: str = ""
    sections: dict[str, str] = field(default_factory=dict)  # each heading, and what goes under it
    reports_metrics: bool = False
    outline: Outline | None = None
