"""Times and lengths of time, as a workflow or a program gives them."""

import time
from datetime import UTC, datetime

from agent.errors import InputError

LONGEST_WAIT = 100 * 365 * 86_400  # seconds


def checked_seconds(seconds: object, what: str) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 <= seconds <= LONGEST_WAIT:
        raise InputError(f"{what} must be a number of seconds from 0 to 100 years, and it is {seconds!r:.60}.")
    return float(seconds)


def moment_of(text: object) -> float:
    """Seconds since 1970. A time with no zone is this machine's."""
    try:
        moment = datetime.fromisoformat(str(text).strip()).timestamp()
    except (ValueError, OverflowError, OSError):
        raise InputError(f"'until' must be an ISO time such as 2027-03-01T09:00Z, and it is {text!r:.60}.") from None
    if moment > time.time() + LONGEST_WAIT:
        raise InputError(f"'until' must be within 100 years, and it is {text!r:.60}.")
    return moment


def in_words(moment: float) -> str:
    """In this machine's zone, which it names."""
    return datetime.fromtimestamp(moment, UTC).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
