"""Commits an applied change as a step of its run, and reverses that commit in an undo."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agent.coding.git import commits
from agent.coding.git.commits import CannotCommit, Prepared
from agent.coding.roles.base.presenting import diff_text
from agent.coding.workspace import history
from agent.coding.workspace.applied import still_applied
from agent.coding.workspace.changes import Change, describe, load
from agent.coding.workspace.working_copy import project_of
from agent.engine.effects import StepContext
from agent.engine.events import StepsAdded, ValueRecorded
from agent.engine.outcomes import Grant, Outcome
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.executor.conversation import start_conversation, traits_of
from agent.executor.prompts import joined, section
from agent.executor.schemas import closed
from agent.executor.services import Services
from agent.executor.window import clip
from agent.orchestrator.run_view import commit_of, view_of
from agent.run.coding import TurnResult
from agent.run.steps import CommitStep
from agent.run.stored import Json
from agent.run.values import Value

MOST_TRIES = 3
DIFF_TOKENS = 2_000
SYSTEM = (
    "You write the commit message for a diff. Follow the project's recent messages in form, prefix, letter case, "
    "language and length. Say only what the diff does. Invent no issue number, name or trailer."
)
MESSAGE = closed({"message": {"type": "string", "minLength": 3}})


@dataclass(frozen=True)
class Attempt:
    """A commit that is made and not yet on its branch, or why there can be none."""

    prepared: Prepared | None = None
    refusal: str = ""


TRIED: Value[Attempt] = Value("commit tried", Attempt)
PREPARED: Value[Attempt] = Value("commit prepared", Attempt)
STYLE: Value[list[str]] = Value("recent messages", list[str])
TO_REVERT: Value[str | None] = Value("commit to revert", str | None)


def is_to_commit(state: RunState) -> bool:
    return view_of(state).review == "applied" and commit_of(state) is None


def commit_steps(state: RunState) -> StepsAdded:
    """For `Runner.resume(run_id, more=...)`. Blocking."""
    if commit := commit_of(state):
        raise InputError(f"The change of run {state.run_id} was committed already, as {commit[:7]}.")
    if not is_to_commit(state):
        raise InputError(f"Run {state.run_id} has nothing to commit: it applied no change, or that was undone.")
    commits.check_can_commit(project_of(state))
    earlier = [step for step in state.steps.values() if isinstance(step.spec, CommitStep)]
    if unfinished := [step.id for step in earlier if step.status != "completed"]:
        raise InputError(f"Step {unfinished[0]} has begun that commit. Finish it: journeyman resume {state.run_id}")
    step = CommitStep(id=f"commit.{len(earlier) + 1}", description="Commit the change")
    return StepsAdded(steps=[step.stored()], why="You asked for a commit.")


async def run_commit_step(services: Services, context: StepContext) -> Json:
    project, applied = project_of(context.state), still_applied(context.state)
    changes = applied.changes if applied else []
    prepare = partial(commits.prepare, project, await load(context, changes))
    attempt = await _attempt(context, TRIED, partial(prepare, "A trial"))  # before a message is paid for
    if attempt.prepared:
        message = await _message(services, context, project, changes)
        attempt = await _commit(context, project, partial(prepare, message), "You asked for a commit.")

    before = [TurnResult.read(context.state.steps[name].output).statement for name in context.step.spec.depends_on]
    if attempt.prepared is None:
        refusal = f"The change is applied, and not committed. {attempt.refusal}"
        return TurnResult(statement="\n".join([*before, refusal]), refused=True).stored()
    statement = "\n".join([*before, f"Committed {_in_words(attempt.prepared)}"])
    return TurnResult(statement=statement, commit=attempt.prepared.commit).stored()


async def revert(context: StepContext, project: Path) -> str:
    """With a new commit, if the run made one. Returns what happened, in words."""
    if not (made := _commits_made(context.state)):
        return ""

    def on_this_branch() -> str | None:
        return next((commit for commit in made if commits.is_in_history(project, commit)), None)

    commit = await context.record(TO_REVERT, partial(in_thread, on_this_branch))
    if commit is None:
        return f"Commit {made[-1][:7]} is not in this branch's history, so nothing was committed."
    why = "You asked to undo a change that is committed."
    attempt = await _commit(context, project, partial(commits.prepare_revert, project, commit), why)
    if attempt.prepared is None:
        return f"Commit {commit[:7]} stays, and the undo is not committed. {attempt.refusal}"
    return f"Commit {commit[:7]} stays in the history, and is reversed by {_in_words(attempt.prepared)}"


def _commits_made(state: RunState) -> list[str]:
    """Also those of a step that was killed before it could say whether one reached its branch."""
    records = (record for step, record in history.records(state) if isinstance(step.spec, CommitStep))
    attempts = [
        PREPARED.read(one.value) for one in records if isinstance(one, ValueRecorded) and one.name == PREPARED.name
    ]
    return [attempt.prepared.commit for attempt in attempts if attempt.prepared]


def _in_words(prepared: Prepared) -> str:
    return "\n".join([f"{prepared.commit[:7]}: {prepared.subject}", *prepared.notes])


async def _message(services: Services, context: StepContext, project: Path, changes: list[Change]) -> str:
    traits = await traits_of(services, context)
    recent = await context.record(STYLE, partial(in_thread, commits.recent_messages, project))
    encoding = services.reading(context.state).encoding
    diff = diff_text([(await describe(context, change, encoding)).file for change in changes])
    conversation = start_conversation(services, context, traits, SYSTEM, purpose="commit message")
    conversation.say(
        joined(
            section("The project's recent messages", clip("\n---\n".join(recent), traits.window // 16)),
            section("What was asked for", clip(context.state.created.task, 300)),
            section("The diff", clip(diff, min(DIFF_TOKENS, traits.window // 8))),
        )
    )
    return str((await conversation.reply_as(MESSAGE))["message"])


async def _attempt(context: StepContext, value: Value[Attempt], prepare: Callable[[], Prepared]) -> Attempt:
    def attempt() -> Attempt:
        try:
            return Attempt(prepare())
        except CannotCommit as error:
            return Attempt(refusal=str(error))

    return await context.record(value, partial(in_thread, attempt))


async def _commit(context: StepContext, project: Path, prepare: Callable[[], Prepared], why: str) -> Attempt:
    """The commit is on record before its branch moves, so a replay never makes a second."""
    for _ in range(MOST_TRIES):
        attempt = await _attempt(context, PREPARED, prepare)
        if attempt.prepared is None or await _publish(context, project, attempt.prepared, why):
            return attempt
    return Attempt(refusal="The branch keeps moving. Try again when nothing else commits.")


async def _publish(context: StepContext, project: Path, prepared: Prepared, why: str) -> bool:
    async def act(_: Grant) -> Outcome:
        return Outcome(await in_thread(commits.publish, project, prepared))

    request = {"commit": prepared.commit, "message": prepared.subject}
    done = await context.effect("tool", "git_commit", act, request=request, why=why, repeatable=True)
    return bool(done.output)
