"""Reads the result of each test: from the probes' report, and from the output of a runner that has only TAP."""

import json
from dataclasses import dataclass, field

from agent.coding.checks.results import TestOutcome
from agent.coding.checks.tap import read_tap


@dataclass(slots=True)
class Reported:
    """What the probes and the runners have said about one run, as far as it has been read."""

    tests: dict[str, TestOutcome] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    unfinished: dict[str, None] = field(default_factory=dict)  # started, in that order, and never heard of again
    recognised: bool = False  # a known runner ran, so finding no tests means that there are none
    stopped: bool = False
    narrowed: bool = False  # a runner left out the files that it was not asked for
    printed_tap: bool = False
    failed_tap_runs: int = 0  # that did not end with exit status 0
    missing: set[str] = field(default_factory=set)  # Python modules that were looked for and not found
    refusals: int = 0  # of a socket or a lock, by the sandbox
    was_refused: dict[str, bool] = field(default_factory=dict)  # during each failed test that a probe followed

    def add(self, name: str, outcome: TestOutcome, text: str = "") -> None:
        """One failure, in a subtest or in tidying up, fails the test."""
        self.recognised = True
        self.unfinished.pop(name, None)
        if self.tests.get(name) != "failed":
            self.tests[name] = outcome
        if outcome == "failed":
            self.failures[name] = f"{self.failures.get(name, '')[:20_000]}\n{text}".strip()


def read_report(report: str, found: Reported) -> None:
    open_runs = 0
    settled = 0  # the refusals that belong to imports and tests that are over
    settled_at_start: dict[str, int] = {}
    running: dict[str, list[str]] = {}  # what each runner last said
    for line in report.splitlines():
        try:
            record = json.loads(line)
        except ValueError:  # the runner was killed in the middle of a line
            continue
        match record:
            case {"state": "begun"}:
                found.recognised, open_runs = True, open_runs + 1
                settled = found.refusals
            case {"state": "ended"}:
                open_runs -= 1
            case {"id": str(name), "state": "started"}:
                found.unfinished[name] = None
                settled_at_start[name] = settled
            case {"id": str(name), "state": "loaded"}:
                found.unfinished.pop(name, None)
                settled = found.refusals
            case {"id": str(name), "state": "passed" | "failed" | "skipped" as outcome, "text": str(text)}:
                found.add(name, outcome, text)
                if outcome == "failed" and not name.endswith(".py"):  # a file's failure is reported after its import
                    found.was_refused[name] = found.refusals > settled_at_start.get(name, settled)
                settled = found.refusals
            case {"test": str(name), "outcome": "passed" | "failed" | "skipped" as outcome, "text": str(text)}:
                found.add(name, outcome, text)
            case {"runner": str(runner), "running": list(names)}:
                running[runner] = [name for name in names if isinstance(name, str)]
            case {"state": "narrowed"}:
                found.narrowed = True
            case {"prints": "tap"}:
                found.printed_tap = True
                found.failed_tap_runs += 1
            case {"printed": "tap", "status": 0}:
                found.failed_tap_runs -= 1
            case {"missing": str(module)}:
                found.missing.add(module)
            case {"refused": str()}:
                found.refusals += 1
    found.stopped = open_runs > 0
    for names in running.values():
        found.unfinished |= dict.fromkeys(name for name in names if name not in found.failures)


def add_printed(output: str, found: Reported, *, command_failed: bool) -> None:
    """Add the TAP in the output, if a runner that prints it ran. A test may print anything, so this overrules nothing.

    A printed failure counts only if an exit status bears it out: the runner's, or the command's if nothing else failed.
    """
    if not found.printed_tap:
        return
    may_have_failed = found.failed_tap_runs > 0 or (command_failed and not found.failures)
    for name, outcome, text in read_tap(output):
        if name not in found.tests and (outcome != "failed" or may_have_failed):
            found.add(name, outcome, text)
