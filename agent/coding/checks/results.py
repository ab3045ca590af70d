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
SOURCE_FILE = re.compile(r"[^:>]+\.(py|[cm]?[jt]sx?|go|rs)")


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
    only: list[str] = field(default_factory=list)  # the files that the run was narrowed to. Empty if all of it ran.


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
    """A failure counts as old only if the same test is known to have failed before.

    Nothing is claimed about a test that either run was narrowed to leave out.
    """
    failed, failing = _failed(before), _failed(after)
    opened = _groups_that_ran(after)
    fixed = [name for name in failed if after.tests.get(name) == "passed" or name in opened]
    if WHOLE_RUN in failed and after.verdict == "passed" and _takes_in(after, before):
        fixed.append(WHOLE_RUN)
    new = _within(before, [name for name in failing if name not in failed])
    if WHOLE_RUN in failing and WHOLE_RUN not in [*failed, *new] and _takes_in(before, after):
        new.append(WHOLE_RUN)
    gone = [name for name in _ran(before) if name not in opened and _is_gone(name, after, failing)]
    return Comparison(
        new_failures=new,
        old_failures=[name for name in failing if name in failed],
        fixed=fixed,
        vanished=_within(after, gone),
        caveat=_caveat(before, after),
    )


def files_of(run: TestRun, tests: Sequence[str]) -> list[str]:
    """What to pass to `run_tests` as `only`, to run those tests of `run` again. Empty if any has no known file."""
    if all(name in run.tests and ("::" in name or SOURCE_FILE.fullmatch(name)) for name in tests):
        return list(dict.fromkeys(map(file_of, tests)))
    return []


def file_of(test: str) -> str:
    """An id is `file::name`, or the file alone for a failure of the whole file. TAP gives only a name."""
    return test.partition("::")[0]


def _within(run: TestRun, tests: list[str]) -> list[str]:
    """Those that the run was not narrowed to leave out. Go and cargo run more files than they are asked to."""
    if not run.only:
        return tests
    files = {*run.only, *map(file_of, run.tests)}
    return [name for name in tests if file_of(name) in files]


def _takes_in(run: TestRun, other: TestRun) -> bool:
    """Whether it ran every file that the other did."""
    if not run.only:
        return True
    return bool(other.only) and set(other.only) <= set(run.only)


def _ran(run: TestRun) -> list[str]:
    return [name for name, outcome in run.tests.items() if outcome != "skipped"]


def _groups_of(test: str) -> list[str]:
    """The ids of what holds a test: its file, its suites, and the tests of which it is a subtest."""
    separator = "::|/" if file_of(test).endswith(".go") else "::| > "
    return [test[: found.start()] for found in re.finditer(separator, test)]


def _groups_that_ran(run: TestRun) -> set[str]:
    """A file or a suite has an entry of its own only while it fails. These have none, and their tests ran."""
    return {group for name in _ran(run) for group in _groups_of(name)} - run.tests.keys()


def _is_gone(test: str, run: TestRun, failing: Collection[str]) -> bool:
    """A test's absence says nothing if the run stopped early, or if what holds the test fails as a whole."""
    if test in run.tests:
        return run.tests[test] == "skipped"
    return run.complete and not any(group in failing for group in _groups_of(test))


def _caveat(before: TestRun, after: TestRun) -> str:
    if WHOLE_RUN in before.failures and WHOLE_RUN in after.failures:
        return "The command failed before too, but names no failing test, so new failures cannot be told from old."
    if not after.complete:
        return "The run after the change stopped early, so not every test ran."
    if not before.complete:
        return "The run before the change stopped early, so not every test ran."
    if after.verdict != "not run" and not after.tests:
        return "The command names no tests, so only its exit status was compared."
    if not _takes_in(before, after):
        return "Only some of the tests ran before the change, so the others were not compared."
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
