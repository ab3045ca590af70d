"""Like make: a finished step stands as long as its definition, its upstream results and the files it read do.

One rule serves `rerun`, `fork` and a resume with a changed definition.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent.engine import events as ev
from agent.engine.expressions import SHARED_FACTS, as_text, render, scope_of, task_of
from agent.engine.files import InputFile, file_hash, write_atomically
from agent.engine.journal import Journal
from agent.engine.scheduler import ancestors
from agent.engine.secrets import NAMED, REDACTED, Redactor
from agent.engine.state import Effect, RunState, StepState
from agent.run.steps import StepSpec

REUSABLE = ("tool", "llm")
TEMPLATED = ("inputs", "prompt", "produces")
READ_BY_TOOLS = ("amounts_in",)  # parameters that reach a metric with no template
NO_BEARING = ("description", "explanation", "max_retries", "retry_delay", "retry_backoff", "timeout")


def _essence(spec: ev.StoredStep) -> dict[str, Any]:
    essence = {key: value for key, value in spec.items() if key not in NO_BEARING}
    if spec["type"] == "approval" and not spec.get("prompt") and spec.get("description"):
        essence["description"] = spec["description"]  # it is the question that a person answered
    return essence


def _digest(value: Any, redact: Redactor) -> str:
    return hashlib.sha256(NAMED.sub(REDACTED, redact(json.dumps(value, sort_keys=True))).encode()).hexdigest()[:32]


def _upstream(state: RunState, step: StepState) -> list[StepState]:
    """What the step builds on. A system step, such as an opening question, only holds it back."""
    return [other for other in map(state.steps.__getitem__, step.depends_on) if other.origin != "system"]


def fingerprint(state: RunState, step: StepState, redact: Redactor) -> str:
    scope = scope_of(state, step)
    definition = {k: render(v, scope) if k in TEMPLATED else v for k, v in _essence(step.stored_spec).items()}
    upstream = _upstream(state, step)
    definition["depends_on"] = [other.id for other in upstream]
    told: list[Any] = []
    if step.type == "llm":  # it is also shown every metric before it, and the files that its map or workflow builds on
        outer = _upstream(state, state.steps[step.parent]) if step.parent else []
        metrics = {
            other.id: other.output for other in ancestors(state, step) if other.stored_spec.get("tool") == "measure"
        }
        told = [task_of(state), *map(state.parameters.get, SHARED_FACTS), metrics, [o.changed_files() for o in outer]]
    elif step.type == "node":  # its state is the parameters and the visits before it, and it may read any input
        told = [state.created.parameters, [given.sha256 for given in state.inputs]]
    if step.stored_spec.get("tool") == "measure" or step.type == "llm":
        told += map(state.parameters.get, READ_BY_TOOLS)
    return _digest([definition, [(other.output, other.changed_files()) for other in upstream], told], redact)


async def take_over(
    journal: Journal, step: StepState, earlier: StepState, source: RunState, is_volatile: Callable[[str], bool]
) -> ev.StepReused | None:
    """The event that finishes `step` with the earlier one's result, with its files put back, if nothing changed."""
    state = journal.state
    same_run = source is state
    if step.origin == "system" or step.type not in (*REUSABLE, "approval", "node"):
        return None
    if step.type == "node" and (same_run or not all(other.reused for other in _upstream(state, step))):
        return None
    redo = state.created.details.get("redo")  # a fork keeps all else; a rerun looks at the world again
    if not same_run and (_is_perishable(source, earlier, is_volatile) if redo is None else step.id in redo):
        return None
    before = fingerprint(source, earlier, journal.redact) if earlier.status == "completed" else earlier.fingerprint
    if before != fingerprint(state, step, journal.redact):
        return None
    inputs = _successors(state, source)
    if not all(_current_hash(state, inputs, label) == digest for label, digest in _sources(earlier, source).items()):
        return None
    if not same_run and not await _restore(journal, source, earlier):
        return None
    for after in _next_visits(source, earlier):
        if after.id not in state.steps:
            journal.emit(
                ev.StepsAdded(steps=[after.stored_spec], origin=after.origin, by=step.id, why="It came next before.")
            )
    where = "under the earlier definition" if same_run else f"in run {source.run_id}"
    why = f"It finished {where}, and its definition, the files it read and its upstream results are unchanged."
    history = [*map(ev.to_json, _history(state, source, earlier))]
    return ev.StepReused(step=step.id, why=why, output=earlier.output, history=history, deltas=earlier.deltas)


def _effects(state: RunState, step: StepState) -> list[Effect]:
    """A step's own calls, after those of any steps that it did its work through."""
    return [*(effect for child in step.children for effect in _effects(state, state.steps[child])), *step.effects()]


def _has_searched(effect: Effect) -> bool:
    reply = effect.outcome.output if effect.intent.kind == "model" and effect.outcome else None
    return bool(reply and reply.get("citations"))


