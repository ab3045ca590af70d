"""How a run stands. `orchestrator/run_view.py` builds it, and the library, the terminal and the service show it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from agent.run.alterations import ListedAlteration
from agent.run.card import Card, ChangeBody
from agent.run.coding import SourceLine
from agent.run.questions import finding

ENDED = ("completed", "failed", "cancelled")

AnswerFormat = Literal["markdown", "lines", "exact"]  # a model's prose, Journeyman's own words, or a tool's output
ReviewState = Literal["none", "waiting", "approved", "revising", "rejected", "applied", "undone"]


@dataclass(frozen=True)
class StepResult:
    status: str
    output: Any = None
    error: str | None = None
    reused: bool = False
    traceback: str | None = None  # of the exception that failed it, if that was none of Journeyman's own


@dataclass(frozen=True)
class CheckedFigure:
    file: str | None  # None is the answer
    text: str
    status: str  # sourced, proposed or unsupported
    source: str | None
    verdict: str  # verified, found, assumed, proposed, contradicted or unsupported
    reason: str
    expected: str | None  # what should stand there, if it is contradicted and that is known
    start: int  # in the text without its marks
    end: int
    line: int

    @property
    def finding(self) -> str:
        return finding(self.verdict, self.reason, self.expected)


@dataclass(frozen=True)
class RunData:
    """The result of a run that has a schema."""

    value: Any  # None if there is none
    doubt: str | None  # a reason not to rely on it, or why there is none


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
    wakes_at: float | None = None  # when its next sleep ends or its next deadline passes, in seconds since 1970

    answer: str
    marked_answer: str  # with a mark on each flagged figure
    answer_format: AnswerFormat
    is_answer_about_files: bool = False  # so a review of them shows it
    data: RunData | None = None  # None unless the run or one of its steps has a schema
    files: list[str]  # what the work wrote, by name in the folder
    outputs: list[str]  # the same as paths. Of a change that has been applied: its files in the project.
    best_formats: list[str] = field(default_factory=list)  # of `export`, where the work is slides or a model
    figures: list[CheckedFigure]
    tally: str  # of the figures, by verdict
    alterations: list[ListedAlteration]  # what was changed in the documents after they were written
    unreviewed: list[str]  # those, and what is left to confirm, in words, if no person is shown them in a review
    learnt: list[str]
    notices: list[str]

    review: ReviewState  # of its latest review of documents or of a change
    rejection: str = ""  # the reason that was given, if that review was rejected
    change: ChangeBody | None  # as that review showed it, without any files that were then left out
    commit: str | None = None  # that was made of the change
    was_refused: bool = False  # its last step was an undo or a commit that did nothing
    places: list[SourceLine] = field(default_factory=list)  # that the answer to a question about code names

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
    def flagged(self) -> list[CheckedFigure]:
        return [figure for figure in self.figures if figure.status == "unsupported"]
