"""The steps of a run that measured something."""

from agent.documents.metrics.result import MetricResult
from agent.engine.scheduler import ancestors
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives
from agent.writing import provenance


def is_metric(step: StepState) -> bool:
    if step.status != "completed":
        return False
    return conduct_of(step.spec.tool_name).gives is Gives.METRIC and provenance.is_metric(step.output)


def metrics_before(state: RunState, step: StepState) -> list[MetricResult]:
    """Those that the step builds on, directly or not, in the run's order."""
    before = {other.id for other in ancestors(state, step) if is_metric(other)}
    return [other.output for other in state.steps.values() if other.id in before]
