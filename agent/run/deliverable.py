"""The part of a run's details that a use case declares. The menu loads it, and does without the rest."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Deliverable:
    """A document that a task is to end with."""

    file: str
    title: str = ""
    purpose: str = ""
    sections: dict[str, str] = field(default_factory=dict)  # each heading, and what goes under it
    reports_metrics: bool = False
