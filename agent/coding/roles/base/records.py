"""What the roles leave in the journal for each other: Context's briefing, and the result of each kind of turn."""

from dataclasses import dataclass, field

from agent.coding.checks.results import TestRun
from agent.coding.context.outline import Survey
from agent.coding.workspace.changes import Change
from agent.run.coding import TurnResult
from agent.run.questions import CheckRow
from agent.run.values import Value


@dataclass(frozen=True)
class ProjectBriefing(Survey):
    """What Context found at the start of a round."""

    changed: list[str]  # by the team, in earlier rounds
    baseline: TestRun  # the tests, on the code as the user has it
    preferences: list[str]
    so_far: str = ""  # the diff of `changed`


BRIEFING: Value[ProjectBriefing] = Value("briefing", ProjectBriefing)


@dataclass(frozen=True, kw_only=True)
class Route(TurnResult):
    """Of the Orchestrator's first turn."""

    fix: bool


@dataclass(frozen=True, kw_only=True)
class Judgement(TurnResult):
    """Of the Orchestrator's later turns."""

    missing: str | None = None  # what the change goes to review without; None if it goes round again


@dataclass(frozen=True, kw_only=True)
class RoundResult(TurnResult):
    """Of Context's turn, once all the steps that it gave out are done."""

    plan: list[str]
    gaps: list[str]  # sentences about what was not done
    caveats: list[str] = field(default_factory=list)  # of the plan and of its steps
    summary: str | None = None  # the steps' own, if each ended with one and changed the files that were planned


@dataclass(frozen=True, kw_only=True)
class PlanStepResult(TurnResult):
    caveats: list[str] = field(default_factory=list)
    is_summed_up: bool = False  # its statement is a summary for the user, and not just the model's last words
    gaps: list[str] = field(default_factory=list)
    changed: list[str] | None = None  # None if the step did not have to change a file


@dataclass(frozen=True)
class Trial:
    """The team's tests, on the code as it was."""

    tests: list[Change]
    run: TestRun


@dataclass(frozen=True, kw_only=True)
class Reproduction(TurnResult):
    """Of Debug's turn that shows a bug."""

    showing_bug: list[str]  # the tests that fail because of it
    presumed: list[str] = field(default_factory=list)  # those of them that nobody wrote or named for it
    trial: Trial | None = None


@dataclass(frozen=True, kw_only=True)
class Verification(TurnResult):
    """Of Debug's turn at the end of a round."""

    checks: list[CheckRow]
    warnings: list[str]
    checked: list[Change]  # the working copy that they are about
    caveats: list[str] = field(default_factory=list)  # Debug's own, if it corrected the code
    is_green: bool = False  # the tests ran, and nothing is worse than before
