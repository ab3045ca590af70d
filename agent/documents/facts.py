"""A fact: a value with its meaning. Its fields are a stored format."""

import re
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from typing import Any

COHORT = "cohort"  # the label whose value is the month in which customers first paid


class Scenario(StrEnum):
    ACTUAL = "actual"
    PLAN = "plan"
    GOAL = "goal"
    FORECAST = "forecast"  # worked out by a model from its assumptions


class Standing(StrEnum):
    MEASURED = "measured"
    STATED = "stated"  # by the user
    ASSUMED = "assumed"  # it rests on an answer that nobody has confirmed, or on a forecast's assumptions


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
    # Of a statement's total, each line that it adds (1) or takes away (-1). Of a margin, those of its profit.
    parts: dict[str, int] = field(default_factory=dict, compare=False)

    @property
    def id(self) -> str:
        """The same in every run: `mrr@2026-10`, `revenue@2026-10:plan` or `mrr@2026-10[plan=Starter]`."""
        scenario = "" if self.scenario is Scenario.ACTUAL else f":{self.scenario}"
        labels = "".join(f"[{name}={value}]" for name, value in sorted(self.labels.items()))
        return f"{self.measure}{'@' if self.period else ''}{self.period}{scenario}{labels}"

    def stored(self) -> dict[str, Any]:
        own = {key: value for key, value in asdict(self).items() if key != "parts" or value}
        return {"id": self.id} | own | {"scenario": self.scenario.value, "standing": self.standing.value}

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "Fact":
        known = {one.name: stored[one.name] for one in fields(cls) if one.name in stored}
        known |= {"scenario": Scenario(stored["scenario"]), "standing": Standing(stored["standing"])}
        return cls(**known)


def snake_case(label: str) -> str:
    """A measure's or a label's name, from the words of a line or a column."""
    return "_".join(re.findall(r"[^\W_]+", label.lower()))
