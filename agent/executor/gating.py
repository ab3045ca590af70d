"""The tools that a workflow places behind an approval. A model that could call one would get round it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from agent.engine import events as ev
from agent.engine.state import RunState, StepState


def withheld_from(state: RunState, step: StepState) -> set[str]:
    """The tools that this model step is not offered. One that names its tools gets those, and no others."""
    if step.type != "llm" or "tools" in step.stored_spec:
        return set()
    # A system approval, such as the question about old data, holds back the whole run and no tool in particular.
    own = (s for s in state.steps.values() if s.parent is None and s.origin != "system" and s.status != "superseded")
    gated = set(_behind_approval([other.stored_spec for other in own]))
    return (
        gated - {"write_file"} if "produces" in step.stored_spec else gated
    )  # to name a product is to name the writing


def _behind_approval(specs: Sequence[ev.StoredStep]) -> Iterator[str]:
    held = _after(specs, [spec["id"] for spec in specs if _holds_an_approval(spec)])
    for spec in specs:
        if spec["id"] in held:
            yield from (name for part in parts_of(spec) for name in (part.get("tool"), *part.get("tools", ())) if name)
            continue
        for part in parts_of(spec):
            if "sub_workflow" in part:
                yield from _behind_approval(part["sub_workflow"]["steps"])
                break


def _after(specs: Sequence[ev.StoredStep], approvals: list[str]) -> set[str]:
    dependants = defaultdict(list)
    for spec in specs:
        for name in spec.get("depends_on", ()):
            dependants[name].append(spec["id"])
    found: set[str] = set()
    queue = list(approvals)
    while queue:
        new = [name for name in dependants[queue.pop()] if name not in found]
        found.update(new)
        queue += new
    return found


def _holds_an_approval(spec: ev.StoredStep) -> bool:
    return any(part["type"] == "approval" for part in parts_of(spec))


def parts_of(spec: ev.StoredStep) -> Iterator[ev.StoredStep]:
    """A step, and every step defined inside it."""
    yield spec
    for inner in [spec["map_step"]] if "map_step" in spec else spec.get("sub_workflow", {}).get("steps", ()):
        yield from parts_of(inner)
