"""The only writes to the user's folder: applying a reviewed change, and undoing it.

Each goes in rounds of two positions. A value fits the change to the folder as it is, and a repeatable effect writes
exactly that or nothing. If the folder has moved on in between, as it may after a crash, there is another round.
"""

import asyncio
import hashlib
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from agent.coding.workspace import history
from agent.coding.workspace.apply_plan import Fit, fit
from agent.coding.workspace.changes import Change, Loaded, load, save
from agent.coding.workspace.transaction import STAGING, Plan, Result, Transaction, locked
from agent.coding.workspace.working_copy import WorkingCopy, snapshot
from agent.engine import events as ev
from agent.engine.effects import Grant, Outcome, StepContext
from agent.engine.state import Effect, RunState
from agent.engine.threads import in_thread
from agent.errors import InputError

T = TypeVar("T")
APPLY, UNDO, FITTED, SETTLED = "apply_changes", "undo_changes", "project_fitted", "project_settled"
MOST_ROUNDS = 5
FINISHING_SECONDS = 15


@dataclass(frozen=True)
class Applied(Plan):
    """`changes` is what was really written, with each side as in the user's folder."""

    conflicts: list[str] = field(default_factory=list)  # sentences. If there are any, nothing was written.
    merged: list[str] = field(default_factory=list)  # the files in which the user's own edits were kept
    unsettled: dict[str, Any] = field(default_factory=dict)  # by staging folder, the rounds that have no outcome

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Applied":
        plan = Plan.from_json(data)
        return Applied(plan.changes, plan.made, plan.removed, data["conflicts"], data["merged"], data["unsettled"])


async def apply(context: StepContext, project: Path, changes: Sequence[Change]) -> Applied:
    """Write all of the changes or none. If the folder cannot be written, the step fails and a resume tries again."""
    return await _transact(context, project, APPLY, Plan(list(changes)))


async def undo(context: StepContext, project: Path, applied_json: dict[str, Any]) -> Applied:
    """Take back what `apply` returned or `still_applied` found, as JSON. Later edits are kept, or it refuses."""

    async def settle() -> dict[str, Any]:
        applied = Applied.from_json(applied_json)
        results = {}
        for name, fitted in applied.unsettled.items():
            with _reporting(project):
                results[name] = await in_thread(Transaction(project, name).settle, Plan.from_json(fitted))
            applied = _after(applied, fitted, results[name])
        return {"results": results, "applied": replace(applied, unsettled={}).to_json()}

    settled = await context.value(SETTLED, settle)
    await context.commit()
    for step, record in history.records(context.state):
        if step is not context.step and isinstance(record, Effect) and record.intent.name in (APPLY, UNDO):
            with _reporting(project):
                await in_thread(Transaction(project, record.intent.request["staging"]).clean_up)
    return await _transact(context, project, UNDO, _reversed(Plan.from_json(settled["applied"])))


def still_applied(state: RunState) -> Applied | None:
    """What the run has written to the project, or may have (`unsettled`), and has not undone."""
    applied, rounds = Applied(), {}
    settled: dict[str, Any] = {}
    fitted = None
    for _, record in history.records(state):
        if isinstance(record, ev.ValueRecorded) and record.name == SETTLED:
            settled |= record.value["results"]
        elif isinstance(record, ev.ValueRecorded) and record.name == FITTED:
            fitted = record.value
        elif isinstance(record, Effect) and record.intent.name in (APPLY, UNDO):
            assert fitted is not None
            rounds[record.intent.request["staging"]] = fitted
            settled |= {record.intent.request["staging"]: record.outcome.output} if record.outcome else {}
    for name, value in rounds.items():
        if name in settled:
            applied = _after(applied, value, Result(**settled[name]))
        else:
            applied = replace(applied, unsettled=applied.unsettled | {name: value})
    return applied if applied.changes or applied.unsettled else None


async def rebase(context: StepContext, copy: WorkingCopy, changes: Sequence[Change]) -> list[str]:
    """One position. The base becomes the project as it is now, and the copy that with the changes that still fit.

    Returns the paths of the others, which are now as the user has them.
    """

    async def work() -> tuple[list[Change], dict[str, Any]]:
        fitted = await in_thread(_fit_locked, copy.project, await load(context, changes), None)
        kept = await save(context, fitted.writes)
        await in_thread(copy.fill, fitted.writes)
        return kept, {"dropped": sorted(fitted.conflicts)}

    return list((await snapshot(context, copy, history.REBASED, work))["dropped"])


def _reversed(plan: Plan) -> Plan:
    return Plan([change.reversed() for change in plan.changes], dict(plan.removed), dict.fromkeys(plan.made, 0))


