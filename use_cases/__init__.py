"""The menu's use cases. The menu reads this, so a use case's own module is imported only when it is chosen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.orchestrator.assignment import Assignment, Inputs

Build = Callable[["Inputs", dict[str, Any], bool], "Assignment"]


@dataclass(frozen=True)
class UseCase:
    name: str
    title: str
    summary: str
    build: Build  # from the inputs, the parameters, and whether to use the sample data
    has_sample: bool = False
    asks: dict[str, str] = field(default_factory=dict)  # essential parameters, each with its question
    wants: str = ""  # the files that it works from


def _built_by(module: str) -> Build:
    def build(inputs: "Inputs", parameters: dict[str, Any], sample: bool) -> "Assignment":
        assignment: Assignment = import_module(f"use_cases.{module}").build(inputs, parameters, sample)
        return assignment

    return build


USE_CASES = {
    case.name: case
    for case in (
        UseCase(
            "saas-launch",
            "SaaS Dashboard Launch",
            "Feature spec, success metrics, go-to-market plan, engineering briefing and team announcement",
            _built_by("saas_launch"),
            has_sample=True,
            asks={"context": "What is the product, who is it for, and what will the dashboard show?"},
            wants="usage data (CSV, Excel or JSON) and any notes",
        ),
        UseCase(
            "investor-update",
            "Quarterly Investor Update",
            "Metrics, risks and opportunities, strategy, and the update itself",
            _built_by("investor_update"),
            has_sample=True,
            asks={
                "context": "What is the company called, what does it do, and what happened in the period?",
                "period": "Which quarter or month is it for (such as Q3 2026)?",
            },
            wants="payments or customer exports (CSV, Excel or JSON) and any notes",
        ),
        UseCase(
            "code-review",
            "Code Review",
            "Measure Python code, list its issues by line, and go round until it is good enough",
            _built_by("code_review"),
            has_sample=True,
            wants="a Python file",
        ),
    )
}
