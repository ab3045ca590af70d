"""What the rest of Journeyman reads of a coding run's steps. Its review is `questions.ChangeReview`."""

from dataclasses import dataclass

from agent.run.stored import Json, Stored
from agent.run.values import Value

# A step records this before it writes to the user's project. From then on it must finish, and may not start again.
PROJECT_FITTED: Value[Json] = Value("project_fitted", Json)


@dataclass(frozen=True, kw_only=True)
class TurnResult(Stored):
    """The output of a completed `RoleStep` or `UndoStep`. Some roles add fields for their colleagues."""

    statement: str  # what happened, in words
    feedback: str | None = None  # the changes that the user asked for at a review
    outputs: list[str] | None = None  # the files that are applied in the project; None if the step did not write there
    refused: bool = False  # an undo did nothing, because it would have lost later edits
