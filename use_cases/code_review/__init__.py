"""Code Review: a graph that measures one Python file, and goes round until the code is good enough."""

from typing import TYPE_CHECKING, Any

from use_cases.base import UseCase

if TYPE_CHECKING:
    from agent.documents.options import ReadingOptions
    from agent.engine.graph import Graph
    from agent.orchestrator.assignment import Assignment, Inputs


# These two import the work on first use, since it loads the engine and the menu does without that.
def graph() -> "Graph":
    """It runs from the state `{"input": source text}`, and optionally a `threshold`."""
    from use_cases.code_review.start import review_graph

    return review_graph()


def build(
    inputs: "Inputs", parameters: dict[str, Any], sample: bool, reading: "ReadingOptions | None" = None
) -> "Assignment":
    from use_cases.code_review.start import review_assignment

    return review_assignment(inputs, parameters, sample, reading)


USE_CASE = UseCase(
    "code-review",
    "Code Review",
    "Measure Python code, list its issues by line, and go round until it is good enough",
    build,
    has_sample=True,
    wants="a Python file",
    build_reading=build,
)
