"""How a run stands. `orchestrator/run_view.py` builds it, and the library, the terminal and the service show it."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from agent.run.card import Card, ChangeBody

ENDED = ("completed", "failed", "cancelled")

AnswerFormat = Literal["markdown", "lines", "exact"]  # a model's prose, Journeyman's own words, or a tool's output
ReviewState = Literal["none", "waiting", "approved", "revising", "rejected", "applied", "undone"]


@dataclass(frozen=True)
class StepResult:
    status: str
    output: Any = None
    error: str | None = None
    reused: bool = False


@dataclass(frozen=True)
class CheckedFigure:
    file: str | None  # None is the answer
    text: str
    status: str  # sourced, proposed or unsupported
    source: str | None


@dataclass(frozen=True)
class Cost:
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None  # None unless every call has a price


@dataclass(frozen=True, kw_only=True)
class RunView:
    run_id: str
    name: str
    kind: str
    task: str
    created: float  # seconds since 1970
    folder: str
    project: str | None
    inputs: list[str]

    status: str
    steps: dict[str, StepResult]  # planning, review and learning show only while they wait or when they fail
    doing: list[str]  # what each running step is for
    cards: list[Card]  # its open questions
    may_resume: bool

    answer: str
    answer_format: AnswerFormat
    files: list[str]  # what the work wrote, by name in the folder
    outputs: list[str]  # the same as paths. Of a change that has been applied: its files in the project.
    figures: list[CheckedFigure]
    learnt: list[str]
    notices: list[str]

    review: ReviewState  # of its latest review of documents or of a change
    change: ChangeBody | None  # as that review showed it

    seconds: float  # during which a step was running
    cost: Cost

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED

    @property
    def may_undo(self) -> bool:
        return self.review == "applied"

    @property
    def errors(self) -> dict[str, str]:
        return {name: step.error for name, step in self.steps.items() if step.error}

    @property
    def figure_counts(self) -> Counter[str]:
        return Counter(figure.status for figure in self.figures)

    @property
    def flagged(self) -> list[CheckedFigure]:
        return [figure for figure in self.figures if figure.status == "unsupported"]
