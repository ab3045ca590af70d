"""The terminal between prompts, and the user's editor."""

import asyncio
import os
import shlex
import shutil
import tempfile
import termios
from contextlib import suppress
from pathlib import Path

from agent.documents.options import ReadingOptions
from agent.documents.text import read_text
from agent.engine.secrets import Redactor
from agent.errors import InputError

LOCAL_MODES = 3  # the index in what `tcgetattr` returns
BY_LINE = termios.ECHO | termios.ICANON


def is_in_front() -> bool:
    """A job in the background is stopped if it touches the terminal."""
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return False


def take_each_key(on: bool) -> None:
    """During a run, keys come one by one and are not printed, which would spoil the live view. Ctrl-C still signals."""
    with suppress(termios.error):
        if is_in_front():
            modes = termios.tcgetattr(0)
            modes[LOCAL_MODES] = modes[LOCAL_MODES] & ~BY_LINE if on else modes[LOCAL_MODES] | BY_LINE
            termios.tcsetattr(0, termios.TCSANOW, modes)


def discard_typed_ahead() -> None:
    """What was typed before a question appeared is no answer to it."""
    from prompt_toolkit.application import get_app_session
    from prompt_toolkit.input.typeahead import clear_typeahead

    with suppress(termios.error):
        termios.tcflush(0, termios.TCIFLUSH)
    clear_typeahead(get_app_session().input)


async def edit_text(text: str, name: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
        await edit_file(path)
        return read_text(path, ReadingOptions())


async def edit_file(path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("nano" if shutil.which("nano") else "vi")
    hidden = Redactor().secrets
    try:
        process = await asyncio.create_subprocess_exec(
            *shlex.split(editor), path, env={name: value for name, value in os.environ.items() if name not in hidden}
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot start the editor '{editor}': {error}. Set EDITOR to one that you have.") from None
    try:
        status = await process.wait()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        raise
    if status:
        raise InputError(f"The editor ended with status {status}, so nothing was sent.")
