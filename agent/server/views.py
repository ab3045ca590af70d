"""A stored run as clients see it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.engine import scheduler
from agent.engine.state import RunState
from agent.orchestrator.instance import MOST_NAMED, WorkflowInstance, results_of
from agent.server.driving import ENDED
from agent.server.run_policy import OPERATOR, is_the_services


@dataclass(frozen=True)
class View:
    state: RunState
    driven: bool
    seq: int
    held: str | None = None  # what it waits for, if it is interrupted and this server will not have it driven
    only_in_store: frozenset[str] = frozenset()  # the outputs that a worker wrote

    @property
    def status(self) -> str:
        """A run that the service has queued, or is about to take up again, is running as far as a client cares."""
        status = scheduler.run_status(self.state, self.driven)
        is_queued = status == "interrupted" and self.state.stopped is None and is_the_services(self.state)
        return "running" if is_queued and not self.held else status

    @property
    def is_over(self) -> bool:
        """Whether its last event has been written, unless someone resumes it."""
        return self.state.stopped in ENDED or (self.state.cancelled and not self.driven)

    @property
    def files(self) -> dict[str, str]:
        """Those inside the run's folder."""
        files = self.state.files.items()
        return {name: digest for name, digest in files if not (Path(name).is_absolute() or ".." in Path(name).parts)}

    @property
    def results(self) -> list[str]:
        """The files that the work wrote, without Journeyman's own logs and earlier versions."""
        inside = self.files
        return [name for name in results_of(self.state) if name in inside]

    def as_run(self) -> dict[str, Any]:
        instance, created = WorkflowInstance(self.state, driven=self.driven), self.state.created
        return instance.to_json() | {
            "status": self.status,
            "name": created.name,
            "kind": created.kind,
            "task": created.task,
            "created": created.ts,
            "project": created.details.get("project"),
            "files": self.results,
            "questions": self._questions(),
            "notices": [*self._notices(instance), *self._refusals(), *filter(None, [self.held])],
            "waits_for": self.held,
            "seq": self.seq,
        }

    def as_graph_run(self) -> dict[str, Any]:
        instance, created = WorkflowInstance(self.state), self.state.created
        errors = [*self._refusals(), *(step.error for step in instance.steps.values() if step.error)]
        return {
            "run_id": created.run_id,
            "graph_id": created.details.get("graph_id", created.name),
            "state": instance.state,
            "logs": instance.logs,
            "finished": self.status in ENDED,
            "status": self.status,
            "questions": self._questions(),
            "waits_for": self.held,
            "error": errors[0] if errors and self.status == "failed" else None,
        }

    def _notices(self, instance: WorkflowInstance) -> list[str]:
        """The instance looks only at this disk, and so takes a file that is in the store for gone."""
        if not self.only_in_store:
            return instance.notices
        misleading = instance.gone
        notices = [notice for notice in instance.notices if notice not in misleading]
        if lost := [path for path in instance.outputs if not (path in self.only_in_store or os.path.lexists(path))]:
            more = ", and more" if len(lost) > MOST_NAMED else ""
            notices.append(f"Written by this run, and now gone: {', '.join(lost[:MOST_NAMED])}{more}.")
        return notices

    def _questions(self) -> list[dict[str, Any]]:
        keys = ("id", "kind", "step", "text", "choices", "data")
        return [{key: getattr(question, key) for key in keys} for question in self.state.open_questions.values()]

    def _refusals(self) -> list[str]:
        answers = (question.answer for question in self.state.questions.values())
        return list({answer.text: None for answer in answers if answer and answer.by == OPERATOR and answer.text})
