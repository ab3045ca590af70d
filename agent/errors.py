"""Errors that a person can act on. Anything else is a bug and keeps its traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class JourneymanError(Exception):
    """The message names the cause and the fix, and is shown without a traceback."""


class InputError(JourneymanError, ValueError):
    """A file, option or definition that cannot be used as given."""


class StoreError(JourneymanError):
    """The store cannot be read or written. What it already holds is untouched."""


class RunBusyError(StoreError):
    """Another process drives this run."""


class RunNotFoundError(InputError):
    """The store has no run of that id."""


class RunExistsError(InputError):
    """A run with that id is stored already."""

    def __init__(self, run_id: str) -> None:
        super().__init__(f"Run {run_id} exists already. Give another id.")


class UnavailableError(JourneymanError):
    """Something outside the task is missing (a key, quota, the network), so another plan would not help."""


class OutcomeUnknownError(JourneymanError):
    """Raised by a tool that cannot tell whether its action happened, such as a POST that got no reply."""


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(f'{feature} needs the "{extra}" extra. In the checkout, run: pip install ".[{extra}]"')


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the right one, with a leading space."""
    names = sorted(valid)
    if close := get_close_matches(name[:200], names, n=1, cutoff=0.5):  # comparing long texts is quadratic
        return f" Did you mean '{close[0]}'?"
    if not names:
        return ""
    return f" Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
