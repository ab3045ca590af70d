"""A run as a program gets it back, and as `--json` prints it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.engine import scheduler
from agent.engine.moments import in_words
from agent.engine.state import RunState
from agent.engine.step_state import Question
from agent.run.details import RunKind
from agent.run.steps import Visit
from agent.run.stored import Json

if TYPE_CHECKING:
    from agent.run.view import RunView, StepResult


class WorkflowInstance:
    def __init__(self, state: RunState, *, driven: bool = False, notices: Sequence[str] = ()) -> None:
        self._state, self._driven, self._notices = state, driven, list(notices)
        self.instance_id = state.run_id
        self.workflow_name = state.created.name
        self.status = scheduler.run_status(state, driven)
        self.folder = Path(state.created.folder)
        self.questions: list[Question] = list(state.open_questions.values())
        self.state: dict[str, Any] = state.graph_state  # of a graph
        self.wakes_at = state.wakes_at  # when its next sleep ends or its next deadline passes, in seconds since 1970
        self.usage = state.usage
        self.seconds = state.worked

    @cached_property
    def view(self) -> "RunView":
        # It loads the figure check and the table readers, which a run of plain tools does without.
        from agent.orchestrator.run_view import view_of

        return view_of(self._state, driven=self._driven, notices=self._notices)

    @property
    def steps(self) -> dict[str, "StepResult"]:
        """The work's steps. Planning, review and learning show only while they wait or when they fail."""
        return self.view.steps

    @property
    def answer(self) -> str:
        """The last model step's text or, with none, the last step's output."""
        return self.view.answer

    @property
    def error(self) -> str | None:
        """Why its first step that failed or was rejected did."""
        return next((f"{name}: {error}" for name, error in self.view.errors.items()), None)

    @property
    def data(self) -> Any:
        """The validated value of a run with a schema, or None."""
        return self.view.data.value if self.view.data else None

    @property
    def doubt(self) -> str | None:
        """A reason not to rely on `data`, or why there is none."""
        return self.view.data.doubt if self.view.data else None

    @property
    def outputs(self) -> list[str]:
        """Of a coding run: the files in its working copy or, once they are applied, in the project."""
        return list(self.view.outputs)

    @property
    def figures(self) -> list[Json]:
        return [asdict(figure) for figure in self.view.figures]

    @property
    def learnt(self) -> list[str]:
        return list(self.view.learnt)

    @property
    def notices(self) -> list[str]:
        return self.view.notices

    @property
    def gone(self) -> list[str]:
        """A notice about the listed files that are not there, if there are any."""
        from agent.orchestrator.run_view import gone_notices

        return gone_notices(self.view.outputs)

    @property
    def logs(self) -> list[Json]:
        """A graph's visits, in order."""
        return visits_of(self._state)

    def to_json(self) -> Json:
        return result_json(self.view, self._state)

    def summary(self) -> str:
        view = self.view
        statuses = Counter(step.status for step in view.steps.values())
        lines = [f"{view.name} (run {view.run_id}): {view.status}", f"Steps: {_counted(statuses) or 'none'}"]
        lines += [f"  {name}: {error}" for name, error in view.errors.items()]
        lines += [f"Waiting for '{card.id}': {card.text}" for card in view.cards]
        if view.wakes_at is not None:
            lines.append(f"Wakes at {in_words(view.wakes_at)}")
        lines += [f"File: {path}" for path in view.outputs]
        if self.doubt:
            lines.append(f"Doubt: {self.doubt}")
        if view.figures:
            lines.append(f"Figures: {view.tally}")
        return "\n".join([*lines, _spent(view), *view.notices])


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{number} {status}" for status, number in counts.items())


def _spent(view: "RunView") -> str:
    time, cost = f"Time: {view.seconds:.1f} s", view.cost
    if not cost.model_calls:
        return time
    dollars = "unknown" if cost.cost_usd is None else f"${cost.cost_usd:.4f}"
    return f"{time}. Tokens: {cost.input_tokens:,} in, {cost.output_tokens:,} out. Cost: {dollars}"


def visits_of(state: RunState) -> list[Json]:
    return [
        {"timestamp": step.started, "node": step.spec.node, "status": step.status}
        for step in state.steps.values()
        if isinstance(step.spec, Visit) and step.started
    ]


def step_json(step: "StepResult") -> Json:
    return {key: value for key, value in asdict(step).items() if key != "traceback" or value}


def question_json(question: Question) -> Json:
    return {key: getattr(question, key) for key in ("id", "kind", "step", "text", "choices")}


def result_json(view: "RunView", state: RunState) -> Json:
    """A released format, which the service's replies add to."""
    result: Json = {
        "run_id": view.run_id,
        "status": view.status,
        "answer": view.answer,
        "steps": {name: step_json(step) for name, step in view.steps.items()},
        "outputs": view.outputs,
        "questions": [question_json(question) for question in state.open_questions.values()],
        "wakes_at": view.wakes_at,
        "figures": [asdict(figure) for figure in view.figures],
        "alterations": [asdict(alteration) for alteration in view.alterations],
        "usage": asdict(view.cost),
        "notices": view.notices,
    }
    if view.data:
        result |= {"data": view.data.value, "doubt": view.data.doubt}
    if view.kind == RunKind.CODE:
        result |= {"commit": view.commit, "places": [asdict(place) for place in view.places]}
    if view.kind == RunKind.GRAPH:
        result["state"] = state.graph_state
    return result
