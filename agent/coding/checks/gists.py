"""Reads the text of a failure: which line says what went wrong, and whether the code is only not written yet."""

import re
from collections.abc import Sequence

from agent.coding.checks.results import TestRun

NOT_WRITTEN_YET = re.compile(r"module '\S+' has no attribute|cannot import name|No module named|is not a function")


def real_failures(run: TestRun, failing: Sequence[str]) -> list[str]:
    """Without the tests that fail only because they call something that the fix adds."""
    return [name for name in failing if not NOT_WRITTEN_YET.search(gist(run.failures.get(name, "")))]


def gist(failure: str) -> str:
    """The line of a failure that says what went wrong."""
    if node := re.search(r"^error: (?:\|-?\n)?((?s:.*?))(?:^\w+:|\Z)", failure, re.MULTILINE):
        return " ".join(node[1].split()).strip("'")[:200]
    lines = [line for line in failure.splitlines() if line.strip() and not line.lstrip().startswith("at ")]
    marked = [line[1:] for line in lines if line.startswith("E ") and not line[1:].lstrip().startswith(("+", "-", "?"))]
    errors = [line for line in marked or lines[::-1] if "Error" in line]
    return " ".join((errors or marked or lines[-1:] or [""])[0].split())[:200]
