"""What the use cases that go through the planner share: a task, its documents, and the user's data or the sample."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from agent.errors import InputError
from agent.run.deliverable import Deliverable
from use_cases.base import UseCase

if TYPE_CHECKING:
    from agent.orchestrator.assignment import Assignment, Inputs

SAMPLES = Path(__file__).with_name("samples")
SAMPLE_NOTICE = "Sample data: the company and its figures are made up, for demonstration only."
OWN_PARAMETERS = ("context", "period", "amounts_in", "rates")
OTHER_NAMES = {"quarter": "period", "month": "period"}


class Sample(NamedTuple):
    files: tuple[str, ...]  # or folders, in `samples/`
    parameters: dict[str, Any]


class Material(NamedTuple):
    """What there is to write from."""

    has_data: bool
    has_context: bool


def measurement_plan(file: str) -> Deliverable:
    """What takes the place of the metrics when there is no data."""
    sections = {
        "What to measure": "List three things that the company should measure. One short sentence each.",
        "Proposed targets": "List three targets to aim for. One short sentence each.",
    }
    purpose = "There is no data, so every baseline is unknown. Say what to measure, and propose targets."
    return Deliverable(file, "Measurement plan", purpose, sections, reports_metrics=True)


def planned_use_case(
    name: str,
    title: str,
    summary: str,
    *,
    task: str,
    documents: Callable[[Material], list[Deliverable]],
    asks: dict[str, str],
    wants: str,
    sample: Sample | None = None,
    key: str = "",
) -> UseCase:
    """A use case whose task is planned, and must end with these documents."""

    def build(inputs: "Inputs", given: dict[str, Any], uses_sample: bool) -> "Assignment":
        # The menu loads this file, and does without the engine and the metrics.
        from agent.orchestrator.assignment import Assignment
        from agent.run.details import Details

        if uses_sample and inputs:
            raise InputError("--sample is a demonstration on made-up data. Leave it out to use your own files.")
        material = Material(has_data=bool(inputs or uses_sample), has_context=bool(uses_sample or given.get("context")))
        parameters, notice = _parameters(given), None
        if uses_sample and sample:
            inputs = [SAMPLES / file for file in sample.files]
            parameters, notice = sample.parameters | parameters, SAMPLE_NOTICE
        # A parameter that was given empty has been declined, and is not asked for again.
        essentials = {asked: "" if asked in given else question for asked, question in asks.items()}
        details = Details(use_case=name, deliverables=documents(material), essentials=essentials, notice=notice)
        return Assignment(task, inputs, parameters, name=name, details=details.stored())

    return UseCase(name, title, summary, build, has_sample=sample is not None, asks=asks, wants=wants, key=key)


def _parameters(given: dict[str, Any]) -> dict[str, Any]:
    """Company details under any name (`--set company=...`) become part of the context that every step is told."""
    from agent.documents.periods import periods_in

    given = {OTHER_NAMES.get(key, key): value for key, value in given.items() if value != ""}
    facts = [f"{key.replace('_', ' ').capitalize()}: {given[key]}." for key in given if key not in OWN_PARAMETERS]
    parameters = {key: given[key] for key in OWN_PARAMETERS if key in given}
    if facts:
        parameters["context"] = " ".join([*facts, str(parameters.get("context", ""))]).strip()
    named = set(periods_in(str(parameters.get("context", ""))).values())
    if "period" not in parameters and len(named) == 1:
        parameters["period"] = str(named.pop())
    return parameters
