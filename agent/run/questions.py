"""What a question can be about. An asker builds a topic and calls its `ask`, and a reader calls `topic_of`.

A topic's fields are the stored keys of the question's `data`. An answer holds only for the same subject, so a change
to what a topic stores makes every waiting run ask again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Protocol

from agent.errors import InputError, nearest
from agent.run.alterations import ListedAlteration, Unconfirmed
from agent.run.documents import FigureVerdict
from agent.run.steps import StepSpec
from agent.run.stored import Json, known_fields, to_json

QuestionKind = Literal["plan", "permission", "approval", "review", "unknown_outcome", "limit", "input"]

YES_OR_NO = ("approve", "reject")
ON_FIGURES = ("confirm", "remove", "correct")  # the choices that settle a flagged figure
ACCEPT = "accept"  # the choice that applies the corrections on offer
UNDO = "undo"  # the choice that takes back the last removal or correction
TAKE = "take"  # the choice that applies only some files of a change
# The last line of the question about an unknown outcome.
CHECK_AND_CHOOSE = "Check whether it happened: approve repeats it, done goes on without it, reject stops the step."


@dataclass(frozen=True, slots=True)
class Ask:
    """A question that is about to be put."""

    kind: QuestionKind
    text: str
    choices: Sequence[str] = YES_OR_NO
    data: Json = field(default_factory=dict)
    # The keys of `data` that say what a yes agrees to, so that the text may be reworded. With none, the text says it.
    subject: Sequence[str] = ()
    deadline: float | None = None  # seconds after which no answer counts as "reject"


class Asked(Protocol):
    """A question that has been put: the state's `Question`, or the event."""

    @property
    def kind(self) -> QuestionKind: ...

    @property
    def data(self) -> Json: ...


@dataclass(frozen=True, kw_only=True)
class Topic:
    kind: ClassVar[QuestionKind]
    subject: ClassVar[tuple[str, ...]] = ()
    marker: ClassVar[str | None] = None  # the stored key that tells it from other topics of its kind

    @property
    def choices(self) -> Sequence[str]:
        return YES_OR_NO

    def stored(self) -> Json:
        return {key: value for key, value in to_json(self).items() if value is not None}

    def ask(self, text: str, choices: Sequence[str] | None = None) -> Ask:
        return Ask(self.kind, text, choices or self.choices, self.stored(), self.subject)


@dataclass(frozen=True)
class TableReading:
    """How one input is read, in words."""

    headline: str
    lines: list[str]
    file: str  # in which it can be changed


@dataclass(frozen=True, kw_only=True)
class PlanApproval(Topic):
    kind = "plan"
    subject = ("workflow", "definitions")
    marker = "workflow"

    goal: str = ""
    workflow: Json  # as a workflow file holds it
    definitions: dict[str, str] = field(default_factory=dict)  # of each metric in words, by step
    notes: list[str] = field(default_factory=list)
    readings: list[TableReading] | None = None
    needs_text: list[str] = field(default_factory=lambda: ["revise", "edit"])
    problem: str | None = None  # why the person's edit was not used
    draft: str | None = None  # that edit

    @property
    def choices(self) -> Sequence[str]:
        return ("approve", "revise", "edit", "reject")

    @property
    def steps(self) -> list[StepSpec]:
        return [StepSpec.read(step) for step in self.workflow.get("steps", ())]


@dataclass(frozen=True, kw_only=True)
class ChangePlan(Topic):
    """What the coding team means to do. Its text lists the same."""

    kind = "plan"
    subject = ("edits", "assumptions")
    marker = "edits"

    edits: list[str]  # each step, with its files
    assumptions: list[str]
    needs_text: list[str] = field(default_factory=lambda: ["revise"])

    @property
    def choices(self) -> Sequence[str]:
        return ("approve", "revise", "reject")


@dataclass(frozen=True, kw_only=True)
class FlaggedFigure:
    """It is part of a review's subject, so whatever else is said of the figure goes in `Flag`."""

    number: int  # from 1, as the person names it
    file: str
    text: str
    sentence: str


