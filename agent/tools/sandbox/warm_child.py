"""The inside of a warm process: hands each line of standard input to a script's `answer`, and prints what it gives.

Landlock can confine one thread, with any that it starts, further than its process. So each request has a new thread
that can read only that request's files. Like the supervisor, this imports only the standard library and its neighbours.
"""

import json
import os
import resource
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

PEAK_UNIT = 1 if sys.platform == "darwin" else 1024  # of ru_maxrss, in bytes


def main(script: str, memory_bytes: str, *always_readable: str) -> None:
    """With nothing in `always_readable`, it is not confined."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for an answer
    program = sys.modules["program"] = ModuleType("program")
    SourceFileLoader("program", script).exec_module(program)
    for line in sys.stdin.buffer:
        answers.write(b"\n")
        answers.flush()
        answers.write(json.dumps(answer_in_thread(program.answer, line, always_readable)).encode() + b"\n")
        answers.flush()
        # Memory that an allocator keeps after a large request would count against the next one.
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * PEAK_UNIT > int(memory_bytes) // 3:
            return


def answer_in_thread(answer: Callable[[Any], Any], line: bytes, always_readable: Sequence[str]) -> Any:
    readable, request = json.loads(line)
    given = []

    def work() -> None:
        if always_readable and sys.platform == "linux":
            from . import landlock

            landlock.restrict([*always_readable, *readable, "/proc/self"], [os.getcwd(), os.devnull])
        given.append(answer(request))

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    if not given:  # the thread has printed why
        sys.exit(1)
    return given[0]
