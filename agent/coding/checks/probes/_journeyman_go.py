"""Stands in for `go test`: runs it with -json, and reports each test as `file::Test/subtest`.

The arguments are the real program, then its own.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any

from _journeyman_report import Report, from_root
from _journeyman_wrapper import Reader, follow, json_object

MOST_LINES = 200  # kept of what one test prints
OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
FRAMING = re.compile(r" *(=== (RUN|PAUSE|CONT|NAME)|--- (PASS|FAIL|SKIP):) |(PASS|FAIL|ok)\s|exit status \d+$")
NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(build|setup) failed\]")  # before Go 1.24 this is no event
TEST_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz|Benchmark)\w*)\(", re.MULTILINE)
TAKES_VALUE = re.compile(
    r"--?(test\.)?(C|p|o|asmflags|bench|benchtime|buildmode|compiler|count|covermode|coverpkg|cpu|exec|fuzz|fuzztime"
    r"|gcflags|ldflags|list|mod|modfile|outputdir|overlay|parallel|pkgdir|run|shuffle|skip|tags|timeout|toolexec|trace"
    r"|vet|\w+profile\w*)"
)
SELECTS_FILES = re.compile(r"--?(C|tags|mod|modfile|race)(=|$)")
LISTING = "{{.ImportPath}}\t{{.Dir}}\t{{join .GoFiles `\t`}}\t{{join .TestGoFiles `\t`}}\t{{join .XTestGoFiles `\t`}}"


@dataclass
class Package:
    files: list[str]  # that a failure of the whole package is put down to
    homes: dict[str, str]  # the file of each test function
    printed: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by test, "" for none
    running: dict[str, None] = field(default_factory=dict)
    started: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    concluded: bool = False  # its test program got as far as its last line

    def test_id(self, test: str) -> str:
        return f"{self.homes.get(test.partition('/')[0], self.files[0])}::{test}"

    def text(self, test: str) -> str:
        return "".join(self.printed[test])


class GoReader(Reader):  # type: ignore[misc]  # mypy knows the probes only by their full names
    def __init__(self, report: Report, packages: dict[str, Package], shows_events: bool = False) -> None:
        super().__init__(report)
        self.packages, self.shows_events = packages, shows_events
        self.builds: defaultdict[str, str] = defaultdict(str)  # the compiler's messages
        self.loose: deque[str] = deque(maxlen=MOST_LINES)  # lines that are no events

    def read(self, line: str) -> str:
        event = json_object(line)
        if "Action" not in event:
            if broken := NOT_BUILT.match(line):
                self._end_package(self._package(broken[1]), {"Action": "fail"})
            else:
                self.loose.append(line)
            return line
        if event["Action"] == "build-output":
            self.builds[event["ImportPath"]] += event["Output"]
        elif "Package" in event:
            self._read_event(self._package(event["Package"]), event)
        return line if self.shows_events else str(event.get("Output", ""))

    def _package(self, name: str) -> Package:
        return self.packages.setdefault(name, Package([name], {}))

    def _read_event(self, package: Package, event: dict[str, Any]) -> None:
        action, test = event["Action"], event.get("Test", "")
        if action == "output":
            self._keep(package, test, event["Output"])
            return
        if action in ("run", "cont"):
            package.started.add(test)
            package.running[test] = None
        elif action == "pause":
            package.running.pop(test, None)
        elif action in OUTCOMES and test in package.started:  # before Go 1.20 a test can print a result of its own
            self._end_test(package, test, OUTCOMES[action])
        elif action in OUTCOMES and not test:
            self._end_package(package, event)
        self.now_running([each.test_id(name) for each in self.packages.values() for name in _innermost(each.running)])

    def _keep(self, package: Package, test: str, output: str) -> None:
        if output in ("PASS\n", "FAIL\n"):
            package.concluded = True
        if FRAMING.match(output):
            return
        lines = package.printed[test]
        lines.append(output)
        if len(lines) > MOST_LINES:
            del lines[MOST_LINES // 2]

    def _end_test(self, package: Package, test: str, outcome: str) -> None:
        package.running.pop(test, None)
        text = package.text(test)
        if outcome == "failed":
            inner = sorted((name for name in package.failed if name.startswith(f"{test}/")), key=len)
            package.failed.add(test)
            if inner and text.startswith("panic: "):  # printed after the last of a panicking subtest's parents
                test = inner[-1]
            elif inner and not text.strip():
                return
        self.report.result(package.test_id(test), outcome, text if outcome == "failed" else "")

    def _end_package(self, package: Package, event: dict[str, Any]) -> None:
        unfinished, package.running = _innermost(package.running), {}
        if event["Action"] != "fail":
            return
        for test in unfinished:
            text = package.text(test) + package.text("")
            self.report.result(package.test_id(test), "failed", text or "The test ended its program.")
        if package.failed or unfinished:
            self.whole &= package.concluded
            return
        text = self.builds[event.get("FailedBuild", "")] or package.text("") or "".join(self.loose)
        for file in package.files:
            self.report.result(file, "failed", text or "The package's tests ended with a failure of their own.")


def _innermost(tests: dict[str, None]) -> list[str]:
    parents = {test[: slash.start()] for test in tests for slash in re.finditer("/", test)}
    return [test for test in tests if test not in parents]


def split_arguments(arguments: list[str]) -> tuple[list[list[str]], list[str], list[str]]:
    """The options, each with its value. Then the packages, and whatever follows them."""
    options, rest = [], list(arguments)
    while rest and rest[0].startswith("-") and rest[0] not in ("-args", "--args"):
        count = 2 if TAKES_VALUE.fullmatch(rest[0]) else 1
        options.append(rest[:count])
        del rest[:count]
    patterns = []
    while rest and not rest[0].startswith("-"):
        patterns.append(rest.pop(0))
    return options, patterns, rest


def list_packages(go: str, options: list[list[str]], patterns: list[str]) -> dict[str, Package]:
    selecting = [word for option in options if SELECTS_FILES.match(option[0]) for word in option]
    listed = subprocess.run([go, "list", *selecting, "-e", "-f", LISTING, *patterns], capture_output=True)
    packages = {}
    for line in os.fsdecode(listed.stdout).splitlines():
        name, folder, *names = line.split("\t")
        paths = [os.path.join(folder, each) for each in names if each]
        tests = [path for path in paths if path.endswith("_test.go")]
        homes = {}
        for path in tests:
            with open(path, encoding="utf-8", errors="replace") as file:
                homes.update(dict.fromkeys(TEST_FUNCTION.findall(file.read()), from_root(path)))
        packages[name] = Package([from_root(path) for path in tests or paths[:1]] or [name], homes)
    return packages


def main(go: str, arguments: list[str]) -> int:
    report = Report()
    options, patterns, rest = split_arguments([word for word in arguments if not re.match("--?failfast", word)])
    packages = list_packages(go, options + split_arguments(rest)[0], patterns)
    if report.only is not None and packages and not any(pattern.endswith(".go") for pattern in patterns):
        report.note("", "narrowed")
        folders = {os.path.dirname(file) for file in report.only if file.endswith(".go")}
        patterns = [name for name, package in packages.items() if os.path.dirname(package.files[0]) in folders]
        if not patterns:
            report.close(whole=True)
            return 0
    reader = GoReader(report, packages, shows_events="-json" in arguments)
    status: int = follow(
        [go, "test", *(word for option in options for word in option), "-json", *patterns, *rest], reader
    )
    report.close(reader.whole)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[3:]))
