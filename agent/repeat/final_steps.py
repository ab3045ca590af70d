"""The steps that a run ended up with, without its planning, its review and what a new plan dropped."""

from graphlib import TopologicalSorter

from agent.engine.definitions import StepDefinition
from agent.engine.events import StoredStep
from agent.engine.state import RunState, StepState

REPAIRED = "repaired"  # the recorded value that holds a tool step's arguments after an approved repair


def standing(state: RunState) -> list[tuple[StepState, StoredStep]]:
    """Each step of the work with its definition, after the steps that it depends on and otherwise in order."""
    steps = {
        step.id: step
        for step in state.steps.values()
        if step.parent is None and step.origin != "system" and step.status != "superseded"
    }
    needs = {name: [other for other in step.depends_on if other in steps] for name, step in steps.items()}
    place = {name: index for index, name in enumerate(steps)}
    in_order = all(place[other] < place[name] for name in needs for other in needs[name])
    found = []
    for name in steps if in_order else TopologicalSorter(needs).static_order():
        spec = {key: value for key, value in steps[name].stored_spec.items() if key != "depends_on"}
        spec |= {"depends_on": needs[name]} if needs[name] else {}
        spec |= {"inputs": repaired} if (repaired := steps[name].value(REPAIRED)) else {}
        found.append((steps[name], spec))
    return found


def lasting(state: RunState) -> list[tuple[StepState, StoredStep]]:
    """As `standing`, for another time: a revision of this run's text is left out, since that text will not be there."""
    found: list[tuple[StepState, StoredStep]] = []
    produced: set[str] = set()
    dropped: dict[str, list[str]] = {}
    for step, spec in standing(state):
        needs = [n for name in spec.get("depends_on", ()) for n in dropped.get(name, [name])]
        if spec.keys() - StepDefinition.model_fields.keys() and produced.issuperset(spec.get("produces", ())):
            dropped[step.id] = needs
            continue
        produced.update(spec.get("produces", ()))
        known = {key: value for key, value in spec.items() if key in StepDefinition.model_fields}
        found.append((step, known | ({"depends_on": list(dict.fromkeys(needs))} if needs else {})))
    return found
