"""The review's graph, and the assignment that starts it on a file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from agent.documents.options import ReadingOptions, options_or_variables
from agent.documents.text import read_text
from agent.engine.assignment import Assignment, Inputs, collect_inputs
from agent.engine.graph import Graph
from agent.errors import InputError
from agent.run.details import Details
from use_cases.code_review.measures import checked_source, checked_threshold
from use_cases.code_review.nodes import NODES

SAMPLE = Path(__file__).with_name("sample.py.txt")  # faulty on purpose, so no tool should take it for a module
SUFFIXES = (".py", ".pyw", ".pyi")


def review_graph() -> Graph:
    names = list(NODES)
    return Graph(NODES, edges=dict(zip(names, [*names[1:], names[0]], strict=True)), name="code-review")


def review_assignment(
    inputs: Inputs, parameters: dict[str, Any], sample: bool, reading: ReadingOptions | None
) -> Assignment:
    if unknown := sorted(parameters.keys() - {"threshold", "input", "context"}):
        raise InputError(f"Code Review has no setting '{unknown[0]}'. It takes --set threshold=NUMBER.")
    if sum(map(bool, (inputs, sample, "input" in parameters))) != 1:
        raise InputError("Code Review needs one thing to review: either --input FILE.py or --sample.")
    state = parameters | {"threshold": checked_threshold(parameters)}
    details = Details(use_case="code-review")
    reading = reading or options_or_variables()
    if sample:
        state["input"] = read_text(SAMPLE, reading)
        details = replace(details, name="orders.py")
    elif inputs:
        # Not among the run's inputs: those stay as they were at the start, and this one is meant to be edited.
        path = _the_file(inputs)
        state["input"] = read_text(path, reading)
        details = replace(details, name=path.name, path=str(path))
    checked_source(state["input"], details.name or "The input")
    return Assignment(review_graph(), parameters=state, name="code-review", details=details.stored())


def _the_file(inputs: Inputs) -> Path:
    given = [Path(file.path) for file in collect_inputs(inputs)]
    python = [path for path in given if path.suffix.lower() in SUFFIXES]
    if len(python) > 1:
        names = ", ".join(path.name for path in python[:5]) + (", ..." if len(python) > 5 else "")
        raise InputError(
            f"Code Review takes one Python file at a time, and these are {len(python)} ({names}). "
            f"To start with the largest: --input {max(python, key=lambda path: path.stat().st_size)}"
        )
    if python:
        return python[0]
    if len(given) == 1 and given[0].suffix.lower() in ("", ".txt"):  # a script, or a pasted snippet
        return given[0]
    what = f"{given[0].name} is not a Python file" if len(given) == 1 else "None of these files is Python"
    raise InputError(f"{what}. Code Review measures Python only: give a .py file.")