def _is_perishable(source: RunState, step: StepState, is_volatile: Callable[[str], bool]) -> bool:
    """A sign-off is for one run, and what was read from the network may have changed."""
    if step.type == "approval" or any(
        question.kind in ("approval", "review") and step.type == "node" for question in step.asked.values()
    ):
        return True
    return any(
        _has_searched(call) or (call.intent.kind == "tool" and call.intent.repeatable and is_volatile(call.intent.name))
        for call in _effects(source, step)
    )


def _sources(step: StepState, state: RunState) -> dict[str, str]:
    """The files that a step read and had not written itself."""
    read: dict[str, str] = {}
    own: set[str] = set()
    for outcome in (effect.outcome for effect in _effects(state, step) if effect.outcome):
        read |= {label: digest for label, digest in outcome.read.items() if label not in own and label not in read}
        own |= outcome.changed.keys()
    # With no call, a model also knows the inputs from its prompt: a document's text, and the profile of them all.
    prompt = f"\n{(step.value('opening') or {}).get('prompt', '')}"
    had_only_the_profile = "\n# Inputs\n" in prompt and not (read or _upstream(state, step))
    cited = {figure["source"] for found in (step.value("figures") or {}).values() for figure in found}
    for given in state.inputs:
        if had_only_the_profile or f"\n# {given.name}\n" in prompt or f"the file {given.name}" in cited:
            read[f"input:{given.name}"] = given.sha256
    return read


def _successors(state: RunState, source: RunState) -> dict[str, InputFile]:
    """A repeat lists its inputs in the earlier run's order, whatever their files are now called."""
    return {f"input:{old.name}": new for old, new in zip(source.inputs, state.inputs, strict=False)}


def _current_hash(state: RunState, inputs: dict[str, InputFile], label: str) -> str | None:
    if label.startswith("input:"):
        return given.sha256 if (given := inputs.get(label)) else None
    path = state.folder / label
    return file_hash(path) if path.is_file() else None


async def _restore(journal: Journal, source: RunState, earlier: StepState) -> bool:
    folder, store = journal.state.folder, journal.store
    changed = earlier.changed_files()
    if any(
        Path(as_text(name)).as_posix() not in changed
        for name in render(earlier.stored_spec.get("produces", []), scope_of(source, earlier))
    ):
        return False  # a user's own tool wrote it, and the store has no copy
    contents = {label: await store.get_blob(source.run_id, digest) for label, digest in changed.items() if digest}
    for label, digest in changed.items():  # all or none: a step that runs again must not find half of its old files
        path = folder / label
        if Path(label).is_absolute():
            if (file_hash(path) if path.is_file() else None) != digest:
                return False
        elif digest and contents[label] is None:
            return False
    for label in (label for label in changed if not Path(label).is_absolute()):
        path = folder / label
        if (content := contents.get(label)) is None:
            path.unlink(missing_ok=True)
        else:
            await store.put_blob(journal.state.run_id, content)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
    return True


def _next_visits(source: RunState, step: StepState) -> list[StepState]:
    return [other for other in source.steps.values() if other.added_by == step.id] if step.type == "node" else []


def _history(state: RunState, source: RunState, step: StepState) -> Iterator[ev.Event]:
    """The calls and values behind a step's files and figures. Of model calls only searches are kept, at no cost."""
    inner = [effect for child in step.children for effect in _effects(source, source.steps[child])]
    labels = {old: f"input:{new.name}" for old, new in _successors(state, source).items()}
    for pos, record in enumerate([*inner, *step.records.values()]):
        if isinstance(record, ev.ValueRecorded):
            yield replace(record, pos=pos)
        elif isinstance(record, Effect) and record.outcome and (record.intent.kind != "model" or _has_searched(record)):
            yield replace(record.intent, step=step.id, pos=pos)
            read = {labels.get(label, label): digest for label, digest in record.outcome.read.items()}
            yield replace(record.outcome, step=step.id, pos=pos, usage={}, read=read, deltas={})


def redefine(state: RunState, steps: list[ev.StoredStep], parameters: dict[str, Any]) -> ev.StepsAdded | None:
    """What turns the run's steps into these. Steps behind a change are looked at again, and kept if it missed them."""
    old = {s.id: s for s in state.steps.values() if s.parent is None and s.status != "superseded"}
    old = {name: step for name, step in old.items() if step.origin != "system"}
    # A run's opening question holds back the new steps as it did the old.
    if held := [s.id for s in state.steps.values() if s.origin == "system" and s.type == "approval"]:
        steps = [spec | {"depends_on": spec.get("depends_on") or held} for spec in steps]
    new = {spec["id"]: spec for spec in steps}
    parameters = {name: value for name, value in parameters.items() if name not in state.parameters}
    redact = Redactor()
    changed = [
        name
        for name in new
        if name in old and _digest(_essence(new[name]), redact) != _digest(_essence(old[name].stored_spec), redact)
    ]
    added, removed = [name for name in new if name not in old], [name for name in old if name not in new]
    # Retry settings invalidate nothing: they are taken from the live steps.
    for name in new.keys() & old.keys() - {*changed}:
        old[name].stored_spec, old[name].spec = new[name], StepSpec.read(new[name])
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
