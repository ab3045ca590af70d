"""`agent_state.json` and `decision_trace.json`: views of the latest run for people to read. Nothing reads them back."""

import asyncio
import json
import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent.engine import events as ev
from agent.engine import scheduler
from agent.engine.secrets import Redactor
from agent.engine.state import RunState
from agent.engine.step_state import DONE
from agent.run.details import RunKind
from agent.run.steps import StepSpec

VERSION = 1
STATE, TRACE = "agent_state.json", "decision_trace.json"
SHORTEST_PAUSE = 0.5  # seconds between two writes
PAUSE_PER_SECOND = 20  # and for each second that a write took, so that a long run's views stay a small share of it

log = logging.getLogger(__name__)


class SessionViews:
    """An observer that rewrites both files soon after each change, and at once when the run stops."""

    def __init__(
        self, storage: Path, session_id: str, decisions: Callable[[Sequence[ev.Event]], list[dict[str, Any]]]
    ) -> None:
        self._storage, self._session_id, self._decisions = storage, session_id, decisions
        self._events: list[ev.Event] = []
        self._timer: asyncio.TimerHandle | None = None
        self._pause = SHORTEST_PAUSE

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        if state.created.kind == RunKind.TURN:
            return
        is_history = isinstance(events[0], ev.RunCreated)
        if is_history:
            self._events = []
        self._events += events
        if is_history or any(isinstance(event, ev.DriverStopped) for event in events):
            self._write(state)
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(self._pause, self._write, state)

    def on_text(self, step: str, delta: str | None) -> None:
        """Streamed text is no part of the views."""

    def _write(self, state: RunState) -> None:
        if self._timer:
            self._timer.cancel()
        began, self._timer = time.monotonic(), None
        head = {"version": VERSION, "session_id": self._session_id, "run_id": state.run_id}
        views = {
            STATE: Redactor().data(_progress(state)),
            TRACE: {"decisions": self._decisions(self._events)},
        }
        for name, view in views.items():
            draft = self._storage / f".{name}.{os.getpid()}"
            try:  # replaced whole, but not synced: a view can be lost
                text = json.dumps(head | view, indent=2, ensure_ascii=False)
                draft.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
                draft.replace(self._storage / name)
            except OSError as error:
                log.warning("Cannot write %s: %s", name, error)
        self._pause = max(SHORTEST_PAUSE, (time.monotonic() - began) * PAUSE_PER_SECOND)


def remove_views(storage: Path, run_id: str) -> None:
    """A deleted run leaves no copy of its decisions behind."""
    for path in (storage / STATE, storage / TRACE):
        with suppress(OSError, ValueError, AttributeError):
            if json.loads(path.read_bytes()).get("run_id") == run_id:
                path.unlink()


def _progress(state: RunState) -> dict[str, Any]:
    statuses = scheduler.statuses(state)
    steps = [step for step in state.steps.values() if step.origin != "system" and step.status != "superseded"]
    return {
        "status": scheduler.run_status(state, driven=True),
        "current_task": state.created.task or state.created.name,
        "plan": [_in_brief(step.spec) | {"status": statuses[step.id]} for step in steps],
        "completed_steps": [step.id for step in steps if statuses[step.id] in DONE],
        "pending_steps": [step.id for step in steps if statuses[step.id] in ("pending", "running", "waiting")],
        "failed_steps": [step.id for step in steps if statuses[step.id] in ("failed", "rejected", "blocked")],
        "open_questions": list(state.open_questions),
        "folder": state.created.folder,
        "files": list(state.files),
    }


def _in_brief(spec: StepSpec) -> dict[str, Any]:
    optional = {"description": spec.description, "depends_on": spec.depends_on, "produces": spec.produces}
    return {"id": spec.id, "type": spec.type} | {key: value for key, value in optional.items() if value}