@dataclass(frozen=True, kw_only=True)
class Flag(FlaggedFigure):
    line: int = 0
    verdict: FigureVerdict = "unsupported"
    reason: str = ""
    expected: str | None = None

    @property
    def finding(self) -> str:
        return finding(self.verdict, self.reason, self.expected)


def finding(verdict: str, reason: str, expected: str | None) -> str:
    """Why a figure is flagged, with the right value if that is known."""
    said = f"{verdict.capitalize()}: {reason or 'No source was found for it.'}"
    return f"{said} It should read {expected}." if expected and expected not in reason else said


@dataclass(frozen=True, kw_only=True)
class Replacement:
    file: str
    line: int
    start: int
    old: str
    new: str
    sentence: str


@dataclass(frozen=True, kw_only=True)
class Correction:
    """One value, for every place that uses its fact."""

    numbers: list[int]  # the person names it by any of them
    places: list[Replacement]
    is_own: bool  # the value is one that the person gave for another place, and not the sources'

    @property
    def basis(self) -> str:
        return "As you corrected it elsewhere" if self.is_own else "As the sources have it"


@dataclass(frozen=True)
class WriterMessage:
    files: list[str]
    text: str  # Markdown


@dataclass(frozen=True)
class RevisedPassage:
    """Whole lines. One of the two texts is empty if they were added or deleted."""

    file: str
    old: str
    new: str


@dataclass(frozen=True, kw_only=True)
class DocumentReview(Topic):
    kind = "review"
    subject = ("documents", "flagged")
    marker = "documents"

    documents: list[str]
    flagged: list[FlaggedFigure] = field(default_factory=list)
    needs_text: list[str] = field(default_factory=lambda: ["revise", *ON_FIGURES])
    # A question that an earlier release put has none of these.
    flags: list[Flag] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)
    alterations: list[ListedAlteration] = field(default_factory=list)
    unconfirmed: list[Unconfirmed] = field(default_factory=list)
    remarks: list[str] | None = None
    messages: list[WriterMessage] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    revised: list[RevisedPassage] = field(default_factory=list)
    undoable: list[RevisedPassage] = field(default_factory=list)  # what the last removal or correction did

    def stored(self) -> Json:
        later = ("flags", "corrections", "alterations", "unconfirmed", "messages", "assumptions", "revised")
        return {key: value for key, value in super().stored().items() if value or key not in (*later, "undoable")}

    @property
    def choices(self) -> Sequence[str]:
        accepting = [ACCEPT] if self.corrections else []
        undoing = [UNDO] if self.undoable else []
        return ("approve", "revise", *accepting, *(ON_FIGURES if self.flagged else ()), *undoing, "reject")


@dataclass(frozen=True, kw_only=True)
class FileDiff:
    path: str
    status: str  # added, modified or deleted
    before: str | None = None  # the hash of its content in the store
    after: str | None = None
    diff: str = ""
    added: int = 0  # lines
    removed: int = 0
    existing_test: bool = False


@dataclass(frozen=True)
class CheckRow:
    label: str
    verdict: str  # passed, failed or not run
    text: str

    @property
    def outcome(self) -> str:
        """Its text with its verdict, unless the words give that already."""
        first_line = self.text.partition("\n")[0]
        if self.verdict == "passed" or self.text.startswith("Not ") or self.verdict in first_line:
            return self.text
        return f"{self.verdict}, {self.text}"


