"""What the checks find, and what is new between two findings. `Type(**json)` rebuilds each from `asdict`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["passed", "failed", "skipped"]
Verdict = Literal["passed", "failed", "not run"]
Need = Literal["service", "install"]

WHOLE_RUN = "(test command)"  # the id of a failure that belongs to no one test


@dataclass(frozen=True, slots=True)
class TestRun:
    __test__ = False  # for pytest, which would take the name for a class of tests

    command: str | None
    verdict: Verdict
    summary: str
    tests: dict[str, Outcome] = field(default_factory=dict)  # empty if the runner names no tests
    failures: dict[str, str] = field(default_factory=dict)  # never empty when the verdict is "failed"
    output: str = ""
    needs: Need | None = None  # never set on the strength of printed words alone
    needs_text: str = ""  # with no `needs`, a hint for the user
    complete: bool = True  # False if the run was cut short, so that a test's absence from `tests` says nothing
    blocked: list[str] | None = None  # the failures that `needs` explains. None in a stored run that did not tell.
    timed_out: bool = False  # the whole run was stopped at its time limit


@dataclass(frozen=True, slots=True)
class Comparison:
    new_failures: list[str]
    old_failures: list[str]
    fixed: list[str]
    vanished: list[str]  # ran before, and is now gone or skipped
    caveat: str = ""  # why the lists may not be the whole truth


@dataclass(frozen=True, slots=True)
class Problem:
    path: str
    line: int
    kind: Literal["syntax", "lint"]
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


def compare(before: TestRun, after: TestRun) -> Comparison:
    """A failure counts as old only if the same test is known to have failed before."""
    failed, failing = _failed(before), _failed(after)
    ran = {name for name, outcome in after.tests.items() if outcome != "skipped"}
    files = {name.partition("::")[0] for name in ran}
    # A file that could not be imported has no entry of its own once it can be.
    loaded = {name for name in failed if name in files and name not in after.tests}
    fixed = [name for name in failed if after.tests.get(name) == "passed" or name in loaded]
    if WHOLE_RUN in failed and after.verdict == "passed":
        fixed.append(WHOLE_RUN)

    def is_gone(name: str) -> bool:
        if name in after.tests:
            return after.tests[name] == "skipped"
        return after.complete and name not in loaded and name.partition("::")[0] not in failing

    caveat = ""
    if WHOLE_RUN in failed and WHOLE_RUN in failing:
        caveat = "The command failed before too, but names no failing test, so new failures cannot be told from old."
    elif not before.complete or not after.complete:
        caveat = f"The run {'before' if after.complete else 'after'} the change stopped early, so not every test ran."
    elif after.verdict != "not run" and not after.tests:
        caveat = "The command names no tests, so only its exit status was compared."
    return Comparison(
        new_failures=[name for name in failing if name not in failed],
        old_failures=[name for name in failing if name in failed],
        fixed=fixed,
        vanished=[name for name, outcome in before.tests.items() if outcome != "skipped" and is_gone(name)],
        caveat=caveat,
    )


def _failed(run: TestRun) -> dict[str, None]:
    return dict.fromkeys([*(name for name, outcome in run.tests.items() if outcome == "failed"), *run.failures])


def new_problems(before: Sequence[Problem], after: Sequence[Problem]) -> list[Problem]:
    """Problems are matched by file and wording. Of several alike, those that moved furthest count as the new ones."""

    def key(problem: Problem) -> tuple[str, str, str]:
        return problem.path, problem.kind, re.sub(r"\b(line|column) \d+", r"\1", problem.message)

    old: dict[tuple[str, str, str], list[int]] = {}
    for problem in before:
        old.setdefault(key(problem), []).append(problem.line)
    left = Counter(map(key, before))
    new = []
    for problem in sorted(after, key=lambda it: min((abs(it.line - line) for line in old.get(key(it), ())), default=0)):
        left[key(problem)] -= 1
        if left[key(problem)] < 0:
            new.append(problem)
    return sorted(new, key=lambda problem: (problem.path, problem.line))
