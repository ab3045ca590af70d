"""What is worth remembering of a run, worked out from its state alone."""

import hashlib
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, NotRequired, TypedDict

from agent.engine.events import PEOPLE
from agent.engine.expressions import as_text, task_of
from agent.engine.state import RunState
from agent.engine.step_state import DONE, Effect, StepState
from agent.memory import wishes
from agent.memory.entries import Draft
from agent.memory.long_term import LONGEST_TEXT
from agent.planner.plan import ApprovedPlan
from agent.repeat.final_steps import workflow_steps
from agent.repeat.period_rewriting import PeriodRewriter
from agent.repeat.periods import period_of, used_by
from agent.run.coding import TurnResult
from agent.run.details import RunKind
from agent.run.documents import Verdict
from agent.run.steps import PlanStep, ReviewStep, RoleStep, StepSpec
from agent.run.stored import Json, from_json
from agent.tools.catalogue import conduct_of
from agent.words import clipped_line
from agent.writing import approved

MOST_LESSONS = 5
MOST_DECISIONS = 10
MOST_ERRORS = 3
MOST_FILES = 50
LARGEST_PLAN = 200  # steps; a longer workflow is in a file already


class TaskData(TypedDict):
    """The `data` of a remembered task."""

    status: str  # "completed" or "failed"
    run_id: str
    outputs: list[str]
    inputs: list[dict[str, str | None]]  # the name and the role of each
    workflow: NotRequired[Json]  # its plan, for any period
    errors: NotRequired[list[str]]


def has_succeeded(state: RunState) -> bool:
    work = _work(state)
    return bool(work) and all(step.status in (*DONE, "superseded") for step in work)


def has_failed(state: RunState) -> bool:
    """A run that a person rejected has neither succeeded nor failed."""
    return any(step.status == "failed" for step in _work(state))


def _work(state: RunState) -> list[StepState]:
    return [step for step in state.steps.values() if step.origin != "system"]


def takeaways(state: RunState) -> Iterator[Draft]:
    if _is_a_precedent(state):
        yield _task(state)
    for sentence in _sentences(_feedback(state)):
        if wishes.is_standing(sentence):
            yield Draft(sentence, "preference")
    # Sample data is made up, and an edit that did not fit one project teaches nothing about another task.
    if state.details.is_sample or state.created.kind == RunKind.CODE:
        return
    yield from islice(_decisions(state), MOST_DECISIONS)
    yield from islice(_lessons(state), MOST_LESSONS)
    yield from _approvals(state)


def _outputs(state: RunState, kind: type[StepSpec]) -> list[Json]:
    steps = state.steps.values()
    return [step.output for step in steps if isinstance(step.spec, kind) and isinstance(step.output, dict)]


def _plans(state: RunState) -> list[ApprovedPlan]:
    return [from_json(ApprovedPlan, output) for output in _outputs(state, PlanStep)]


def _title(state: RunState) -> str:
    return task_of(state).strip() or f"Run the workflow {state.created.name}"


def _short(value: Any, limit: int) -> str:
    return clipped_line(as_text(value), limit)


# The task


def _is_a_precedent(state: RunState) -> bool:
    if state.details.redo is not None:  # a fork's instruction is for that one time
        return False
    if has_succeeded(state):
        return not all(step.reused for step in _work(state))
    # Planning that failed counts, but a rejection is not recorded as a failure.
    return any(step.status == "failed" for step in state.steps.values())


def _task(state: RunState) -> Draft:
    """A success and a failure of one task have different keys, so the failure never takes the plan's place."""
    text, succeeded = _title(state)[: LONGEST_TEXT - 100], has_succeeded(state)
    if state.details.is_sample:
        text += " (on sample data)"
    data = TaskData(
        status="completed" if succeeded else "failed",
        run_id=state.run_id,
        outputs=list(state.files)[:MOST_FILES],
        inputs=[{"name": given.name, "role": given.role} for given in state.inputs[:MOST_FILES]],
    )
    if workflow := _workflow(state):
        data["workflow"] = workflow
    errors = [f"{step.id}: {_short(step.error, 200)}" for step in state.steps.values() if step.error]
    if errors and not succeeded:
        data["errors"] = errors[:MOST_ERRORS]
    digest = hashlib.sha256(" ".join(text.casefold().split()).encode(errors="replace")).hexdigest()[:16]
    return Draft(text, "task", key=f"{data['status']}:{digest}", data=data)


def _workflow(state: RunState) -> Json | None:
    if state.created.kind == RunKind.CODE:
        return None
    final, period = workflow_steps(state), period_of(state.parameters)
    if not 0 < len(final) <= LARGEST_PLAN:
        return None
    if period:
        rewriter = PeriodRewriter(period)
        final = [step.changed(rewriter.step) for step in final]
    steps = [step.stored() for step in final]
    return {"name": state.created.name, "parameters": used_by(steps, period) if period else {}, "steps": steps}


