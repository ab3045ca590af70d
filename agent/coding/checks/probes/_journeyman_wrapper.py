"""What the wrappers of `go test` and `cargo test` share: they start the real program, and read what it prints."""

from __future__ import annotations

import codecs
import json
import os
import subprocess
import sys
from typing import Any

from _journeyman_report import NeverEnds, Report

LONGEST_LINE = 2**20


class Reader:
    """Turns a runner's output into results."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.running: list[str] = []
        self.whole = True  # False once a test is known not to have had its turn

    def read(self, line: str) -> str:
        """Returns what the line stands for in the command's output."""
        raise NotImplementedError

    def read_unfinished(self, line: str) -> None:
        """The start of a line whose end has not been printed yet."""

    def finish(self) -> None:
        """Nothing more will be printed."""

    def now_running(self, tests: list[str]) -> None:
        self.running = tests
        self.report.record({"runner": str(os.getpid()), "running": tests})
        if tests:
            self.report.watch(tests[-1])
        else:
            self.report.rest()


def follow(command: list[str], reader: Reader) -> int:
    """Run the command to its end, or until a test has run for too long. Returns its exit status."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert process.stdout
    try:
        _pass_on(process.stdout.fileno(), reader)
    except NeverEnds as error:
        process.kill()
        reader.whole = False
        for test in reader.running:
            reader.report.result(test, "failed", str(error).replace(reader.report.running, test, 1))
    reader.now_running([])
    reader.finish()
    return process.wait()


def _pass_on(pipe: int, reader: Reader) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    unfinished = ""
    while chunk := os.read(pipe, 2**16):
        *lines, unfinished = (unfinished[-LONGEST_LINE:] + decoder.decode(chunk)).split("\n")
        show("".join(reader.read(line + "\n") for line in lines))
        reader.read_unfinished(unfinished)
    if unfinished:
        show(reader.read(unfinished + "\n"))


def show(text: str) -> None:
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def json_object(line: str) -> dict[str, Any]:
    """Empty if the line is none."""
    try:
        value = json.loads(line)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
