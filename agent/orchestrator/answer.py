"""Finds a run's answer among its steps' outputs."""

import json

from agent.engine.expressions import as_text
from agent.engine.state import RunState
from agent.engine.step_state import Effect, StepState
from agent.run.coding import TurnResult
from agent.run.details import RunKind
from agent.run.steps import Approval, CodingStep, ModelStep
from agent.run.view import AnswerFormat
from agent.tools.catalogue import conduct_of
from agent.writing.metric_steps import is_metric


def answer_of(state: RunState, status: str) -> tuple[str, AnswerFormat]:
    """The last model step's text or, with none, the last step's output."""
    if state.created.kind == RunKind.GRAPH:
        return as_text(state.graph_state.get("answer", "")), "markdown"
    step = _answering_step(state) if status == "completed" else None  # a step on the way is no answer
    if step is None:
        return "", "lines"
    if step.spec.schema_of_output is not None:
        return json.dumps(step.output, indent=2, ensure_ascii=False), "exact"
    if name := _outdated_document(state, step):
        return f"The result is in {name}, which has been changed since the model wrote it.", "markdown"

    statement = _statement(step)
    text = as_text(step.output) if statement is None else statement
    if any(isinstance(other.spec, ModelStep) for other in state.steps.values()):
        return text, "markdown"
    if isinstance(step.spec, CodingStep) and TurnResult.read(step.output).places is not None:
        return text, "markdown"
    return text, "exact" if statement is None else "lines"


def is_about_its_files(state: RunState) -> bool:
    """Whether the answer is a document itself, or what its writer said of it."""
    step = _answering_step(state)
    return step is not None and bool(step.changed_files())


def _answering_step(state: RunState) -> StepState | None:
    done = [step for step in state.steps.values() if _is_completed_work(step)]
    if state.created.kind == RunKind.CODE:
        done = done[-1:]
    candidates = [step for step in done if isinstance(step.spec, ModelStep)]
    if not candidates:
        candidates = [step for step in done if not isinstance(step.spec, Approval) and step.output is not None]
    needed = {name for step in candidates for name in step.depends_on}
    return next((step for step in reversed(candidates) if step.id not in needed), None)


def _is_completed_work(step: StepState) -> bool:
    """Journeyman's own stages, and steps inside others, give no answer."""
    return step.status == "completed" and step.origin != "system" and step.parent is None


def _statement(step: StepState) -> str | None:
    """Its result in words, if its output has them."""
    if isinstance(step.spec, CodingStep):
        return TurnResult.read(step.output).statement
    if is_metric(step):
        return as_text(step.output["statement"])
    return None


def _outdated_document(state: RunState, step: StepState) -> str | None:
    """The file that a model step's reply was saved as, if that reply lacks a later correction."""
    if not isinstance(step.spec, ModelStep):
        return None
    saved = [call.intent.request.get("path") for call in step.effects("tool") if _saves(call, step.output)]
    for name, digest in step.changed_files().items():
        if name in saved and state.files.get(name) != digest:
            return name
    return None


def _saves(call: Effect, reply: str) -> bool:
    request = call.intent.request
    if not isinstance(request, dict) or "content" not in request:
        return False
    return as_text(request["content"]).strip() == reply.strip() and conduct_of(call.intent.name).writes_whole_file
