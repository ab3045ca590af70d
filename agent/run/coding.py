"""What the rest of Journeyman reads of a coding run's steps. Its review is `questions.ChangeReview`."""

from dataclasses import dataclass

from agent.run.stored import Json, Stored
from agent.run.values import Value

# A step records this before it writes to the user's project. From then on it must finish, and may not start again.
PROJECT_FITTED: Value[Json] = Value("project_fitted", Json)


@dataclass(frozen=True)
class SourceLine:
    """A place that an answer names, as it was found in the project."""

    path: str
    line: int
    text: str


@dataclass(frozen=True, kw_only=True)
class EarlierWork(Stored):
    """The coding run that another follows up."""

    run_id: str
    request: str
    outcome: str  # its answer, or its diff and what became of that


@dataclass(frozen=True, kw_only=True)
class TurnResult(Stored):
    """The output of a completed `CodingStep`. Some roles add fields for their colleagues."""

    statement: str  # what happened, in words
    feedback: str | None = None  # the changes that the user asked for at a review
    outputs: list[str] | None = None  # the files that are applied in the project; None if the step did not write there
    refused: bool = False  # an undo or a commit did nothing, because the user's own work was in the way
    commit: str | None = None  # that the step made of the change
    places: list[SourceLine] | None = None  # of the answer to a question, which `statement` then is, in Markdown
