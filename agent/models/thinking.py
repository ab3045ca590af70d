"""Whether a model that the user runs should think before it answers."""

import os

from agent.errors import InputError

VARIABLE = "JOURNEYMAN_THINKING"


def wants_thinking() -> bool:
    """Off unless asked for: thinking is slow, and uses up the tokens that were meant for the answer."""
    value = os.environ.get(VARIABLE, "").strip().lower() or "off"
    if value not in ("on", "off"):
        raise InputError(f"{VARIABLE} is {value!r}. Use on or off.")
    return value == "on"
