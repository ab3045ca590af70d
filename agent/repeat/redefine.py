"""A resume with a changed definition: which of the run's steps stand, and which are looked at again."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from agent.engine import events as ev
from agent.engine.secrets import Redactor
from agent.engine.state import RunState
from agent.engine.step_state import DONE, StepState
from agent.repeat.fingerprints import digest, fingerprint
from agent.run.steps import Approval, ModelStep, StepSpec, ToolStep, Wait, essence, held_back, id_of

Definitions = dict[str, ev.StoredStep]  # by id, in the workflow's order


@dataclass(frozen=True)
class _Difference:
    changed: list[str]
    added: list[str]
    removed: list[str]
    affected: set[str]  # what was changed or added, and all that depends on it


def redefine(state: RunState, steps: list[ev.StoredStep], parameters: dict[str, Any]) -> ev.StepsAdded | None:
    """What turns the run's steps into these. Steps behind a change are looked at again, and kept if it missed them."""
    old, new, redact = _defined_steps(state), _behind_opening_question(state, steps), Redactor()
    difference = _compare(old, new, redact)
    unaffected = [step for name, step in old.items() if name in new and name not in difference.affected]
    amended = _amendments(unaffected, new)
    if not (difference.affected or difference.removed):
        return _only_amended(amended)

    displaced = _displaced(state, old, new, difference)
    return ev.StepsAdded(
        steps=[stored for name, stored in new.items() if name in difference.affected],
        supersedes=[step.id for step in displaced if step.id not in new],
        amended=amended,
        fingerprints={step.id: fingerprint(state, step, redact) for step in displaced if _is_result(step)},
        parameters={name: value for name, value in parameters.items() if name not in state.parameters},
        why=_why(difference, unaffected),
    )


def _compare(old: dict[str, StepState], new: Definitions, redact: Redactor) -> _Difference:
    changed = [name for name in new if name in old and _differs(new[name], old[name].stored_spec, redact)]
    added = [name for name in new if name not in old]
    removed = [name for name in old if name not in new]
    return _Difference(changed, added, removed, _with_dependants([*changed, *added], new))


def _defined_steps(state: RunState) -> dict[str, StepState]:
    """Those that stand for a line of the definition."""
    outermost = (step for step in state.steps.values() if step.parent is None)
    return {step.id: step for step in outermost if step.status != "superseded" and step.origin != "system"}


def _behind_opening_question(state: RunState, steps: list[ev.StoredStep]) -> Definitions:
    """A run's opening question holds back the new steps as it did the old."""
    questions = [s.id for s in state.steps.values() if s.origin == "system" and isinstance(s.spec, Approval)]
    return {id_of(stored): held_back(stored, questions) if questions else stored for stored in steps}


def _differs(new: ev.StoredStep, old: ev.StoredStep, redact: Redactor) -> bool:
    return digest(essence(new), redact) != digest(essence(old), redact)


def _with_dependants(names: list[str], definitions: Definitions) -> set[str]:
    dependants = defaultdict(list)
    for name, stored in definitions.items():
        for dependency in StepSpec.read(stored).depends_on:
            dependants[dependency].append(name)
    found, pending = set(names), list(names)
    while pending:
        unseen = set(dependants[pending.pop()]) - found
        found |= unseen
        pending += unseen
    return found


def _displaced(
    state: RunState, old: dict[str, StepState], new: Definitions, difference: _Difference
) -> list[StepState]:
    """The steps that are replaced or removed, and all their children."""
    replaced = [name for name in new if name in old and name in difference.affected]
    found = [old[name] for name in (*replaced, *difference.removed)]
    for step in found:
        found += [state.steps[child] for child in step.children]
    return found


def _amendments(unaffected: list[StepState], new: Definitions) -> list[ev.StoredStep]:
    """New retry settings and descriptions, for steps that are still to run."""
    return [new[step.id] for step in unaffected if step.status not in DONE and new[step.id] != step.stored_spec]


def _is_result(step: StepState) -> bool:
    return step.status == "completed" and isinstance(step.spec, ToolStep | ModelStep | Approval | Wait)


def _only_amended(amended: list[ev.StoredStep]) -> ev.StepsAdded | None:
    if not amended:
        return None
    why = _summary({"Retry settings or descriptions": [id_of(stored) for stored in amended]})
    return ev.StepsAdded(steps=[], amended=amended, why=why)


def _why(difference: _Difference, unaffected: list[StepState]) -> str:
    kept = [step.id for step in unaffected if step.status == "completed"]
    return _summary(
        {
            "Changed": difference.changed,
            "Added": difference.added,
            "Removed": difference.removed,
            "Finished and kept": kept,
        }
    )


def _summary(parts: dict[str, list[str]]) -> str:
    listed = [f"{label}: {', '.join(names)}." for label, names in parts.items() if names]
    return " ".join(["The definition changed.", *listed])
