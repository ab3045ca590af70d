"""A run's id: one that was drawn at random, or a name that a program gave."""

import re

from agent.errors import InputError

DRAWN = re.compile(r"[0-9a-f]{12}")
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}")
SHORT = 6


def short_id(run_id: str) -> str:
    """Names often begin alike, so only a drawn id is cut."""
    return run_id[:SHORT] if DRAWN.fullmatch(run_id) else run_id


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not NAME.fullmatch(name) or name == "last":
        raise InputError(
            f"{name!r:.80} cannot name a run. Use text of up to 64 ASCII letters, digits, _ and -, "
            "which does not start with - and is not 'last'."
        )
    return name
