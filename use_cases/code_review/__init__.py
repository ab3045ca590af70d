"""Code Review: a graph that measures one Python file, and goes round until the code is good enough."""

from pathlib import Path
from typing import Any

from agent.documents.text import read_text
from agent.engine.assignment import Assignment, Inputs, collect_inputs
from agent.engine.graph import Graph
from agent.errors import InputError
from use_cases.code_review.measures import checked_source, checked_threshold
from use_cases.code_review.nodes import NODES

__all__ = ["NODES", "build", "graph"]

SAMPLE = Path(__file__).with_name("sample.py.txt")  # faulty on purpose, so no tool should take it for a module
SUFFIXES = (".py", ".pyw", ".pyi")


def graph() -> Graph:
    """It runs from the state `{"input": source text}`, and optionally a `threshold`."""
    names = list(NODES)
    return Graph(NODES, edges=dict(zip(names, [*names[1:], names[0]], strict=True)), name="code-review")


def build(inputs: Inputs, parameters: dict[str, Any], sample: bool) -> Assignment:
    if unknown := sorted(parameters.keys() - {"threshold", "input", "context"}):
        raise InputError(f"Code Review has no setting '{unknown[0]}'. It takes --set threshold=NUMBER.")
    if sum(map(bool, (inputs, sample, "input" in parameters))) != 1:
        raise InputError("Code Review needs one thing to review: either --input FILE.py or --sample.")
    state = parameters | {"threshold": checked_threshold(parameters)}
    details: dict[str, Any] = {"use_case": "code-review"}
    if sample:
        state["input"], details["name"] = read_text(SAMPLE), "orders.py"
    elif inputs:
        # Not among the run's inputs: those stay as they were at the start, and this one is meant to be edited.
        path = _the_file(inputs)
        state["input"], details["name"], details["path"] = read_text(path), path.name, str(path)
    checked_source(state["input"], details.get("name", "The input"))
    return Assignment(graph(), parameters=state, name="code-review", details=details)


def _the_file(inputs: Inputs) -> Path:
    given = [Path(file.path) for file in collect_inputs(inputs)]
    python = [path for path in given if path.suffix.lower() in SUFFIXES]
    if len(python) > 1:
        names = ", ".join(path.name for path in python[:5]) + (", ..." if len(python) > 5 else "")
        raise InputError(
            f"Code Review takes one Python file at a time, and these are {len(python)} ({names}). "
            f"To start with the largest: --input {max(python, key=lambda path: path.stat().st_size)}"
        )
    if python or (len(given) == 1 and given[0].suffix.lower() in ("", ".txt")):  # a script, or a pasted snippet
        return (python or given)[0]
    what = f"{given[0].name} is not a Python file" if len(given) == 1 else "None of these files is Python"
    raise InputError(f"{what}. Code Review measures Python only: give a .py file.")
