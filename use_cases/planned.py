"""What the use cases that go through the planner share: a task, its documents, and the user's data or the sample."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from agent.documents.metrics.periods import periods_in
from agent.errors import InputError
from agent.orchestrator.assignment import Assignment, Inputs
from agent.run.details import Deliverable
from use_cases import USE_CASES

SAMPLES = Path(__file__).with_name("samples")
SAMPLE_NOTICE = "Sample data: the company and its figures are made up, for demonstration only."
OWN_PARAMETERS = ("context", "period", "amounts_in")


@dataclass(frozen=True)
class Sample:
    files: tuple[str, ...]
    parameters: dict[str, Any]


def measurement_plan(file: str) -> Deliverable:
    """What takes the place of the metrics when there is no data."""
    sections = {
        "What to measure": "List three things that the company should measure. One short sentence each.",
        "Proposed targets": "List three targets to aim for. One short sentence each.",
    }
    purpose = "There is no data, so every baseline is unknown. Say what to measure, and propose targets."
    return Deliverable(file, "Measurement plan", purpose, sections, reports_metrics=True)


def planned(
    name: str, task: str, documents: list[Deliverable], inputs: Inputs, given: dict[str, Any], sample: Sample | None
) -> Assignment:
    if sample and inputs:
        raise InputError("--sample is a demonstration on made-up data. Leave it out to use your own files.")
    case = USE_CASES[name]
    essentials = {key: "" if key in given else question for key, question in case.asks.items()}  # "": declined already
    details = {"use_case": name, "deliverables": [*map(asdict, documents)], "essentials": essentials}
    parameters = _parameters(given)
    if sample:
        inputs, parameters = [SAMPLES / file for file in sample.files], sample.parameters | parameters
        details["notice"] = SAMPLE_NOTICE
    return Assignment(task, inputs, parameters, name=name, details=details)


def _parameters(given: dict[str, Any]) -> dict[str, Any]:
    """Company details under any name (`--set company=...`) become part of the context that every step is told."""
    given = {"period" if key in ("quarter", "month") else key: value for key, value in given.items() if value != ""}
    facts = [f"{key.replace('_', ' ').capitalize()}: {given[key]}." for key in given if key not in OWN_PARAMETERS]
    parameters = {key: given[key] for key in OWN_PARAMETERS if key in given}
    if facts:
        parameters["context"] = " ".join([*facts, str(parameters.get("context", ""))]).strip()
    if "period" not in parameters and len(named := set(periods_in(str(parameters.get("context", ""))).values())) == 1:
        parameters["period"] = str(named.pop())
    return parameters
