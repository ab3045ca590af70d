"""A fact: a value with its meaning. Its fields are a stored format."""

import re
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from typing import Any


class Scenario(StrEnum):
    ACTUAL = "actual"
    PLAN = "plan"
    GOAL = "goal"


class Standing(StrEnum):
    MEASURED = "measured"
    STATED = "stated"  # by the user
    ASSUMED = "assumed"  # it rests on an answer that nobody has confirmed


@dataclass(frozen=True)
class Fact:
    measure: str  # such as net_burn
    period: str  # 2026-10, 2026-Q4 or 2026; empty if its source gives none
    value: float
    unit: str  # a currency's code, "%", "months", or empty for a count or for money of no known currency
    scenario: Scenario = Scenario.ACTUAL
    labels: dict[str, str] = field(default_factory=dict)  # empty for the company as a whole
    name: str = ""  # of the measure, in people's words
    definition: str = ""
    source: str = ""
    standing: Standing = Standing.MEASURED
    is_a_line: bool = False  # of a statement, as opposed to a metric

    @property
    def id(self) -> str:
        """The same in every run: `mrr@2026-10`, `revenue@2026-10:plan` or `mrr@2026-10[plan=Starter]`."""
        scenario = "" if self.scenario is Scenario.ACTUAL else f":{self.scenario}"
        labels = "".join(f"[{name}={value}]" for name, value in sorted(self.labels.items()))
        return f"{self.measure}{'@' if self.period else ''}{self.period}{scenario}{labels}"

    def stored(self) -> dict[str, Any]:
        return {"id": self.id} | asdict(self) | {"scenario": self.scenario.value, "standing": self.standing.value}

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "Fact":
        known = {one.name: stored[one.name] for one in fields(cls) if one.name in stored}
        known |= {"scenario": Scenario(stored["scenario"]), "standing": Standing(stored["standing"])}
        return cls(**known)


def snake_case(label: str) -> str:
    """A measure's or a label's name, from the words of a line or a column."""
    return "_".join(re.findall(r"[^\W_]+", label.lower()))
