"""Turns a failure of the file system into a message for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent.errors import InputError


@contextmanager
def reported_as(message: str, folder: Path) -> Iterator[None]:
    """`message` is filled with the `cause`, and with the `path` that failed or, if none is known, the folder."""
    try:
        yield
    except OSError as error:
        raise InputError(message.format(path=error.filename or folder, cause=error.strerror)) from error
