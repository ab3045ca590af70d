"""The tools that a workflow places behind an approval. A model that could call one would get round it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.run.steps import Approval, ModelStep, StepSpec, SubWorkflow
from agent.tools.catalogue import conduct_of


def withheld_from(state: RunState, step: StepState) -> set[str]:
    """The tools that this model step is not offered. One that names its tools gets those, and no others."""
    if not isinstance(step.spec, ModelStep) or step.spec.tools is not None:
        return set()
    gated = set(_behind_approval([other.spec for other in state.steps.values() if _is_of_the_workflow(other)]))
    if step.spec.produces:  # to name a product is to name the tool that writes it
        return {name for name in gated if not conduct_of(name).writes_whole_file}
    return gated


def _is_of_the_workflow(step: StepState) -> bool:
    """A system approval, such as the question about old data, holds back the whole run and no tool in particular."""
    return step.parent is None and step.origin != "system" and step.status != "superseded"


def _behind_approval(specs: Sequence[StepSpec]) -> Iterator[str]:
    held = _after(specs, [spec.id for spec in specs if _holds_an_approval(spec)])
    for spec in specs:
        if spec.id in held:
            for part in spec.parts():
                yield from part.named_tools
        elif inner := _outermost_workflow(spec):
            yield from _behind_approval(inner.sub_workflow.steps)


def _outermost_workflow(spec: StepSpec) -> SubWorkflow | None:
    return next((part for part in spec.parts() if isinstance(part, SubWorkflow)), None)


def _after(specs: Sequence[StepSpec], approvals: list[str]) -> set[str]:
    dependants = defaultdict(list)
    for spec in specs:
        for name in spec.depends_on:
            dependants[name].append(spec.id)
    found: set[str] = set()
    queue = list(approvals)
    while queue:
        new = [name for name in dependants[queue.pop()] if name not in found]
        found.update(new)
        queue += new
    return found


def _holds_an_approval(spec: StepSpec) -> bool:
    return any(isinstance(part, Approval) for part in spec.parts())
