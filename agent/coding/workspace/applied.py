"""What a run has written to the user's folder, worked out from the rounds that its journal records."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from agent.coding.workspace import history
from agent.coding.workspace.transaction import Result, WritePlan
from agent.engine.events import ValueRecorded
from agent.engine.state import RunState
from agent.engine.step_state import Effect, Record
from agent.run.coding import PROJECT_FITTED
from agent.run.stored import Json, Stored, from_json, to_json
from agent.run.values import Value

APPLY, UNDO = "apply_changes", "undo_changes"  # the names of the two effects that write


@dataclass(frozen=True)
class Round(Stored):
    """One attempt to write: a change, fitted to the folder as it was at that moment."""

    plan: WritePlan
    action: str  # APPLY or UNDO
    paths: list[str]  # all that fit, whether or not they needed writing
    merged: list[str]  # those in which the user's own edits are kept
    conflicts: dict[str, str]  # the others, each with what completes a sentence about it

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> "Round":
        plan = WritePlan.from_json(dict(data))
        return cls(plan, data["action"], data.get("paths", []), data["merged"], data.get("conflicts", {}))

    def stored(self) -> Json:
        own = {"action": self.action, "paths": self.paths, "merged": self.merged, "conflicts": self.conflicts}
        return self.plan.to_json() | own


@dataclass(frozen=True)
class Applied(WritePlan, Stored):
    """`changes` is what was really written, with each side as in the user's folder."""

    conflicts: list[str] = field(default_factory=list)  # sentences. If there are any, nothing was written.
    merged: list[str] = field(default_factory=list)  # the files in which the user's own edits were kept
    unsettled: dict[str, Round] = field(default_factory=dict)  # by staging folder, the rounds that have no outcome

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> "Applied":
        plan, unsettled = WritePlan.from_json(dict(data)), from_json(dict[str, Round], data["unsettled"])
        return cls(plan.changes, plan.made, plan.removed, data["conflicts"], data["merged"], unsettled)

    def stored(self) -> Json:
        return self.to_json() | {"unsettled": to_json(self.unsettled)}

    def after(self, attempt: Round, result: Result) -> "Applied":
        """What is applied once that round has had that result."""
        if attempt.action == APPLY:
            return self.with_writes(attempt, result)
        gone = set(attempt.paths if result.done else result.kept)
        return replace(self, changes=[change for change in self.changes if change.path not in gone])

    def with_writes(self, attempt: Round, result: Result) -> "Applied":
        """With what the round wrote. A file that was written before keeps its first `before`."""
        plan, kept = attempt.plan, set(result.kept)
        written = {change.path: change for change in plan.changes if result.done or change.path in kept}
        if not written:
            return self
        changes = {change.path: change for change in self.changes}
        for path, change in written.items():
            first = changes.get(path, change)
            changes[path] = replace(change, before=first.before, before_mode=first.before_mode)
        return replace(
            self,
            changes=[changes[path] for path in sorted(changes)],
            made=self.made | plan.made,
            removed=self.removed | plan.removed,
            merged=sorted({*self.merged, *written.keys() & attempt.merged}),
        )


@dataclass(frozen=True)
class Settlement:
    """What an undo found out about the rounds that had no outcome."""

    results: dict[str, Result]  # by staging folder
    applied: Applied


FITTED: Value[Round] = Value(PROJECT_FITTED.name, Round)
SETTLED: Value[Settlement] = Value("project_settled", Settlement)


def staging_of(record: Record) -> str | None:
    """The staging folder of an effect that writes to the project."""
    if isinstance(record, Effect) and record.intent.name in (APPLY, UNDO):
        return str(record.intent.request["staging"])
    return None


def still_applied(state: RunState) -> Applied | None:
    """What the run has written to the project, or may have (`unsettled`), and has not undone."""
    rounds, results = _rounds_and_results(state)
    applied = Applied()
    for staging, attempt in rounds.items():
        if staging in results:
            applied = applied.after(attempt, results[staging])
        else:
            applied = replace(applied, unsettled=applied.unsettled | {staging: attempt})
    return applied if applied.changes or applied.unsettled else None


def _rounds_and_results(state: RunState) -> tuple[dict[str, Round], dict[str, Result]]:
    """Both by staging folder: each round that began to write, oldest first, and the results that are known."""
    rounds: dict[str, Round] = {}
    results: dict[str, Result] = {}
    last_fitted = None
    for _, record in history.records(state):
        if isinstance(record, ValueRecorded) and record.name == SETTLED.name:
            results |= SETTLED.read(record.value).results
        elif isinstance(record, ValueRecorded) and record.name == FITTED.name:
            last_fitted = FITTED.read(record.value)
        elif isinstance(record, Effect) and (staging := staging_of(record)):
            assert last_fitted is not None
            rounds[staging] = last_fitted
            if record.outcome:
                results[staging] = Result(**record.outcome.output)
    return rounds, results
