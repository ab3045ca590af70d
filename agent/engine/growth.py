"""How far maps and sub-workflows may multiply a run's steps, and the data that those hold."""

from agent.engine.expressions import scope_of, shared_size
from agent.engine.sizes import MB, Size, size_of
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.errors import InputError
from agent.run.steps import MapStep, StepSpec, SubWorkflow

MOST_STEPS_IN_A_RUN = 500_000
LARGEST_DEFINITIONS = 256 * MB
LARGEST_INSERTIONS = 1024 * MB
BYTES_A_VALUE = 8
TOO_MANY_STEPS = (
    f"A run has at most {MOST_STEPS_IN_A_RUN:,} steps, with every item of every map. Pass the items in batches."
)


def check_map(state: RunState, step: StepState, items: int) -> None:
    """Refuse a map that would make the run too large."""
    if step.children or not items:  # children were let in when the step first ran
        return
    template = step.spec.as_kind(MapStep).map_step
    copies = _check_children(state, step, [template], items)
    own = template.own_templates  # inner steps are checked in their turn
    if _bytes(shared_size(own, scope_of(state, step))) * copies > LARGEST_INSERTIONS:
        raise InputError(
            f"Filled in for every item, the templates of '{step.id}' insert over {LARGEST_INSERTIONS // MB:,} MB. "
            "Give each item only its own part, or pass a file's name."
        )


def check_subworkflow(state: RunState, step: StepState) -> None:
    """Refuse a sub-workflow that would make the run too large."""
    if not step.children:
        _check_children(state, step, step.spec.as_kind(SubWorkflow).sub_workflow.steps, 1)


def _check_children(state: RunState, step: StepState, specs: list[StepSpec], copies: int) -> int:
    """The journal holds each child's definition whole. Returns about how many copies of `specs` the run gets."""
    total = len(state.steps) + len(specs) * copies
    if total > MOST_STEPS_IN_A_RUN:
        raise InputError(TOO_MANY_STEPS)
    outer = step
    while outer.parent is not None:
        outer = state.steps[outer.parent]
        if isinstance(outer.spec, MapStep):  # each of its other items adds the like
            copies *= len(outer.children)
    copies = min(copies, total)  # or one long inner list would be taken for the usual
    if _bytes(size_of([spec.stored() for spec in specs])) * copies > LARGEST_DEFINITIONS:
        raise InputError(
            f"Written out for every item, the steps of '{step.id}' are over {LARGEST_DEFINITIONS // MB} MB. "
            "Move long text and lists from them to a file."
        )
    return copies


def _bytes(size: Size) -> int:
    return size.characters + size.values * BYTES_A_VALUE
