"""The child's side of `confined`: it does one job after another, until its input closes."""

import marshal
import resource
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # With no handler, the timer's signal ends the process even in the middle of one long operation in C.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            marshal.dump(_do(*marshal.load(sys.stdin.buffer)), answers)
            answers.flush()


def _do(module: str, name: str, arguments: bytes, seconds: float, megabytes: int) -> tuple[str, Any]:
    usual, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    allowed = megabytes * 2**20 if ceiling == resource.RLIM_INFINITY else min(megabytes * 2**20, ceiling)
    try:
        function = getattr(import_module(module), name)
        with suppress(ValueError):  # macOS refuses this limit
            resource.setrlimit(resource.RLIMIT_DATA, (allowed, ceiling))
        signal.setitimer(signal.ITIMER_PROF, seconds)
        return "returned", function(*marshal.loads(arguments))
    except MemoryError:
        return "memory", None
    except Exception as error:
        return "raised", repr(error)[:500]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, (usual, ceiling))


if __name__ == "__main__":
    main()
