"""Writes down each test as it starts and ends, and interrupts one that will not end."""

from __future__ import annotations

import contextlib
import json
import os
import signal
from os import fstat, write  # bound now, as a test may replace them

TICK_SECONDS = 0.25
MOST_PRINTED = 16 * 2**20
MOST_INTERRUPTED = 2  # tests; the rest of a run is then given up, since each would probably take as long
TEXT_CHARACTERS = 20_000


class NeverEnds(BaseException):
    """Not an Exception, so that the loop in question does not catch it."""


def from_root(path: str) -> str:
    """The path from the project's root."""
    return os.path.relpath(path, os.environ.get("JOURNEYMAN_COPY", "."))


def _shortened(text: str) -> str:
    if len(text) <= TEXT_CHARACTERS:
        return text
    return f"{text[: TEXT_CHARACTERS // 2]}\n...\n{text[-TEXT_CHARACTERS // 2 :]}"


class Report:
    """Takes its file out of the environment, so that tests which run tests of their own add nothing to it."""

    def __init__(self) -> None:
        self.path = os.environ.pop("JOURNEYMAN_REPORT", None)
        self.file = os.open(self.path or os.devnull, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.seconds = self.limit = float(os.environ.get("JOURNEYMAN_TEST_SECONDS", "inf"))
        self.ticks = self.printed = 0
        self.running = ""
        self.interrupted: set[str] = set()
        self.only: set[str] | None = None  # the files that the run is narrowed to
        if listed := os.environ.get("JOURNEYMAN_ONLY"):
            with open(listed, encoding="utf-8") as file:
                self.only = set(json.load(file))
        self.note("", "begun")

    def record(self, fields: dict[str, object]) -> None:
        write(self.file, json.dumps(fields).encode() + b"\n")

    def note(self, test: str, state: str, text: str = "") -> None:
        """Something that is happening now, so that what the sandbox has just refused can be put down to the test."""
        self.record({"id": test, "state": state, "text": _shortened(text)})

    def result(self, test: str, outcome: str, text: str = "") -> None:
        """A result that may be heard of late, or among those of other tests."""
        self.record({"test": test, "outcome": outcome, "text": _shortened(text)})

    def wants(self, test: str) -> bool:
        return self.only is None or test.partition("::")[0] in self.only

    def close(self, whole: bool) -> None:
        self.note("", "ended" if whole else "stopped")
        os.close(self.file)
        if self.path:
            os.environ["JOURNEYMAN_REPORT"] = self.path

    @property
    def gives_up(self) -> bool:
        return len(self.interrupted) >= MOST_INTERRUPTED

    def watch(self, test: str, patience: float = 1) -> None:
        self.running, self.ticks, self.limit = test, 0, self.seconds * patience
        with contextlib.suppress(ValueError):  # not the main thread: the limit on the whole run still holds
            signal.signal(signal.SIGALRM, self._tick)
            signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS, TICK_SECONDS)

    def rest(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _tick(self, *_: object) -> None:
        __tracebackhide__ = True
        self.ticks += 1
        printed = fstat(1).st_size + fstat(2).st_size  # pytest collects a test's output in files
        if printed > MOST_PRINTED and printed > self.printed:
            cause = f"printed over {MOST_PRINTED >> 20} MiB"
        elif self.ticks * TICK_SECONDS >= self.limit:
            cause = f"was still running after {self.limit:.3g} seconds"
        else:
            return
        self.ticks, self.printed = 0, printed
        self.interrupted.add(self.running)
        raise NeverEnds(f"{self.running} {cause}, and was stopped here. Look for an endless loop or wait.")
