"""Reads the result of each test: from the probes' report, and from the output of a runner that the report names."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from agent.coding.checks.results import TestOutcome

TAP_RESULT = re.compile(r"( *)(not )?ok \d+(?: -)? ?(.*?)(?: (?<!\\)# *((?i:skip|todo)).*)?")
TAP_NOISE = re.compile(r"^(duration_ms|type|failureType|code|name|operator|exitCode|signal): .*\n?", re.MULTILINE)
CARGO_RESULT = re.compile(
    r"^test (.+?)(?: \(line \d+\))?(?: - should panic)? \.\.\. ?(ok|FAILED|ignored|$)", re.MULTILINE
)
CARGO_PRINTED = re.compile(
    r"^---- (.+?)(?: \(line \d+\))? stdout ----\n((?s:.*?))(?=^---- |^failures:|^successes:|\Z)", re.MULTILINE
)
GO_LINE = re.compile(r" *(=== RUN|=== CONT|=== NAME|--- PASS:|--- FAIL:|--- SKIP:) +(\S+).*")
FORMATS = ("tap", "cargo", "go")
WORDS: dict[str, TestOutcome] = {
    **dict.fromkeys(("ok", "passed", "--- PASS:"), "passed"),
    **dict.fromkeys(("FAILED", "failed", "--- FAIL:"), "failed"),
}


@dataclass(slots=True)
class Reported:
    """What the probes and the runners have said about one run, as far as it has been read."""

    tests: dict[str, TestOutcome] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    unfinished: dict[str, None] = field(default_factory=dict)  # started, in that order, and never heard of again
    recognised: bool = False  # a known runner ran, so finding no tests means that there are none
    stopped: bool = False
    uses: Counter[str] = field(default_factory=Counter)
    # For each format that a runner printed, how many of its runs did not end with exit status 0.
    formats: Counter[str] = field(default_factory=Counter)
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

    def add_another(self, name: str, outcome: TestOutcome, text: str) -> None:
        """For a runner that names no files: a second test of the same name is told apart by its number."""
        self.uses[name] += 1
        self.unfinished.pop(name, None)
        self.add(name if self.uses[name] == 1 else f"{name} ({self.uses[name]})", outcome, text)


def read_report(report: str, found: Reported) -> None:
    open_runs = 0
    settled = 0  # the refusals that belong to imports and tests that are over
    settled_at_start: dict[str, int] = {}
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
            case {"testResults": list(files)}:
                _read_jest(files, found)
            case {"prints": str(printed)}:
                found.formats[printed] += 1
            case {"printed": str(printed), "status": 0}:
                found.formats[printed] -= 1
            case {"missing": str(module)}:
                found.missing.add(module)
            case {"refused": str()}:
                found.refusals += 1
    found.stopped = open_runs > 0


def _read_jest(files: list[object], found: Reported) -> None:
    """Vitest writes the same format."""
    found.recognised = True
    for file in files:
        match file:
            case {"name": str(path), "assertionResults": [], "status": "failed", "message": str(message)}:
                found.add(path, "failed", message)
            case {"name": str(path), "assertionResults": list(tests)}:
                for test in tests:
                    match test:
                        case {"fullName": str(name), "status": str(status)}:
                            text = "\n".join(map(str, test.get("failureMessages") or ()))
                            found.add(f"{path}::{name.strip()}", WORDS.get(status, "skipped"), text)


def add_printed(output: str, found: Reported, *, command_failed: bool) -> None:
    """Add what the runners in the report printed. A test may print anything, so this overrules nothing.

    A printed failure counts only if an exit status bears it out: the runner's, or the command's if nothing else failed.
    """
    is_unexplained = command_failed and not found.failures
    for name, failed_runs in found.formats.items():
        printed = Reported()
        read_output(output, printed, [name])
        found.recognised |= printed.recognised
        may_have_failed = failed_runs > 0 or is_unexplained
        for test, outcome in printed.tests.items():
            if test not in found.tests and (outcome != "failed" or may_have_failed):
                found.add(test, outcome, printed.failures.get(test, ""))
        if may_have_failed:
            found.unfinished |= printed.unfinished


def read_output(output: str, found: Reported, formats: Collection[str] = FORMATS) -> None:
    """A format is read only if the output has its heading: the same program may also have run to build, not to test."""
    if "tap" in formats and re.search(r"^(TAP version \d+|1\.\.\d+)$", output, re.MULTILINE):
        _read_tap(output.split("\n"), found)
    if "cargo" in formats and re.search(r"^running \d+ tests?$", output, re.MULTILINE):
        _read_cargo(output, found)
    if "go" in formats and re.search(r"^(=== RUN |\? .*\[no test files\]$)", output, re.MULTILINE):
        _read_go(output.split("\n"), found)


def _read_tap(lines: list[str], found: Reported) -> None:
    found.recognised = True
    suites: dict[int, str] = {}  # by indentation
    comments: list[str] = []
    for number, line in enumerate(lines):
        if line.lstrip().startswith("# Subtest: "):
            suites[line.index("#")] = line.partition(": ")[2]
        elif line.startswith("# "):  # where Node puts what a file printed, such as why it could not be loaded
            comments.append(line[2:])
        elif result := TAP_RESULT.fullmatch(line):
            _add_tap_result(result, _tap_details(lines, number, indent=result[1]), suites, comments, found)
            comments.clear()


def _tap_details(lines: list[str], number: int, indent: str) -> str:
    """The block of YAML under the result on that line."""
    end = number + 1
    while end < len(lines) and lines[end].startswith(f"{indent}  ") and lines[end - 1] != f"{indent}  ...":
        end += 1
    return textwrap.dedent("\n".join(lines[number + 1 : end])).removeprefix("---").removesuffix("...")


def _add_tap_result(
    result: re.Match[str], details: str, suites: dict[int, str], comments: list[str], found: Reported
) -> None:
    line, (indent, failed, title, skipped) = result[0], result.groups()
    if "subtestsFailed" in details or (not failed and "type: 'suite'" in details):  # its tests have their own lines
        return
    outer = [suites[depth] for depth in sorted(suites) if depth < len(indent)]
    name = re.sub(r"\\([#\\])", r"\1", " > ".join([*outer, title or line.split("ok ")[1]]))
    is_whole_file = "exitCode:" in details
    text = "\n".join(comments[-30:]) if is_whole_file and comments else TAP_NOISE.sub("", details)
    outcome: TestOutcome = "failed" if failed else "passed"
    found.add_another(name, "skipped" if skipped else outcome, text.strip() or line)


def _read_cargo(output: str, found: Reported) -> None:
    found.recognised = True
    texts = dict(CARGO_PRINTED.findall(output))
    for name, word in CARGO_RESULT.findall(CARGO_PRINTED.sub("", output)):
        if word:
            found.add_another(name, WORDS.get(word, "skipped"), texts.get(name, ""))
        else:
            found.unfinished[name] = None


def _read_go(lines: list[str], found: Reported) -> None:
    found.recognised = True
    printed: dict[str, list[str]] = {}
    running = ""
    for line in lines:
        if event := GO_LINE.fullmatch(line):
            kind, running = event.groups()
            if kind == "=== RUN":
                found.unfinished[running] = None
            elif kind.startswith("---"):
                found.add_another(running, WORDS.get(kind, "skipped"), "\n".join(printed.pop(running, [line])))
        elif broken := re.fullmatch(r"FAIL\s+(\S+) \[(build|setup) failed\]", line):
            found.add(broken[1], "failed", "\n".join(text for text in lines if re.match(r"\S+\.go:\d+", text)) or line)
        else:
            printed.setdefault(running, []).append(line)