@dataclass(frozen=True, kw_only=True)
class ChangeReview(Topic):
    kind = "review"
    subject = ("project", "changes")
    marker = "changes"

    project: str = ""
    summary: str = ""
    plan: list[str] = field(default_factory=list)
    changes: list[FileDiff]
    checks: list[CheckRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    needs_text: list[str] = field(default_factory=lambda: ["revise", TAKE])
    caveats: list[str] = field(default_factory=list)  # in the team's words
    remarks: dict[str, list[str]] = field(default_factory=dict)  # by file, what its changed lines do not show
    extended_tests: list[str] = field(default_factory=list)  # existing test files that were only added to
    is_cleared: bool = False  # the run was told to apply a change that passes its checks, and this one does

    def stored(self) -> Json:
        later = ("caveats", "remarks", "extended_tests", "is_cleared")
        return {key: value for key, value in super().stored().items() if value or key not in later}

    @property
    def choices(self) -> Sequence[str]:
        if len(self.changes) > 1 and TAKE in self.needs_text:
            return ("approve", "revise", TAKE, "reject")
        return ("approve", "revise", "reject") if self.changes else ("revise", "reject")

    def taking(self, text: str) -> list[FileDiff]:
        """The files that an answer names: a path on each line, or paths and numbers between spaces or commas."""
        paths = [file.path for file in self.changes]
        known = {str(number): path for number, path in enumerate(paths, start=1)} | {path: path for path in paths}
        taken = set()
        for line in text.strip().split("\n"):
            for word in [line] if line in known else line.replace(",", " ").split():
                if word not in known:
                    raise InputError(f"'{word}' is no file of this change.{nearest(word, paths)}")
                taken.add(known[word])
        if not taken:
            raise InputError("Name the files to take.")
        return [file for file in self.changes if file.path in taken]

    @property
    def added(self) -> int:
        return sum(change.added for change in self.changes)

    @property
    def removed(self) -> int:
        return sum(change.removed for change in self.changes)


@dataclass(frozen=True, kw_only=True)
class OtherReview(Topic):
    """A review that a graph's node asks for, in its own words and with its own choices."""

    kind = "review"


@dataclass(frozen=True, kw_only=True)
class DownloadPermission(Topic):
    kind = "permission"
    marker = "download"

    download: str  # the model's repository


@dataclass(frozen=True, kw_only=True)
class UnconfinedTests(Topic):
    """May a project's tests run outside the sandbox?"""

    kind = "permission"
    marker = "tests"

    tests: str  # the command


@dataclass(frozen=True, kw_only=True)
class ToolPermission(Topic):
    kind = "permission"

    scope: str | None = None  # what "always" allows, such as "http_request example.com"

    @property
    def choices(self) -> Sequence[str]:
        return YES_OR_NO if self.scope is None else ("approve", "always", "reject")


@dataclass(frozen=True, kw_only=True)
class ColumnRepair(Topic):
    kind = "approval"
    marker = "repair"

    repair: dict[str, str]  # each column that is gone, and the one to use for it


@dataclass(frozen=True, kw_only=True)
class GoAhead(Topic):
    """An approval whose text says it all: a workflow's approval step, or a call that would be repeated."""

    kind = "approval"


@dataclass(frozen=True, kw_only=True)
class Clarification(Topic):
    """The answer is the text that comes with "approve". After "reject" the work goes on with an assumption."""

    kind = "input"


@dataclass(frozen=True, kw_only=True)
class UnknownOutcome(Topic):
    kind = "unknown_outcome"

    @property
    def choices(self) -> Sequence[str]:
        return ("approve", "done", "reject")


@dataclass(frozen=True, kw_only=True)
class HigherLimit(Topic):
    kind = "limit"
    subject = ("limit", "value")
    marker = "limit"

    limit: str  # its name, such as max_cost
    value: float
    proposed: float  # what a yes with no text raises it to


def topic_of(question: Asked) -> Topic:
    """A graph's node may ask under any kind. With none of that kind's keys, its question is a plain `GoAhead`."""
    of_its_kind = [topic for topic in Topic.__subclasses__() if topic.kind == question.kind]
    marked = [topic for topic in of_its_kind if topic.marker in question.data]
    unmarked = [topic for topic in of_its_kind if topic.marker is None]
    topic = (marked or unmarked or [GoAhead])[0]
    return topic(**known_fields(topic, question.data))


def node_question(kind: QuestionKind, text: str, choices: Sequence[str], needs_text: Sequence[str]) -> Ask:
    return Ask(kind, text, choices, {"needs_text": list(needs_text)} if needs_text else {})


def choices_needing_text(question: Asked) -> list[str]:
    return list(question.data.get("needs_text", ()))
