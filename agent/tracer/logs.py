"""JSON-lines logs in a file, never on the screen. This is imported at start-up, so the engine loads on first use."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.engine.secrets import REDACTED, Redactor
from agent.tracer.text import iso, one_line

if TYPE_CHECKING:
    from agent.engine.events import Event
    from agent.engine.state import RunState
    from agent.tracer.spans import Span

LARGEST_FILE = 5 * 2**20  # one older file of this size is kept beside it
LONGEST_FIELD = 16_000
URL_PASSWORD = r"(://[^\s:/@]*:)[^\s/@]+@"

log = logging.getLogger("agent.run")
_trace: ContextVar[str | None] = ContextVar("trace_id", default=None)


def trace_id(run_id: str) -> str:
    """The run's OpenTelemetry trace id, the same in every process that works on it."""
    from hashlib import sha256

    return sha256(run_id.encode()).hexdigest()[:32]


@contextmanager
def tracing(run_id: str) -> Iterator[None]:
    """Records logged in this block, and in tasks started from it, carry the run's trace id."""
    token = _trace.set(trace_id(run_id))
    try:
        yield
    finally:
        _trace.reset(token)


def configure(path: str | Path) -> None:
    """Log to `path` from now on. The file is created by the first record."""
    root = logging.getLogger()
    for earlier in [handler for handler in root.handlers if isinstance(handler, _File)]:
        root.removeHandler(earlier)
        earlier.close()
    handler = _File(path, maxBytes=LARGEST_FILE, backupCount=1, encoding="utf-8", delay=True)
    handler.setFormatter(_JsonLines())
    # Below a warning, libraries log whole requests.
    handler.addFilter(lambda record: record.levelno >= logging.WARNING or record.name.partition(".")[0] == "agent")
    root.addHandler(handler)
    logging.getLogger("agent").setLevel(logging.INFO)
    logging.captureWarnings(True)


class _File(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        Path(self.baseFilename).parent.mkdir(parents=True, exist_ok=True)
        return super()._open()

    def handleError(self, record: logging.LogRecord) -> None:
        """The default prints a traceback over the screen. A full disk costs log lines and nothing else."""


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        texts = {"msg": record.getMessage()}
        if record.exc_info:
            texts["exception"] = self.formatException(record.exc_info)
        if record.name != log.name:  # a run's events come redacted
            redact = Redactor()  # made anew, because `.env` may be loaded after the log is set up
            texts = {name: redact(text) for name, text in texts.items()}
        texts = {name: re.sub(URL_PASSWORD, rf"\1{REDACTED}@", text)[:LONGEST_FIELD] for name, text in texts.items()}
        line = {"ts": iso(record.created), "level": record.levelname, "logger": record.name, **texts}
        return json.dumps(line | {"trace_id": _trace.get()} | getattr(record, "run_fields", {}))


class RunLog:
    """An observer that logs a run's main events: names, times, tokens and errors, but no prompts or results."""

    def __init__(self) -> None:
        from agent.tracer.follow import Follower

        self._follower = Follower()

    def on_events(self, events: Sequence["Event"], state: "RunState") -> None:
        if not log.isEnabledFor(logging.INFO):  # a program that has not asked for logs gets none
            return
        run = {"trace_id": trace_id(state.run_id), "run_id": state.run_id}
        for event, ended in self._follower.news(state.run_id, events):
            for level, message, fields in (*map(_about_span, ended), *_about_event(event)):
                log.log(level, "%s", message, extra={"run_fields": run | fields})

    def on_text(self, step: str, delta: str | None) -> None:
        """Streamed text is not logged."""


def _about_span(span: "Span") -> tuple[int, str, dict[str, Any]]:
    subject = "Run" if span.kind == "run" else f"{span.kind.capitalize()} '{span.name}'"
    message = f"{subject} {span.status}"
    if span.error:
        message += f": {one_line(span.error, 1000)}"
    fields: dict[str, Any] = {"step": span.step} if span.step else {}
    return _level(span), message, fields | {"duration": span.duration} | span.usage


def _level(span: "Span") -> int:
    if span.status != "failed":
        return logging.INFO
    return logging.ERROR if span.kind == "step" else logging.WARNING


def _about_event(event: "Event") -> Iterator[tuple[int, str, dict[str, Any]]]:
    from agent.engine import events as ev

    match event:
        case ev.DriverStarted():
            yield logging.INFO, "Run started" if event.epoch == 1 else "Run resumed", {"model": event.model}
        case ev.StepStarted():
            yield logging.INFO, f"Step '{event.step}' started", {"step": event.step}
        case ev.StepRetried() | ev.DecisionMade(kind="retry"):
            yield logging.WARNING, f"Retry in '{event.step}': {one_line(event.why, 1000)}", {"step": event.step}
        case ev.DecisionMade():
            yield logging.INFO, f"Decision in '{event.step}': {event.kind}", {"step": event.step}
        case ev.QuestionAsked():
            yield logging.INFO, f"Question '{event.id}' asked ({event.kind})", {"step": event.step}
        case ev.QuestionAnswered():
            yield logging.INFO, f"Question '{event.id}' answered by {event.by}: {event.choice}", {}
