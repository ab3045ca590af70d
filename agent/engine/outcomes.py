"""What a step's code and the engine hand each other: requests, results, and the ways in which a step stops."""

import logging
import traceback
from dataclasses import dataclass, field
from typing import Any

from agent.engine import events as ev
from agent.engine.secrets import Redactor
from agent.errors import JourneymanError

LONGEST_TRACEBACK = 16_000  # characters

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # a program that has set up no logging finds the traceback on the step


class StepError(JourneymanError):
    """The step failed, and the message says why."""


class Rejected(BaseException):
    """A person said no, so the step is neither retried nor replanned."""


class Suspended(BaseException):
    """Unwinds a step that waits for an answer, for a time or, given neither, for its children."""

    def __init__(self, question: str | None = None, *, until: float | None = None) -> None:
        self.question, self.until = question, until


@dataclass(frozen=True, slots=True)
class Outcome:
    output: Any = None
    error: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    read: dict[str, str] = field(default_factory=dict)
    changed: dict[str, str | None] = field(default_factory=dict)
    ending: ev.Ending | None = None
    continues_with: dict[str, Any] | None = None
    deltas: dict[str, Any] = field(default_factory=dict)
    traceback: str | None = None


@dataclass(frozen=True, slots=True)
class Changes:
    """What a graph's visit returns in place of a plain output."""

    output: dict[str, Any]
    deltas: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Grant:
    """What an effect was allowed."""

    call: str  # a name for it that is the same on every replay
    answer: ev.QuestionAnswered | None = None
    allowance: float | None = None  # USD


def describe_error(error: BaseException) -> str:
    """One message for the journal. An unexpected error also goes to the log with its traceback."""
    if isinstance(error, JourneymanError):
        return str(error)
    log.error("Unexpected error in a step", exc_info=error)
    return f"{type(error).__name__}: {error}"


def traceback_of(error: BaseException) -> str | None:
    """None for an error whose message says it all. Of a very long one, the end."""
    if isinstance(error, JourneymanError):
        return None
    return Redactor()("".join(traceback.format_exception(error)))[-LONGEST_TRACEBACK:]
