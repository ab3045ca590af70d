"""Reads the result of each test: from the probes' report, or else from what the runner printed."""

import json
from dataclasses import dataclass, field

from agent.coding.checks.results import Outcome


@dataclass(slots=True)
class Findings:
    tests: dict[str, Outcome] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    unfinished: dict[str, None] = field(default_factory=dict)  # started, in that order, and never heard of again
    recognised: bool = False  # a known runner ran, so finding no tests means that there are none
    stopped: bool = False

    def add(self, name: str, outcome: Outcome, text: str = "") -> None:
        """One failure, in a subtest or in tidying up, fails the test."""
        self.recognised = True
        self.unfinished.pop(name, None)
        if self.tests.get(name) != "failed":
            self.tests[name] = outcome
        if outcome == "failed":
            self.failures[name] = f"{self.failures.get(name, '')[:20_000]}\n{text}".strip()


def read_report(report: str, found: Findings) -> None:
    open_runs = 0
    for line in report.splitlines():
        try:
            record = json.loads(line)
        except ValueError:  # the runner was killed in the middle of a line
            continue
        match record:
            case {"state": "begun"}:
                found.recognised, open_runs = True, open_runs + 1
            case {"state": "ended"}:
                open_runs -= 1
            case {"id": str(name), "state": "started"}:
                found.unfinished[name] = None
            case {"id": str(name), "state": "loaded"}:
                found.unfinished.pop(name, None)
            case {"id": str(name), "state": "passed" | "failed" | "skipped" as outcome, "text": str(text)}:
                found.add(name, outcome, text)
    found.stopped = open_runs > 0


def read_output(output: str, found: Findings) -> None:
    pass
