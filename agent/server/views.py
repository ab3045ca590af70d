"""A stored run as clients see it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from agent.engine import scheduler
from agent.engine.state import RunState
from agent.engine.step_state import Question
from agent.orchestrator.instance import question_json, result_json, visits_of
from agent.orchestrator.run_view import results_of, view_of
from agent.run.card import Card
from agent.run.stored import Json, to_json
from agent.run.view import ENDED, RunView
from agent.server.listing import described
from agent.server.run_policy import OPERATOR, is_the_services


@dataclass(frozen=True)
class View:
    state: RunState
    driven: bool
    seq: int
    held: str | None = None  # what it waits for, if it needs a driver and this server will not have it driven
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

    @property
    def refused(self) -> list[Question]:
        """The questions that a server declined at once, since no client may approve them."""
        questions = self.state.questions.values()
        return [one for one in questions if one.answer and (one.answer.by, one.answer.choice) == (OPERATOR, "reject")]

    @cached_property
    def run(self) -> RunView:
        """The run's view, with what only the service knows."""
        run, status = view_of(self.state, driven=self.driven, only_in_store=self.only_in_store), self.status
        held = [self.held] if self.held else []
        return replace(
            run,
            status=status,
            cards=[card.without("always") for card in run.cards],  # lasting permissions are the operator's to give
            # A resume in a terminal would send a run that waits for other settings to that terminal's model.
            may_resume=run.may_resume and status != "running" and not self.held,
            files=self.results,
            notices=[*run.notices, *self._refusals(), *held],
        )

    def as_run(self) -> Json:
        run = self.run
        return result_json(run, self.state) | {
            "name": run.name,
            "kind": run.kind,
            "task": run.task,
            "created": run.created,
            "project": run.project,
            "workspace": self.state.details.workspace,
            **described(self.state),
            "files": run.files,
            "questions": self._questions(),
            "waits_for": self.held,
            "is_sleeping": scheduler.is_sleeping(self.state),
            "seq": self.seq,
            "answer_format": run.answer_format,
            "review": run.review,
            "may_resume": run.may_resume,
            "may_undo": run.may_undo,
            "seconds": run.seconds,
        }

    def as_graph_run(self) -> Json:
        run = self.run
        errors = [*self._refusals(), *run.errors.values()]
        return {
            "run_id": run.run_id,
            "graph_id": self.state.details.graph_id or run.name,
            "state": self.state.graph_state,
            "logs": visits_of(self.state),
            "finished": run.has_ended,
            "status": run.status,
            "questions": self._questions(),
            "waits_for": self.held,
            "wakes_at": run.wakes_at,
            "error": errors[0] if errors and run.status == "failed" else None,
        }

    def _questions(self) -> list[Json]:
        listed = []
        for card in self.run.cards:
            question = self.state.questions[card.id]
            listed.append(question_json(question) | {"data": question.data, "card": _card_json(card)})
        return listed

    def _refusals(self) -> list[str]:
        answers = (question.answer for question in self.refused)
        return list({answer.text: None for answer in answers if answer and answer.text})


def _card_json(card: Card) -> Json:
    """Without what the question around it has."""
    return {
        "title": card.title,
        "asked_by": card.asked_by,
        "body": to_json(card.body),
        "choices": to_json(card.choices),
        "deadline": card.deadline,
    }
