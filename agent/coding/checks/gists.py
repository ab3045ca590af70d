"""Reads the text of a failure: which line says what went wrong, and whether the code is only not written yet."""

import re
from collections.abc import Sequence

from agent.coding.checks.results import TestRun

LONGEST = 200
NOT_WRITTEN_YET = re.compile(
    r"module '\S+' has no attribute|cannot import name|No module named"
    r"|is not a (function|constructor)|does not provide an export named|has no exported member|Cannot find module '\."
    r"|\.go:\d+:\d+: (undefined: |.* has no field or method)|^error\[E0(412|425|432|433|599)\]"
)
PYTHON = re.compile(r"^(E {3}|Traceback \(most recent call last\))", re.MULTILINE)
COMPLAINT = re.compile(r"(?!npm ).*\berror\b")  # of a linter or a compiler that the test command runs
# Each has the telling words in its group. The first that matches is taken.
MESSAGES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^(error(?:\[E\d+\])?: .*)\n *--> ",  # Rust's compiler
        r"^thread '.*panicked at .*:\n((?:.+\n?)+)",
        r"^(thread '.*(?:panicked at |has overflowed).*|note: test did not panic.*)",
        r"^(?:panic|fatal error): (.*?)(?: \[recovered.*)?$",  # Go
        r"^\s*Error Trace:(?s:.*?)Error:((?s:.*?))^\s*(?:Diff|Test):",  # testify
        r"^(\S+\.go:\d+:\d+: .*)",  # Go's compiler
        r"^ *\w+_test\.go:\d+: (.*(?:\n {8}.*)*)\s*\Z",  # what a Go test logged last
        r"^(got:\n(?s:.*))",  # a Go example
        r"^(.*error TS\d+: .*)",
        r"^(operator: .*\n(?:(?:expected|actual):.*\n?(?: +.*\n)*)+)",  # tape
        r"^error: (?:\|-?\n)?'?((?s:.*?))'?\s*(?:^\w+:|\Z)",  # TAP
        # JavaScript: the message, which may have many lines, up to the stack or the quoted source.
        r"^((?:\w*Error\b[^:\n]*: |thrown: |Cannot find module |(?:assert|expect)[.(](?=.*received))(?s:.*?))"
        r"(?=^ +at |^[ >]*\d+ \||^Require stack:|\Z)",
    )
]
JAVASCRIPT_FILLER = re.compile(
    r" // (Object\.is|deep) equality|^\+ actual - expected$|^[-+] (Expected|Received)\b.*", re.M
)


def real_failures(run: TestRun, failing: Sequence[str]) -> list[str]:
    """Without the tests that fail only because they call something that the fix adds."""
    return [name for name in failing if not NOT_WRITTEN_YET.search(gist(run.failures.get(name, "")))]


def gist(failure: str) -> str:
    """What went wrong, on one line."""
    return " ".join((_message(failure) or _telling_line(failure)).split())[:LONGEST]


def _message(failure: str) -> str:
    if PYTHON.search(failure):
        return ""
    for pattern in MESSAGES:
        if found := pattern.search(failure):
            return JAVASCRIPT_FILLER.sub("", found[1])
    return ""


def _telling_line(failure: str) -> str:
    """The first error that pytest marked, else the last that is named, else the first complaint or the last line."""
    lines = [line for line in failure.splitlines() if line.strip() and not line.lstrip().startswith("at ")]
    marked = [line[1:] for line in lines if line.startswith("E ") and not line[1:].lstrip().startswith(("+", "-", "?"))]
    errors = [line for line in marked or lines[::-1] if "Error" in line]
    complaints = [] if PYTHON.search(failure) else list(filter(COMPLAINT.match, lines))
    return (errors or marked or complaints or lines[-1:] or [""])[0]
