"""The steps that a run ended up with, without its planning, its review and what a new plan dropped."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter

from agent.engine.definitions import StepDefinition
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.repeat.rewriting import StepChange, stored_like
from agent.run.steps import StepSpec, ToolStep
from agent.run.stored import Json
from agent.run.values import Value

REPAIRED: Value[Json] = Value("repaired", Json)  # a tool step's arguments after an approved repair
# A step ends with this if it brought its earlier work up to date: by file, the sentences that a person had written.
CARRIED: Value[dict[str, list[str]]] = Value("carried over", dict[str, list[str]])


def was_carried(step: StepState) -> bool:
    return step.recorded(CARRIED) is not None


@dataclass(frozen=True)
class FinalStep:
    ran: StepState  # what it did in its run
    spec: StepSpec  # its definition for the next one

    def changed(self, change: StepChange) -> "FinalStep":
        return FinalStep(self.ran, change(self.spec))

    def stored(self) -> Json:
        return stored_like(self.ran.stored_spec, self.spec)


def final_steps(state: RunState) -> list[FinalStep]:
    """Each step of the work, after the steps that it depends on and otherwise in order."""
    steps = {step.id: step for step in state.steps.values() if _is_work(step)}
    needs = {name: [other for other in step.depends_on if other in steps] for name, step in steps.items()}
    return [_as_it_ended(steps[name], needs[name]) for name in _in_order(needs)]


def _is_work(step: StepState) -> bool:
    return step.parent is None and step.origin != "system" and step.status != "superseded"


def _in_order(needs: dict[str, list[str]]) -> Iterable[str]:
    place = {name: index for index, name in enumerate(needs)}
    if all(place[other] < place[name] for name in needs for other in needs[name]):
        return needs
    return TopologicalSorter(needs).static_order()


def _as_it_ended(step: StepState, depends_on: list[str]) -> FinalStep:
    spec = replace(step.spec, depends_on=depends_on)
    if isinstance(spec, ToolStep) and (repaired := step.recorded(REPAIRED)):
        spec = replace(spec, inputs=repaired)
    return FinalStep(step, spec)


def workflow_steps(state: RunState) -> list[FinalStep]:
    """The final steps as a workflow file can hold them.

    A revision or a follow-up question is left out unless it made a new file, as the text that it is about will not
    be there next time.
    """
    found: list[FinalStep] = []
    produced: set[str] = set()
    left_out: dict[str, list[str]] = {}  # each with the steps that it depended on
    for step in final_steps(state):
        spec = with_dependencies_replaced(step.spec, left_out)
        stored = spec.stored()
        in_a_file = {key: value for key, value in stored.items() if key in StepDefinition.model_fields}
        if in_a_file != stored and produced.issuperset(spec.produces):
            left_out[spec.id] = spec.depends_on
            continue
        produced.update(spec.produces)
        found.append(FinalStep(step.ran, StepSpec.read(in_a_file)))
    return found


def with_dependencies_replaced(spec: StepSpec, stand_ins: Mapping[str, list[str]]) -> StepSpec:
    names = [name for other in spec.depends_on for name in stand_ins.get(other, [other])]
    return replace(spec, depends_on=list(dict.fromkeys(names)))
