"""An earlier run's work as a new run, which a rerun and a fork each change in their own way."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from agent.engine import events as ev
from agent.engine.assignment import Assignment
from agent.engine.expressions import escape
from agent.engine.files import InputFile
from agent.engine.graph import visit
from agent.engine.state import RunState
from agent.repeat.final_steps import FinalStep, final_steps
from agent.repeat.handover import Handover
from agent.repeat.rewriting import StepChange, stored_like
from agent.run.details import Details
from agent.run.steps import Approval, FollowUp, ModelStep, ReviewStep
from agent.writing.checking import is_document


@dataclass
class Repeat:
    earlier: RunState
    steps: list[FinalStep]  # with none, the task is planned afresh
    inputs: list[InputFile]
    parameters: dict[str, Any]
    name: str
    task: str
    details: Details
    trusted: bool
    notices: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)  # to be answered before any step starts

    @classmethod
    def of(cls, state: RunState) -> "Repeat":
        """The same work, without the questions about its result and the details that held for that run alone."""
        details = replace(state.details, carries_from=None, has_other_data=False, saved_steps=None)
        return cls(
            earlier=state,
            steps=[step for step in final_steps(state) if not isinstance(step.spec, FollowUp)],
            inputs=list(state.inputs),
            parameters=dict(state.parameters),
            name=state.created.name,
            task=state.created.task,
            details=replace(details, learns=False, limits={}, redo=None, inputs_of=state.run_id),
            trusted=state.created.trusted,
        )

    def change_steps(self, change: StepChange) -> None:
        self.steps = [step.changed(change) for step in self.steps]

    def mention_review_edits(self) -> None:
        state = self.earlier
        working = [step for step in state.steps.values() if not isinstance(step.spec, ReviewStep)]
        written = {pair for step in working for pair in step.changed_files().items()}
        names = [name for name, digest in state.files.items() if (name, digest) not in written]
        if self.details.brings_edits:  # a model's step brings its own documents along, or says that it could not
            by_model = {name for step in working if isinstance(step.spec, ModelStep) for name in step.changed_files()}
            names = [name for name in names if not (name in by_model and is_document(name))]
        if edited := ", ".join(names):
            self.notices.append(
                f"What you changed while reviewing {edited} stays in {state.folder}, and is not copied."
            )

    def assignment(self) -> Assignment:
        created = self.earlier.created
        plans = not self.steps and self.details.graph is None
        details = replace(self.details, plans=plans, notices=self.notices)
        handover = Handover(kind=created.kind, confirm="\n".join(self.questions) or self._unanswered_question())
        return Assignment(
            work=self._work(),
            inputs=self.inputs,
            parameters=self.parameters,
            name=self.name,
            task=self.task,
            trusted=self.trusted,
            reuses=None if plans else created.run_id,
            details=stored_like(created.details, details) | handover.stored(),
        )

    def _work(self) -> list[ev.StepsAdded]:
        if graph := self.details.graph:
            return [visit(graph.start, self.earlier.steps[f"{graph.start}.1"].spec, 1, why="The graph starts here.")]
        why = f"As in run {self.earlier.run_id}."
        return [
            ev.StepsAdded(steps=[step.stored() for step in steps], origin=origin, why=why)
            for origin, steps in groupby(self.steps, key=lambda step: step.ran.origin)
        ]

    def _unanswered_question(self) -> str | None:
        """The earlier run's question about its data, if it got no yes and some of that data is used again."""
        if set(self.inputs).isdisjoint(self.earlier.inputs):
            return None
        for step in self.earlier.steps.values():
            if step.origin == "system" and isinstance(step.spec, Approval) and step.status != "completed":
                return (step.spec.prompt or "").replace(escape("{{"), "{{")
        return None
