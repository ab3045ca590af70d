"""What the checks find, and what is new between two findings. `Type(**json)` rebuilds each from `asdict`."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

TestOutcome = Literal["passed", "failed", "skipped"]
TestVerdict = Literal["passed", "failed", "not run"]
Need = Literal["service", "install"]

WHOLE_RUN = "(test command)"  # the id of a failure that belongs to no one test


@dataclass(frozen=True, slots=True)
class TestRun:
    __test__ = False  # for pytest, which would take the name for a class of tests

    command: str | None
    verdict: TestVerdict
    summary: str
    tests: dict[str, TestOutcome] = field(default_factory=dict)  # empty if the runner names no tests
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
class StaticProblem:
    path: str
    line: int
    kind: Literal["syntax", "lint"]
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


def compare(before: TestRun, after: TestRun) -> Comparison:
    """A failure counts as old only if the same test is known to have failed before."""
    failed, failing = _failed(before), _failed(after)
    imported = _now_imported(failed, after)
    fixed = [name for name in failed if after.tests.get(name) == "passed" or name in imported]
    if WHOLE_RUN in failed and after.verdict == "passed":
        fixed.append(WHOLE_RUN)
    return Comparison(
        new_failures=[name for name in failing if name not in failed],
        old_failures=[name for name in failing if name in failed],
        fixed=fixed,
        vanished=[name for name in _ran(before) if name not in imported and _is_gone(name, after, failing)],
        caveat=_caveat(before, after),
    )


def _ran(run: TestRun) -> list[str]:
    return [name for name, outcome in run.tests.items() if outcome != "skipped"]


def _now_imported(failed: Collection[str], after: TestRun) -> set[str]:
    """The failures that were whole files, whose tests now run. Such a file has no entry of its own any more."""
    files = {name.partition("::")[0] for name in _ran(after)}
    return {name for name in failed if name in files and name not in after.tests}


def _is_gone(test: str, run: TestRun, failing: Collection[str]) -> bool:
    """A test's absence says nothing if the run stopped early, or if the test's whole file fails."""
    if test in run.tests:
        return run.tests[test] == "skipped"
    return run.complete and test.partition("::")[0] not in failing


def _caveat(before: TestRun, after: TestRun) -> str:
    if WHOLE_RUN in before.failures and WHOLE_RUN in after.failures:
        return "The command failed before too, but names no failing test, so new failures cannot be told from old."
    if not after.complete:
        return "The run after the change stopped early, so not every test ran."
    if not before.complete:
        return "The run before the change stopped early, so not every test ran."
    if after.verdict != "not run" and not after.tests:
        return "The command names no tests, so only its exit status was compared."
    return ""


def _failed(run: TestRun) -> dict[str, None]:
    """The names, as a set that keeps their order."""
    return dict.fromkeys([*(name for name, outcome in run.tests.items() if outcome == "failed"), *run.failures])


def new_problems(before: Sequence[StaticProblem], after: Sequence[StaticProblem]) -> list[StaticProblem]:
    """Problems are matched by file and wording. Of several alike, those that moved furthest count as the new ones."""

    def key(problem: StaticProblem) -> tuple[str, str, str]:
        return problem.path, problem.kind, re.sub(r"\b(line|column) \d+", r"\1", problem.message)

    old: dict[tuple[str, str, str], list[int]] = {}
    for problem in before:
        old.setdefault(key(problem), []).append(problem.line)

    def distance_moved(problem: StaticProblem) -> int:
        return min((abs(problem.line - line) for line in old.get(key(problem), ())), default=0)

    unmatched = Counter(map(key, before))
    new = []
    for problem in sorted(after, key=distance_moved):
        if unmatched[key(problem)]:
            unmatched[key(problem)] -= 1
        else:
            new.append(problem)
    return sorted(new, key=lambda problem: (problem.path, problem.line))
