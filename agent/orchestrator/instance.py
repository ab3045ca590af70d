"""A run as programs and people see it."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from agent.engine import events as ev
from agent.engine import scheduler
from agent.engine.expressions import as_text
from agent.engine.graph import whole_outputs
from agent.engine.state import Question, RunState, StepState

MOST_NAMED = 10
BY_PRODUCTS = ("long result", "before")  # the values whose files are Journeyman's own: logs, and earlier versions


@dataclass(frozen=True)
class StepResult:
    status: str
    output: Any = None
    error: str | None = None
    reused: bool = False


def results_of(state: RunState) -> list[str]:
    """The names of the files that the work wrote."""
    writers = ((name, state.writes[name].by) for name in state.files)
    return [name for name, by in writers if not (isinstance(by, ev.ValueRecorded) and by.name in BY_PRODUCTS)]


class WorkflowInstance:
    def __init__(self, state: RunState, *, driven: bool = False, notices: Sequence[str] = ()) -> None:
        self._state = state
        self.instance_id = state.run_id
        self.workflow_name = state.created.name
        self.status = scheduler.run_status(state, driven)
        self.folder = Path(state.created.folder)
        self.questions: list[Question] = list(state.open_questions.values())
        self.state: dict[str, Any] = state.graph_state  # of a graph
        self.usage = state.usage
        self.seconds = state.worked
        self._notices = [*notices, *state.created.details.get("notices", ()), *state.notices]

    @cached_property
    def notices(self) -> list[str]:
        return list(dict.fromkeys([*self._notices, *self.gone]))

    @property
    def gone(self) -> list[str]:
        """A notice about the listed files that are not there, if there are any."""
        if not (missing := [path for path in self.outputs if not os.path.lexists(path)]):
            return []
        more = f" and {len(missing) - MOST_NAMED:,} more" if len(missing) > MOST_NAMED else ""
        return [f"Written by this run, and now gone: {', '.join(missing[:MOST_NAMED])}{more}."]

    @cached_property
    def steps(self) -> dict[str, StepResult]:
        """The work's steps. Planning, review and learning show only while they wait or when they fail."""
        statuses = scheduler.statuses(self._state)
        shown = (
            s for s in self._state.steps.values() if s.origin != "system" or s.status not in ("completed", "superseded")
        )
        whole = whole_outputs(self._state) if self._state.created.kind == "graph" else {}
        return {
            s.id: StepResult(statuses[s.id], whole.get(s.id, s.output), self._error(s, statuses), self._is_reused(s))
            for s in shown
        }

    def _error(self, step: StepState, statuses: dict[str, str]) -> str | None:
        failed = (self._state.steps[child] for child in step.children if statuses[child] in ("failed", "rejected"))
        return step.error or next((f"{child.id}: {self._error(child, statuses)}" for child in failed), None)

    def _is_reused(self, step: StepState) -> bool:
        return step.reused or (
            bool(step.children) and all(self._is_reused(self._state.steps[c]) for c in step.children)
        )

    @property
    def answer(self) -> str:
        """The last model step's text or, with none, the last step's output."""
        if self._state.created.kind == "graph":
            return as_text(self.state.get("answer", ""))
        if self.status != "completed":  # a step on the way is no answer
            return ""
        steps = self._state.steps.values()
        done = [s for s in steps if s.status == "completed" and s.origin != "system" and s.parent is None]
        done = done[-1:] if self._state.created.kind == "code" else done
        done = [s for s in done if s.type == "llm"] or [
            s for s in done if s.type != "approval" and s.output is not None
        ]
        needed = {name for step in done for name in step.depends_on}
        if (last := next((step for step in reversed(done) if step.id not in needed), None)) is None:
            return ""
        if name := self._outdated_document(last):
            return f"The result is in {name}, which has been changed since the model wrote it."
        from agent.writing.provenance import is_metric

        is_worded = last.type in ("role", "undo") or (
            last.stored_spec.get("tool") == "measure" and is_metric(last.output)
        )
        return as_text(last.output["statement"] if is_worded else last.output)

    def _outdated_document(self, step: StepState) -> str | None:
        """The file that a step's reply was saved as, if that reply lacks a later correction."""
        written = (
            e.intent.request for e in step.effects("tool") if e.intent.name == "write_file" and step.type == "llm"
        )
        saved = [call.get("path") for call in written if as_text(call.get("content")).strip() == step.output.strip()]
        changed = step.changed_files()
        return next((name for name in changed if name in saved and self._state.files.get(name) != changed[name]), None)

    @property
    def outputs(self) -> list[str]:
        """Of a coding run: the files in its working copy or, once they are applied, in the project."""
        results = (step.output for step in reversed(self._state.steps.values()) if step.type in ("role", "undo"))
        if applied := next((result for result in results if result and "outputs" in result), None):
            return list(applied["outputs"])
        return [str(self.folder / name) for name in results_of(self._state)]

    @cached_property
    def figures(self) -> list[dict[str, Any]]:
        from agent.writing.checking import figures_of

        checked = figures_of(self._state).items()
        return [
            {"file": name or None, "text": f.text, "status": f.status, "source": f.source}
            for name, found in checked
            for f in found
        ]

    @property
    def logs(self) -> list[dict[str, Any]]:
        """A graph's visits, in order."""
        visits = (step for step in self._state.steps.values() if step.type == "node" and step.started)
        return [{"timestamp": step.started, "node": step.stored_spec["node"], "status": step.status} for step in visits]

    @property
    def learnt(self) -> list[str]:
        lessons = [step.output for step in self._state.steps.values() if step.type == "learn" and step.output]
        return list(lessons[-1]) if lessons else []

    def to_json(self) -> dict[str, Any]:
        asked = ("id", "kind", "step", "text", "choices")
        return {
            "run_id": self.instance_id,
            "status": self.status,
            "answer": self.answer,
            "steps": {name: asdict(step) for name, step in self.steps.items()},
            "outputs": self.outputs,
            "questions": [{key: getattr(question, key) for key in asked} for question in self.questions],
            "figures": self.figures,
            "usage": {
                key: getattr(self.usage, key) for key in ("model_calls", "input_tokens", "output_tokens", "cost_usd")
            },
            "notices": self.notices,
        } | ({"state": self.state} if self._state.created.kind == "graph" else {})

    def summary(self) -> str:
        counts = Counter(step.status for step in self.steps.values())
        lines = [f"{self.workflow_name} (run {self.instance_id}): {self.status}"]
        lines.append(f"Steps: {', '.join(f'{count} {status}' for status, count in counts.items()) or 'none'}")
        lines += [f"  {name}: {step.error}" for name, step in self.steps.items() if step.error]
        lines += [f"Waiting for '{question.id}': {question.text}" for question in self.questions]
        lines += [f"File: {path}" for path in self.outputs]
        if figures := Counter(figure["status"] for figure in self.figures):
            lines.append(f"Figures: {', '.join(f'{count} {status}' for status, count in figures.items())}")
        spent = f"Time: {self.seconds:.1f} s"
        if (usage := self.usage).model_calls:
            cost = "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
            spent += f". Tokens: {usage.input_tokens:,} in, {usage.output_tokens:,} out. Cost: {cost}"
        return "\n".join([*lines, spent, *self.notices])