def _after(applied: Applied, fitted: dict[str, Any], result: Result) -> Applied:
    """What is applied once a round has had that result."""
    if fitted["action"] == APPLY:
        return _with(applied, fitted, result)
    gone = set(fitted["paths"] if result.done else result.kept)
    return replace(applied, changes=[change for change in applied.changes if change.path not in gone])


def _with(written: Applied, fitted: dict[str, Any], result: Result) -> Applied:
    plan, kept = Plan.from_json(fitted), set(result.kept)
    if not (new := {change.path: change for change in plan.changes if result.done or change.path in kept}):
        return written
    changes = {change.path: change for change in written.changes}
    for path, change in new.items():
        first = changes.get(path, change)
        changes[path] = replace(change, before=first.before, before_mode=first.before_mode)
    return replace(
        written,
        changes=[changes[path] for path in sorted(changes)],
        made=written.made | plan.made,
        removed=written.removed | plan.removed,
        merged=sorted({*written.merged, *new.keys() & fitted["merged"]}),
    )


async def _transact(context: StepContext, project: Path, action: str, wanted: Plan, *, whole: bool = True) -> Applied:
    """Unless `whole`, it writes the changes that fit and leaves out the others."""
    written, rounds = Applied(), 0
    while rounds < MOST_ROUNDS:
        # After a crash, a file that was written and then edited by the user counts as done.
        done = {change.path for change in written.changes}
        rest = replace(wanted, changes=[change for change in wanted.changes if change.path not in done])
        fitted = await _fit(context, project, action, rest)
        if whole and fitted["conflicts"]:
            cannot = f"cannot be {'changed' if action == APPLY else 'restored'}: in your folder it"
            conflicts = [f"{path} {cannot} {why}." for path, why in sorted(fitted["conflicts"].items())]
            break
        result = await _finishing(_write(context, project, fitted))
        written = _with(written, fitted, result)
        if result.done:
            return written
        if result.error:
            state = "The change is not complete" if written.changes else "Nothing was changed"
            await context.fail_once(f"{result.error} {state}. Free some space or fix the folder, then resume.")
        rounds += not result.error
    else:
        conflicts = [f"The files in {project} keep changing. Stop the program that writes them, and try again."]
    if whole and written.changes:
        back = await _transact(context, project, UNDO if action == APPLY else APPLY, _reversed(written), whole=False)
        stuck = {change.path for change in written.changes} - {change.path for change in back.changes}
        conflicts += [
            f"{path} was written before a crash and then edited, so it stays as it is." for path in sorted(stuck)
        ]
    return Applied(conflicts=conflicts)


def _fit_locked(project: Path, changes: list[Loaded], removable: dict[str, int] | None) -> Fit:
    with _reporting(project), locked(project):
        return fit(project, changes, removable)


async def _fit(context: StepContext, project: Path, action: str, wanted: Plan) -> Any:
    async def compute() -> dict[str, Any]:
        removable = wanted.removed if action == UNDO else None
        fitted = await in_thread(_fit_locked, project, await load(context, wanted.changes), removable)
        made = {name: wanted.made.get(name) for name in fitted.made}
        plan = Plan(await save(context, fitted.writes), made, fitted.removed)
        paths = [change.path for change in wanted.changes if change.path not in fitted.conflicts]
        return plan.to_json() | {
            "action": action,
            "paths": paths,
            "merged": fitted.merged,
            "conflicts": fitted.conflicts,
        }

    return await context.value(FITTED, compute)


async def _write(context: StepContext, project: Path, fitted: dict[str, Any]) -> Result:
    # A step that takes an earlier one's place has the same calls, so the time at which it started sets them apart.
    name = STAGING + hashlib.sha256(f"{context.next_call}-{context.step.started}".encode()).hexdigest()[:12]
    plan, transaction = Plan.from_json(fitted), Transaction(project, name)
    request = {"project": str(project), "files": len(plan.changes), "staging": name}
    again = any(effect.intent.request.get("staging") == name for effect in context.step.effects("tool"))

    async def act(_: Grant) -> Outcome:
        contents = await load(context, plan.changes)
        return Outcome(asdict(await in_thread(transaction.run, plan, contents, again=again)))

    with _reporting(project):
        why = "You approved the change." if context.step.type == "role" else "You asked to undo the change."
        finished = await context.effect(
            "tool", fitted["action"], act, request=request, why=why, repeatable=True, arguments=("staging",)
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


@contextmanager
def _reporting(project: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{error.filename or project} cannot be used: {error.strerror}. Fix that, then resume."
        ) from error