# What the user said


def _feedback(state: RunState) -> list[str]:
    """The changes that were asked for: to plans, then to documents, then to code."""
    verdicts: list[Verdict] = [from_json(Verdict, output) for output in _outputs(state, ReviewStep)]
    turns = [TurnResult.read(output) for output in _outputs(state, RoleStep)]
    return [
        *(text for plan in _plans(state) for text in plan.feedback),
        *(text for verdict in verdicts for text in verdict.feedback),
        *(turn.feedback for turn in turns if turn.feedback),
    ]


def _sentences(texts: list[str]) -> list[str]:
    return [sentence for text in texts for sentence in wishes.sentences(text)]


def _decisions(state: RunState) -> Iterator[Draft]:
    about = f'For "{_short(_title(state), 80)}"'
    for what in (*_plan_changes(state), *_answers(state), *_replanned(state)):
        yield Draft(f"{about}, {what}", "decision")


def _plan_changes(state: RunState) -> Iterator[str]:
    for plan in _plans(state):
        for sentence in _sentences(plan.feedback):
            if not wishes.is_standing(sentence):
                yield f"the user changed the plan: {_short(sentence, 300)}"


def _answers(state: RunState) -> Iterator[str]:
    for question in state.questions.values():
        answer = question.answer
        if answer is None or answer.by not in PEOPLE or not answer.text:
            continue
        if question.kind == "input":
            yield f'asked "{_short(question.text, 200)}", the user said: {_short(answer.text, 300)}'
        elif answer.choice == "reject":
            yield f"the user said no at '{question.step}': {_short(answer.text, 300)}"


def _replanned(state: RunState) -> Iterator[str]:
    if len(_plans(state)) < 2:
        return
    for step in state.steps.values():
        if step.status == "superseded" and step.error:
            yield f'the step "{_short(step.spec.description or step.id, 100)}" failed, and the rest was planned again.'


def _approvals(state: RunState) -> Iterator[Draft]:
    """Only a person's approval counts, and not one that a flag gave."""
    succeeded, plans = has_succeeded(state), _plans(state)
    planned = succeeded and bool(plans) and all(plan.approved_by in PEOPLE for plan in plans)
    reviewed = succeeded and _was_signed_off(state)
    yield from approved.metrics(state, planned=planned, reviewed=reviewed)
    if reviewed:
        yield from approved.figures(state)


def _was_signed_off(state: RunState) -> bool:
    reviews = [step for step in state.steps.values() if isinstance(step.spec, ReviewStep)]
    if not reviews or not reviews[-1].output:
        return False
    verdict: Verdict = from_json(Verdict, reviews[-1].output)
    return verdict.approved and verdict.by in PEOPLE


# What went wrong and was put right


def _lessons(state: RunState) -> Iterator[Draft]:
    for step in state.steps.values():
        if step.reused:
            continue
        for failed, following in _successive_calls(step):
            if correction := _correction(failed, following):
                yield Draft(f"{_short(step.spec.description or _title(state), 80)}: {correction}", "lesson")


def _successive_calls(step: StepState) -> Iterator[tuple[Effect, Effect]]:
    """Each call with the step's next call of the same tool."""
    by_tool: dict[str, list[Effect]] = {}
    for effect in step.effects("tool"):
        by_tool.setdefault(effect.intent.name, []).append(effect)
    for calls in by_tool.values():
        yield from pairwise(calls)


def _correction(first: Effect, second: Effect) -> str | None:
    """In words, if the first call failed and the second worked with other arguments."""
    if not first.outcome or not first.outcome.error or first.outcome.ending == "declined":
        return None
    if not second.outcome or second.outcome.error is not None:
        return None
    before, after = first.intent.request or {}, second.intent.request or {}
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    if not changed:
        return None
    cause = _cause(first.intent.name, first.outcome.error, before, changed)
    fix = _short({key: after.get(key) for key in changed}, 300)
    return f"{first.intent.name} failed {cause} and then worked with {fix}"


def _cause(tool: str, error: str, arguments: Json, changed: list[str]) -> str:
    """A query's error is in Journeyman's own words. Another tool's may be a web page's, and is not kept."""
    if conduct_of(tool).needs_tables:
        return f"({_short(_without_data(error, arguments), 160)})"
    return f"with {_short({key: arguments[key] for key in changed if key in arguments}, 150)}"


def _without_data(error: str, arguments: Json) -> str:
    """A database quotes the cell that it could not use, so an error is cut at the first quotation of anything else."""
    first_line, typed = error.partition("\n")[0], " ".join(map(str, arguments.values()))
    for quoted in re.finditer(r"""(?<!\w)(["'])(.*?)(?:\1|$)""", first_line):
        if not quoted[2] or quoted[2] not in typed:
            return f"{first_line[: quoted.start()]}..."
    return first_line
