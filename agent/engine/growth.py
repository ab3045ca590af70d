"""How far maps and sub-workflows may multiply a run's steps."""

from agent.engine import events as ev
from agent.engine.codec import LARGEST_VALUE
from agent.engine.sizes import MB, size_of
from agent.engine.state import RunState, StepState
from agent.errors import InputError

MOST_STEPS_IN_A_RUN = 500_000
BYTES_A_VALUE = 8
TOO_MANY_STEPS = (
    f"A run has at most {MOST_STEPS_IN_A_RUN:,} steps, with every item of every map. Pass the items in batches."
)


def check_room(state: RunState, step: StepState, specs: list[ev.Step], copies: int = 1) -> None:
    """Refuse children that would make the run too large. The journal holds each child's definition whole."""
    if step.children:  # they were let in when the step first ran
        return
    total = len(state.steps) + len(specs) * copies
    if total > MOST_STEPS_IN_A_RUN:
        raise InputError(TOO_MANY_STEPS)
    outer = step
    while outer.parent is not None:
        outer = state.steps[outer.parent]
        if outer.type == "map":  # each of its other items adds the like
            copies *= len(outer.children)
    size = size_of(specs)
    if (size.characters + size.values * BYTES_A_VALUE) * min(copies, total) > LARGEST_VALUE:
        raise InputError(
            f"Written out for every item, the steps of '{step.id}' are over {LARGEST_VALUE // MB} MB. "
            "Move long text and lists from them to 'parameters'."
        )
