"""Like make: a finished step stands as long as its definition, its upstream results and the files it read do.

One rule serves `rerun`, `fork` and a resume with a changed definition.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from agent.engine import events as ev
from agent.engine.expressions import SHARED_FACTS, render, scope_of, task_of
from agent.engine.files import file_hash, write_atomically
from agent.engine.journal import Journal
from agent.engine.secrets import NAMED, REDACTED, Redactor
from agent.engine.state import Effect, RunState, StepState

REUSABLE = ("tool", "llm")
TEMPLATED = ("inputs", "prompt", "produces")
NO_BEARING = ("description", "explanation", "max_retries", "retry_delay", "retry_backoff", "timeout")


def _essence(spec: ev.Step) -> dict[str, Any]:
    return {key: value for key, value in spec.items() if key not in NO_BEARING}


def _digest(value: Any, redact: Redactor) -> str:
    return hashlib.sha256(NAMED.sub(REDACTED, redact(json.dumps(value, sort_keys=True))).encode()).hexdigest()[:32]


def fingerprint(state: RunState, step: StepState, redact: Redactor) -> str:
    scope = scope_of(state, step)
    definition = {k: render(v, scope) if k in TEMPLATED else v for k, v in _essence(step.spec).items()}
    upstream = [(other.output, other.changed_files()) for other in map(state.steps.__getitem__, step.depends_on)]
    told = [task_of(state), *map(state.parameters.get, SHARED_FACTS)] if step.type == "llm" else None
    return _digest([definition, upstream, told], redact)


async def take_over(
    journal: Journal, step: StepState, earlier: StepState, source: RunState, is_volatile: Callable[[str], bool]
) -> ev.StepReused | None:
    """The event that finishes `step` with the earlier one's result, with its files put back, if nothing changed."""
    state = journal.state
    same_run = source is state
    if step.type not in (*REUSABLE, *(["approval"] if same_run else [])):
        return None
    if not same_run and step.id in state.created.details.get("redo", ()):
        return None
    before = fingerprint(source, earlier, journal.redact) if earlier.status == "completed" else earlier.fingerprint
    if before != fingerprint(state, step, journal.redact):
        return None
    calls = earlier.effects("tool")
    if not same_run and any(call.intent.repeatable and is_volatile(call.intent.name) for call in calls):
        return None
    if not all(_current_hash(state, source, label) == digest for label, digest in _sources(earlier, source).items()):
        return None
    if not same_run and not await _restore(journal, source, earlier):
        return None
    where = "under the earlier definition" if same_run else f"in run {source.run_id}"
    why = f"It finished {where}, and its definition, the files it read and its upstream results are unchanged."
    return ev.StepReused(step=step.id, why=why, output=earlier.output, history=[*map(ev.to_json, _history(earlier))])


def _sources(step: StepState, state: RunState) -> dict[str, str]:
    """The files that a step read and had not written itself."""
    read: dict[str, str] = {}
    own: set[str] = set()
    for outcome in (effect.outcome for effect in step.effects("tool") if effect.outcome):
        read |= {label: digest for label, digest in outcome.read.items() if label not in own and label not in read}
        own |= outcome.changed.keys()
    if step.type == "llm" and not (read or step.depends_on):  # all it had to go on was the profile of the inputs
        return {f"input:{given.name}": given.sha256 for given in state.inputs}
    return read


def _current_hash(state: RunState, source: RunState, label: str) -> str | None:
    if label.startswith("input:"):  # an input is known by its role if it has one, else by its name
        name = label.removeprefix("input:")
        identities = {given.role or given.name for given in source.inputs if given.name == name} | {name}
        return next((given.sha256 for given in state.inputs if {given.role, given.name} & identities), None)
    path = state.folder / label
    return file_hash(path) if path.is_file() else None


async def _restore(journal: Journal, source: RunState, earlier: StepState) -> bool:
    folder, store = journal.state.folder, journal.store
    for label, digest in earlier.changed_files().items():
        path = folder / label
        if Path(label).is_absolute():
            if (file_hash(path) if path.is_file() else None) != digest:
                return False
        elif digest is None:
            path.unlink(missing_ok=True)
        elif (content := await store.get_blob(source.run_id, digest)) is None:
            return False
        else:
            await store.put_blob(journal.state.run_id, content)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
    return True


def _history(step: StepState) -> Iterator[ev.Event]:
    for record in step.records.values():
        if isinstance(record, ev.ValueRecorded):
            yield record
        elif isinstance(record, Effect) and record.outcome and record.intent.kind == "tool":
            yield from (record.intent, record.outcome)


def redefine(state: RunState, steps: list[ev.Step], parameters: dict[str, Any]) -> ev.StepsAdded | None:
    """What turns the run's steps into these. Steps behind a change are looked at again, and kept if it missed them."""
    old = {s.id: s for s in state.steps.values() if s.parent is None and s.status != "superseded"}
    new = {spec["id"]: spec for spec in steps}
    parameters = {name: value for name, value in parameters.items() if name not in state.parameters}
    redact = Redactor()
    changed = [
        name
        for name in new
        if name in old and _digest(_essence(new[name]), redact) != _digest(_essence(old[name].spec), redact)
    ]
    added, removed = [name for name in new if name not in old], [name for name in old if name not in new]
    # Retry settings invalidate nothing: they are taken from the live steps.
    for name in new.keys() & old.keys() - {*changed}:
        old[name].spec = new[name]
    if not (changed or added or removed):
        return None
    dependants = defaultdict(list)
    for spec in steps:
        for dependency in spec.get("depends_on", ()):
            dependants[dependency].append(spec["id"])
    affected, queue = {*changed, *added}, [*changed, *added]
    for name in queue:
        queue += [dependant for dependant in dependants[name] if dependant not in affected]
        affected.update(dependants[name])
    displaced = [old[name] for name in (*new, *removed) if name in old and (name in affected or name not in new)]
    for step in displaced:
        displaced += [state.steps[child] for child in step.children]
    kept = [name for name, step in old.items() if step.status == "completed" and name in new and name not in affected]
    parts = {"changed": changed, "added": added, "removed": removed, "finished and kept": kept}
    return ev.StepsAdded(
        steps=[spec for spec in steps if spec["id"] in affected],
        supersedes=[step.id for step in displaced if step.id not in new],
        fingerprints={step.id: fingerprint(state, step, redact) for step in displaced if _is_result(step)},
        parameters=parameters,
        why="The definition changed. " + " ".join(f"{k.capitalize()}: {', '.join(v)}." for k, v in parts.items() if v),
    )


def _is_result(step: StepState) -> bool:
    return step.status == "completed" and step.type in (*REUSABLE, "approval")
