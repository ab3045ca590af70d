"""The readings that a run goes by. Its planning step records them, so they travel with the run."""

from dataclasses import dataclass, field

from agent.engine.state import RunState
from agent.run.steps import PlanStep
from agent.run.stored import Json
from agent.run.values import Value


@dataclass(frozen=True)
class Agreed:
    """Each is by its table's name."""

    proposed: dict[str, Json] = field(default_factory=dict)  # by the model
    readings: dict[str, Json] = field(default_factory=dict)  # as they were shown and answered, with no assumption
    likely_scales: dict[str, float] = field(default_factory=dict)


AGREED: Value[Agreed] = Value("agreed", Agreed)


def agreed_in(state: RunState) -> Agreed:
    plan = state.steps.get(PlanStep.stored_type)
    return (plan.recorded(AGREED) if plan and isinstance(plan.spec, PlanStep) else None) or Agreed()
