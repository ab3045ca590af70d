"""Reads `cargo test`: its build's messages, which are JSON, and then the text of its test programs.

A test's id is the root file of its target and its path there. That of an example in a comment is its file and its item.
"""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict, deque
from typing import Any

from _journeyman_report import Report, from_root
from _journeyman_wrapper import Reader, json_object

MOST_LINES = 200  # kept of what one test prints
PROGRAM = re.compile(r" +Running (?:.* \((.+)\)|`(.+)`|(\S+))$| +Doc-tests \S+$")
STARTED = re.compile(r"test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. ")
ENDED = re.compile(r"(ok|FAILED|^ignored)(?:(?<=ignored), .*)?$")
PRINTED = re.compile(r"---- (.+) stdout ----$")
EXAMPLE = re.compile(r"(.+?) - (?:(.*) )?\(line (\d+)\)")
OUTCOMES = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class CargoReader(Reader):  # type: ignore[misc]  # mypy knows the probes only by their full names
    """Tests have to run one at a time, as only then is each named before it starts."""

    def __init__(self, report: Report, workspace: str) -> None:
        super().__init__(report)
        self.workspace = workspace
        self.targets: dict[str, str] = {}  # the root file of each test program, by the program's name
        self.errors: defaultdict[str, dict[str, None]] = defaultdict(dict)  # the compiler's, by root file
        self.is_built = False
        self._begin_program("")

    def _begin_program(self, target: str) -> None:
        self.target = target
        self.outcomes: dict[str, str] = {}
        self.printed: defaultdict[str, list[str]] = defaultdict(list)
        self.loose: deque[str] = deque(maxlen=MOST_LINES)  # printed past the test program's capture
        self.current = ""  # the test that is running
        self.quoted = ""  # the failed test whose output is being repeated

    def read(self, line: str) -> str:
        if not self.is_built and "reason" in (message := json_object(line)):
            return self._read_build(message)
        self._read_text(line.rstrip("\n"))
        return line

    def _read_build(self, message: dict[str, Any]) -> str:
        if message["reason"] == "build-finished":
            self.is_built = True
            self.whole &= message["success"]
        elif message["reason"] == "compiler-artifact" and message["executable"]:
            self.targets[os.path.basename(message["executable"])] = from_root(message["target"]["src_path"])
        elif message["reason"] == "compiler-message":
            text = str(message["message"]["rendered"])
            if message["message"]["level"] == "error" and not text.startswith("error: aborting"):
                self.errors[from_root(message["target"]["src_path"])][text] = None
            return text
        return ""

    def _read_text(self, line: str) -> None:
        if self.quoted:
            self._read_quoted(line)
        elif (target := self._target_begun(line)) is not None:
            self._end_program()
            self._begin_program(target)
        elif heading := PRINTED.match(line):
            self.quoted = heading[1]
        else:
            self._read_progress(line)

    def _target_begun(self, line: str) -> str | None:
        """The root file of the program that the line announces, or "" for the examples in comments."""
        program = PROGRAM.match(line)
        if not program:
            return None
        if "Doc-tests" in line.split()[:1]:
            return ""
        words = (program[1] or program[2] or program[3]).split()
        return next((self.targets[name] for name in map(os.path.basename, words) if name in self.targets), None)

    def _read_quoted(self, line: str) -> None:
        heading = PRINTED.match(line)
        if heading and heading[1] in self.outcomes:
            self.quoted = heading[1]
        elif line == "failures:":
            self.quoted = ""
        else:
            self.outcomes[self.quoted] = "failed"
            lines = self.printed[self.quoted]
            lines.append(line)
            if len(lines) > MOST_LINES:
                del lines[MOST_LINES // 2]

    def _read_progress(self, line: str) -> None:
        self.read_unfinished(line)
        if started := STARTED.match(line):
            line = line[started.end() :]
        if self.current and (ended := ENDED.search(line)):
            self.outcomes[self.current] = OUTCOMES[ended[1]]
            self.current = ""
            self.now_running([])
        elif line.strip():
            self.loose.append(line)

    def read_unfinished(self, line: str) -> None:
        if not self.current and not self.quoted and (started := STARTED.match(line)):
            self.current = started[1]
            self.loose.clear()
            self.now_running([self._id(self.current)])

    def _id(self, name: str) -> str:
        example = None if self.target else EXAMPLE.match(name)
        if not example:
            return f"{self.target}::{name}" if self.target else name
        file = from_root(os.path.join(self.workspace, example[1]))
        return f"{file}::{example[2] or 'crate'} (doctest)"

    def _end_program(self) -> None:
        """Results wait until here, as the text of a failure comes after them all."""
        uses: Counter[str] = Counter()
        for name in sorted(self.outcomes, key=_line_number):
            test = self._id(name)
            uses[test] += 1
            numbered = test if uses[test] == 1 else f"{test} ({uses[test]})"
            self.report.result(numbered, self.outcomes[name], "\n".join(self.printed[name]))
        text = "\n".join(self.loose)
        if self.current:
            self.whole = False
            self.report.result(self._id(self.current), "failed", text)
            self.now_running([])
        elif self.target and "failed" not in self.outcomes.values() and "error: test failed" in text:
            self.report.result(self.target, "failed", text)  # a program with a harness of its own

    def finish(self) -> None:
        self._end_program()
        self._begin_program("")
        for target, errors in self.errors.items():
            self.report.result(target, "failed", "".join(errors))
        self.errors.clear()
        self.is_built = False


def _line_number(name: str) -> int:
    example = EXAMPLE.match(name)
    return int(example[3]) if example else 0
