"""The only writes to the user's folder: applying a reviewed change, and undoing it.

Each goes in rounds of two positions. A value fits the change to the folder as it is, and a repeatable effect writes
exactly that or nothing. If the folder has moved on in between, as it may after a crash, there is another round.
"""

import asyncio
import hashlib
from collections.abc import Coroutine, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

from agent.coding.workspace import history
from agent.coding.workspace.applied import APPLY, FITTED, SETTLED, UNDO, Applied, Round, Settlement, staging_of
from agent.coding.workspace.apply_plan import Fit, fit
from agent.coding.workspace.changes import Change, Loaded, load, save
from agent.coding.workspace.os_errors import reported_as
from agent.coding.workspace.transaction import STAGING, Result, Transaction, WritePlan, locked
from agent.coding.workspace.working_copy import WorkingCopy, snapshot
from agent.engine.effects import StepContext
from agent.engine.outcomes import Grant, Outcome
from agent.engine.threads import in_thread
from agent.run.steps import RoleStep
from agent.run.stored import Json

T = TypeVar("T")
MOST_ROUNDS = 5
FINISHING_SECONDS = 15
UNUSABLE = "{path} cannot be used: {cause}. Fix that, then resume."


async def apply(context: StepContext, project: Path, changes: Sequence[Change]) -> Applied:
    """Write all of the changes or none. If the folder cannot be written, the step fails and a resume tries again."""
    return await _write_all_or_none(context, project, APPLY, WritePlan(list(changes)))


async def undo(context: StepContext, project: Path, stored: Json) -> Applied:
    """Take back what `apply` returned or `still_applied` found, as stored. Later edits are kept, or it refuses."""

    async def settle() -> Settlement:
        applied = Applied.read(stored)
        results = {}
        for staging, attempt in applied.unsettled.items():
            with reported_as(UNUSABLE, project):
                results[staging] = await in_thread(Transaction(project, staging).settle, attempt.plan)
            applied = applied.after(attempt, results[staging])
        return Settlement(results, replace(applied, unsettled={}))

    settled = await context.record(SETTLED, settle)
    await context.commit()
    for step, record in history.records(context.state):
        if step is not context.step and (staging := staging_of(record)):
            with reported_as(UNUSABLE, project):
                await in_thread(Transaction(project, staging).clean_up)
    return await _write_all_or_none(context, project, UNDO, _reversed(settled.applied))


async def rebase(context: StepContext, copy: WorkingCopy, changes: Sequence[Change]) -> list[str]:
    """One position. The base becomes the project as it is now, and the copy that with the changes that still fit.

    Returns the paths of the others, which are now as the user has them.
    """

    async def work() -> history.Rebased:
        fitted = await in_thread(_fit_locked, copy.project, await load(context, changes), None)
        kept = await save(context, fitted.writes)
        await in_thread(copy.fill, fitted.writes)
        return history.Rebased(changes=kept, dropped=sorted(fitted.conflicts))

    return (await snapshot(context, copy, history.REBASED, work)).dropped


def _reversed(plan: WritePlan) -> WritePlan:
    return WritePlan([change.reversed() for change in plan.changes], dict(plan.removed), dict.fromkeys(plan.made, 0))


async def _write_all_or_none(context: StepContext, project: Path, action: str, wanted: WritePlan) -> Applied:
    written, conflicts = await _write_in_rounds(context, project, action, wanted, skips_conflicts=False)
    if not conflicts:
        return written
    if written.changes:
        conflicts += await _take_back(context, project, action, written)
    return Applied(conflicts=conflicts)


async def _take_back(context: StepContext, project: Path, action: str, written: Applied) -> list[str]:
    """Reverse what an action wrote before it met a conflict. Returns a sentence for each file that has to stay."""
    opposite = UNDO if action == APPLY else APPLY
    back, conflicts = await _write_in_rounds(context, project, opposite, _reversed(written), skips_conflicts=True)
    stuck = {change.path for change in written.changes}
    if not conflicts:
        stuck -= {change.path for change in back.changes}
    return [f"{path} was written before a crash and then edited, so it stays as it is." for path in sorted(stuck)]


async def _write_in_rounds(
    context: StepContext, project: Path, action: str, wanted: WritePlan, *, skips_conflicts: bool
) -> tuple[Applied, list[str]]:
    """What was written and, unless it got to the end, sentences that say why not."""
    written, outdated_rounds = Applied(), 0
    while outdated_rounds < MOST_ROUNDS:
        # After a crash, a file that was written and then edited by the user counts as done.
        done = {change.path for change in written.changes}
        rest = replace(wanted, changes=[change for change in wanted.changes if change.path not in done])
        attempt = await _fit(context, project, action, rest)
        if attempt.conflicts and not skips_conflicts:
            return written, _conflicts_in_words(attempt)
        result = await _finishing(_write(context, project, attempt))
        written = written.with_writes(attempt, result)
        if result.done:
            return written, []
        if result.error:
            state = "The change is not complete" if written.changes else "Nothing was changed"
            await context.fail_once(f"{result.error} {state}. Free some space or fix the folder, then resume.")
        else:
            outdated_rounds += 1
    return written, [f"The files in {project} keep changing. Stop the program that writes them, and try again."]


def _conflicts_in_words(attempt: Round) -> list[str]:
    verb = "changed" if attempt.action == APPLY else "restored"
    return [f"{path} cannot be {verb}: in your folder it {why}." for path, why in sorted(attempt.conflicts.items())]


def _fit_locked(project: Path, changes: list[Loaded], removable: dict[str, int] | None) -> Fit:
    with reported_as(UNUSABLE, project), locked(project):
        return fit(project, changes, removable)


async def _fit(context: StepContext, project: Path, action: str, wanted: WritePlan) -> Round:
    async def compute() -> Round:
        removable = wanted.removed if action == UNDO else None
        fitted = await in_thread(_fit_locked, project, await load(context, wanted.changes), removable)
        made = {name: wanted.made.get(name) for name in fitted.made}
        plan = WritePlan(await save(context, fitted.writes), made, fitted.removed)
        paths = [change.path for change in wanted.changes if change.path not in fitted.conflicts]
        return Round(plan, action, paths, fitted.merged, fitted.conflicts)

    return await context.record(FITTED, compute)


async def _write(context: StepContext, project: Path, attempt: Round) -> Result:
    # A step that takes an earlier one's place has the same calls, so the time at which it started sets them apart.
    name = STAGING + hashlib.sha256(f"{context.next_call}-{context.step.started}".encode()).hexdigest()[:12]
    plan, transaction = attempt.plan, Transaction(project, name)
    request = {"project": str(project), "files": len(plan.changes), "staging": name}
    again = any(staging_of(effect) == name for effect in context.step.effects("tool"))
    why = "You approved the change." if isinstance(context.step.spec, RoleStep) else "You asked to undo the change."

    async def act(_: Grant) -> Outcome:
        contents = await load(context, plan.changes)
        return Outcome(asdict(await in_thread(transaction.run, plan, contents, again=again)))

    with reported_as(UNUSABLE, project):
        finished = await context.effect(
            "tool", attempt.action, act, request=request, why=why, repeatable=True, arguments=("staging",)
        )
        await context.commit()
        await in_thread(transaction.clean_up)
    return Result(**finished.output)


async def _finishing(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C or a cancellation waits a moment for the writing to end, as nobody may ever resume the run."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task], timeout=FINISHING_SECONDS)
        raise
    finally:
        task.cancel()
