"""Standard output and error that may be full or closed. Writing never raises, so no work stops half done."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO


class _Guarded:
    """Keeps the first failure, and drops what is written after it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.failure = self.failure or error
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # or Python would try the rest again at its exit
            os.dup2(nowhere.fileno(), self._stream.fileno())


def with_guarded_streams(program: Callable[[], int]) -> int:
    """The program's exit status, or 1 if it succeeded and some of its output was lost."""
    _fill_closed_descriptors()
    before = sys.stdout, sys.stderr
    out, err = _Guarded(sys.stdout), _Guarded(sys.stderr)
    sys.stdout, sys.stderr = out, err
    try:
        status = program()
    except SystemExit as leaving:  # how argparse ends after --help
        out.flush()
        if leaving.code or not out.failure:
            raise
        status = 0
    finally:
        sys.stdout, sys.stderr = before
        out.flush()
        if out.failure and not isinstance(out.failure, BrokenPipeError):  # a reader such as `head` has seen enough
            cause = out.failure.strerror or out.failure
            err.write(f"Error: Cannot write to standard output: {cause}. Send it elsewhere. Any work done is kept.\n")
        err.flush()
    return status or int(bool(out.failure or err.failure))


def _fill_closed_descriptors() -> None:
    """A closed one's number would go to the next file that is opened, such as a journal, and output would follow."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            # Opened for reading only, it fails every write as a closed descriptor does.
            stand_in = os.open(os.devnull, os.O_RDONLY)
            os.set_inheritable(stand_in, True)
            setattr(sys, name, os.fdopen(stand_in, "w" if number else "r", errors="backslashreplace", closefd=False))
