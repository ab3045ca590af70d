"""What the rest of Journeyman reads of a coding run: the change under review, and the result of a step."""

from dataclasses import dataclass
from typing import Literal

from agent.run.stored import Json, Stored
from agent.run.values import Value

CheckVerdict = Literal["passed", "failed", "not run"]

# A step records this before it writes to the user's project. From then on it must finish, and may not start again.
PROJECT_FITTED: Value[Json] = Value("project_fitted", Json)


@dataclass(frozen=True)
class CheckResult:
    """One line of a review's checks. It is worded by rule from a real result, never by a model."""

    label: str  # "Bug", "Tests" or "Syntax and lint"
    verdict: CheckVerdict
    text: str

    @property
    def outcome(self) -> str:
        """The text with its verdict, unless the words give that already."""
        first_line = self.text.partition("\n")[0]
        if self.verdict == "passed" or first_line.startswith("Not ") or self.verdict in first_line:
            return self.text
        return f"{self.verdict}, {self.text}"


@dataclass(frozen=True)
class FileDiff:
    path: str
    status: str  # "added", "modified" or "deleted"
    before: str | None  # the hash of the content in the store, or None for no file
    after: str | None
    diff: str
    added: int  # lines
    removed: int
    existing_test: bool = False


@dataclass(frozen=True)
class ChangeReview(Stored):
    """The data of the question that asks whether to apply a change."""

    project: str
    summary: str
    plan: list[str]
    changes: list[FileDiff]
    checks: list[CheckResult]
    warnings: list[str]

    @property
    def added(self) -> int:
        return sum(change.added for change in self.changes)

    @property
    def removed(self) -> int:
        return sum(change.removed for change in self.changes)


@dataclass(frozen=True, kw_only=True)
class TurnResult(Stored):
    """The output of a completed `RoleStep` or `UndoStep`. Some roles add fields for their colleagues."""

    statement: str  # what happened, in words
    feedback: str | None = None  # the changes that the user asked for at a review
    outputs: list[str] | None = None  # the files that are applied in the project; None if the step did not write there
    refused: bool = False  # an undo did nothing, because it would have lost later edits
