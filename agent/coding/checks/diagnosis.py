"""What is known of a run that did not pass, and what is concluded from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agent.coding.checks.reports import Reported
from agent.coding.checks.results import Need


@dataclass(frozen=True, slots=True)
class Symptoms:
    found: Reported
    failures: Mapping[str, str]  # the text of each
    output: str
    status: int

    @property
    def text(self) -> str:
        return "\n".join([*self.failures.values(), self.output])


@dataclass(frozen=True, slots=True)
class Diagnosis:
    need: Need | None = None
    text: str = ""
    blocked: list[str] = field(default_factory=list)


def hint(suggested: str) -> Diagnosis:
    return Diagnosis(None, f"The output reads as if {suggested}, but nothing else shows that.")
