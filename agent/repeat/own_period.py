"""The period that a repeat moves on: the one that the run was given, or else the one that it measured."""

from collections.abc import Iterable
from dataclasses import dataclass

from agent.documents.periods import period_parameters
from agent.documents.update.review import is_review
from agent.engine.state import RunState
from agent.repeat.period_rewriting import fixed_dates
from agent.repeat.rewriting import arguments_of, parameter, rewrite, with_arguments
from agent.repeat.shifting import periods_named
from agent.run.details import RunKind
from agent.run.steps import StepSpec
from agent.run.stored import Json
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives
from agent.writing.provenance import is_metric
from agent.writing.run_facts import reported_period, results_of


@dataclass(frozen=True)
class OwnPeriod:
    parameters: Json  # the run's, as if it had been given its period
    was_the_latest: bool = False  # a company metric came to that period by being given none

    @classmethod
    def of(cls, state: RunState) -> "OwnPeriod":
        """The dates in a workflow are its author's choice, unless it reports on the company's period as a whole."""
        given, period = dict(state.parameters), reported_period(state)
        if "period" in given or period is None or state.created.kind == RunKind.GRAPH:
            return cls(given)
        measured = [result for result in results_of(state, Gives.METRIC) if is_metric(result.output)]
        if state.created.kind != RunKind.TASK and not any(is_review(result.output) for result in measured):
            return cls(given)
        by_default = [result.output["period"] for result in measured if not result.arguments.get("period")]
        return cls(given | period_parameters(period), was_the_latest=str(period) in by_default)

    def step(self, spec: StepSpec) -> StepSpec:
        """Left with no period, a metric would take the latest month, whichever the run was given."""
        return rewrite(spec, _with_the_period) if self.was_the_latest else spec


def _with_the_period(spec: StepSpec) -> StepSpec:
    if not _is_a_company_metric(spec) or arguments_of(spec).get("period"):
        return spec
    return with_arguments(spec, arguments_of(spec) | {"period": parameter("period")})


def _is_a_company_metric(spec: StepSpec) -> bool:
    return conduct_of(spec.tool_name).gives is Gives.METRIC and bool(arguments_of(spec).get("metric"))


def measures_the_company(steps: Iterable[StepSpec]) -> bool:
    return any(_is_a_company_metric(part) for spec in steps for part in spec.parts())


def stays_fixed(task: str, steps: Iterable[StepSpec]) -> list[str]:
    """A notice for work that has later data, and no period to follow it with."""
    places = [f"step '{spec.id}' has {', '.join(dates[:3])}" for spec in steps if (dates := fixed_dates(spec))]
    if named := periods_named(task):
        places.insert(0, f"the task says {', '.join(named[:3])}")
    if not places:
        return []
    return [
        f"The data now goes further, but the dates in this work are fixed: {'; '.join(places[:4])}. "
        "For a later period, start a new run that names it with its year."
    ]
