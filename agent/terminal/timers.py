"""A command as a line for cron, or as systemd's units, each with its own rules of quoting."""

import re
import shlex
from collections.abc import Sequence

from agent.errors import InputError

HOUR = 9  # of the daily start: a laptop is then likely to be on
LONGEST_CRON_COMMAND = 990  # bytes. Debian's cron refuses 1,000.

SERVICE = """\
[Unit]
Description={description}

[Service]
Type=oneshot
WorkingDirectory={folder}
ExecStart={command}
# The run waits for its review.
SuccessExitStatus=3
"""
TIMER = """\
[Unit]
Description={description}

[Timer]
OnCalendar={calendar}
Persistent=true

[Install]
WantedBy=timers.target
"""


def cron_line(folder: str, words: Sequence[str], *, hourly: bool) -> str:
    _require_one_line([folder, *words])
    command = f"cd {shlex.quote(folder)} && {shlex.join(words)}"
    # Some crons halve two backslashes and some do not, so none may stand before another, or before a percent sign.
    command = command.replace("\\", "\\''").replace("%", "\\%")
    if len(command.encode(errors="replace")) > LONGEST_CRON_COMMAND:
        raise InputError("The command is too long for cron. Put the context in the workflow's file, or use --systemd.")
    return f"0 {'*' if hourly else HOUR} * * * {command}"


def systemd_units(name: str, about: str, folder: str, words: Sequence[str], *, hourly: bool) -> dict[str, str]:
    """The text of each, by its file's name."""
    _require_one_line([folder, *words])
    if re.search(r"""["'\\$]""", words[0]):  # systemd takes these in an argument, but not in a program's path
        words = ["/usr/bin/env", *words]
    if folder.endswith((" ", "\\")):  # it would be trimmed, or join the next line
        folder += "/"
    description, command = about.replace("%", "%%"), " ".join(map(_for_systemd, words))
    calendar = "hourly" if hourly else f"*-*-* {HOUR:02}:00"
    return {
        f"{name}.service": SERVICE.format(description=description, folder=folder.replace("%", "%%"), command=command),
        f"{name}.timer": TIMER.format(description=description, calendar=calendar),
    }


def _for_systemd(word: str) -> str:
    if re.fullmatch(r"[\w@+=:,./-]+", word, re.ASCII):
        return word
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("$", "$$")
    return f'"{escaped}"'


def _require_one_line(words: Sequence[str]) -> None:
    for word in words:
        if not word.replace("\xa0", " ").replace("\u202f", " ").isprintable():
            raise InputError(
                f"A schedule cannot hold a line break or a control character, as in {word[:80]!r}. Rename or reword it."
            )
