"""The process in which files are parsed. Each line of standard input is a job, and gets one line in reply."""

import importlib
import json
import os
import queue
import resource
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from agent.errors import InputError

LARGEST_REPLY = 32 * 2**20
# The parent watches the memory in use. The limit here holds if the parent is stopped, but it counts what is merely
# reserved, which for DuckDB is most of a megabyte for each column.
RESERVED = 4 * 2**30


class ReaderJob(TypedDict):
    module: str
    function: str
    arguments: Sequence[Any]
    seconds: int
    memory: int


class ReaderReply(TypedDict, total=False):
    """It has one of these."""

    value: Any
    refused: str  # an InputError's message
    failed: str  # an OSError's
    crashed: str
    exceeded: Literal["time", "memory", "output"]


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a parser prints is not a reply
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs,), daemon=True).start()
    while True:
        replies.write(_reply(json.loads(jobs.get())) + b"\n")
        replies.flush()


def _listen(jobs: "queue.SimpleQueue[bytes]") -> None:
    """Standard input ends when the parent does, however it ends. This process then stops, even within a job."""
    for line in sys.stdin.buffer:
        jobs.put(line)
    os._exit(0)


def _reply(job: ReaderJob) -> bytes:
    _set_limit(resource.RLIMIT_CPU, int(time.process_time()) + 1 + job["seconds"])
    if sys.platform == "linux":
        _set_limit(resource.RLIMIT_DATA, job["memory"] + RESERVED)
    try:
        line = json.dumps(_outcome(job), ensure_ascii=False).encode(errors="surrogatepass")
    except MemoryError:
        return b'{"exceeded": "memory"}'
    return line if len(line) <= LARGEST_REPLY else b'{"exceeded": "output"}'


def _outcome(job: ReaderJob) -> ReaderReply:
    function = getattr(importlib.import_module(job["module"]), job["function"])
    try:
        return {"value": function(*job["arguments"])}
    except BaseException as error:  # a parser written in Rust panics with an error that is no Exception
        if _is_out_of_memory(error):
            return {"exceeded": "memory"}
        if isinstance(error, InputError):
            return {"refused": str(error)}
        if isinstance(error, OSError):
            return {"failed": error.strerror or str(error)}
        return {"crashed": f"{type(error).__name__}: {error}"[:300]}


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Readers and their libraries wrap errors, so the cause may lie several deep."""
    while error and not isinstance(error, MemoryError):
        error = error.__cause__ or error.__context__
    return error is not None


def _set_limit(kind: int, value: int) -> None:
    """Only the soft limit, which the next job can raise. Below the hard one, so that the signal tells the cause."""
    hard = resource.getrlimit(kind)[1]
    resource.setrlimit(kind, (value if hard == resource.RLIM_INFINITY else min(value, hard - 1), hard))
