"""Sums a run up from its state."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from agent.documents.figures.marks import flag
from agent.documents.metrics.forecasts import is_forecast
from agent.engine import events as ev
from agent.engine import scheduler
from agent.engine.graph import whole_outputs
from agent.engine.state import RunState, Totals
from agent.engine.step_state import Question, StepState
from agent.executor.tool_loop import LONG_RESULT
from agent.orchestrator.answer import answer_of, is_about_its_files
from agent.orchestrator.cards import card_of, change_body
from agent.orchestrator.run_data import data_of, other_doubts
from agent.run.alterations import ListedAlteration, Unconfirmed
from agent.run.card import ChangeBody
from agent.run.coding import TurnResult
from agent.run.details import RunKind
from agent.run.documents import ANSWER, ORIGINALS, FiguresByFile, tally
from agent.run.questions import TAKE, ChangeReview, DocumentReview, topic_of
from agent.run.steps import CodingStep, LearnStep, UndoStep
from agent.run.view import CheckedFigure, Cost, ReviewState, RunView, StepResult
from agent.tools.conduct import Gives
from agent.words import clipped_line, counted
from agent.writing import altered, run_facts
from agent.writing.checking import figures_of
from agent.writing.provenance import is_metric

MOST_NAMED = 10
# The values whose files are Journeyman's own: logs and earlier versions.
BY_PRODUCTS = (LONG_RESULT.name, ORIGINALS.name)


def view_of(
    state: RunState, *, driven: bool = False, notices: Sequence[str] = (), only_in_store: Collection[str] = ()
) -> RunView:
    """`notices` come before the run's own. `only_in_store` are outputs that another machine wrote."""
    created, status = state.created, scheduler.run_status(state, driven)
    answer, answer_format = answer_of(state, status)
    outputs = outputs_of(state)
    gone = gone_notices([path for path in outputs if path not in only_in_store])
    review = _latest_review(state)
    turns = coding_results(state)
    figures = figures_of(state)
    alterations, unconfirmed = _after_writing(state, review)
    is_seen = review is not None and (review.answer is None or review.answer.by in ("person", ev.CLIENT))
    to_confirm = [] if is_seen else [f"To confirm in {altered.unconfirmed_line(one)}" for one in unconfirmed]
    changed = [] if is_seen else [f"Changed in {line}" for line in altered.alteration_lines(alterations)]
    flags = [] if is_seen or status not in ("completed", "failed") else _flags_left(figures)
    flags += other_doubts(state)
    steps = _steps(state)
    return RunView(
        run_id=state.run_id,
        name=created.name,
        kind=created.kind,
        task=created.task,
        created=created.ts,
        folder=created.folder,
        project=state.details.project,
        inputs=[file.name for file in state.inputs],
        status=status,
        steps=steps,
        doing=_doing(state) if status == "running" else [],
        cards=[card_of(question, state) for question in state.open_questions.values()],
        wakes_at=state.wakes_at,
        may_resume=_may_resume(state, status),
        answer=answer,
        marked_answer=flag(answer, [f for f in figures.get(ANSWER, ()) if answer[f.start : f.end] == f.text]),
        answer_format=answer_format,
        is_answer_about_files=is_about_its_files(state),
        data=data_of(state, status, {name: step.error for name, step in steps.items() if step.error}),
        files=results_of(state),
        outputs=outputs,
        best_formats=_best_formats(state) if status == "completed" else [],
        figures=_figures(figures),
        tally=tally(figure for found in figures.values() for figure in found),
        alterations=alterations,
        unreviewed=[*changed, *to_confirm],
        learnt=_learnt(state),
        notices=list(dict.fromkeys([*notices, *state.details.notices, *state.notices, *flags, *to_confirm, *gone])),
        review=_review_state(state, review) if review else "none",
        rejection=(review.answer.text or "") if review and review.answer and review.answer.choice == "reject" else "",
        change=_change(review) if review else None,
        commit=commit_of(state),
        was_refused=any(turn.refused for turn in turns[-1:]),
        places=[place for turn in turns for place in turn.places or ()],
        seconds=state.worked,
        cost=cost_of(state.usage),
    )


def cost_of(usage: Totals) -> Cost:
    return Cost(usage.model_calls, usage.input_tokens, usage.output_tokens, usage.cost_usd)


def _steps(state: RunState) -> dict[str, StepResult]:
    statuses = scheduler.statuses(state)
    whole = whole_outputs(state) if state.created.kind == RunKind.GRAPH else {}
    results = {}
    for step in state.steps.values():
        if step.origin == "system" and step.status in ("completed", "superseded"):
            continue
        output = whole.get(step.id, step.output)
        error = _error(state, step, statuses)
        results[step.id] = StepResult(statuses[step.id], output, error, _is_reused(state, step), step.traceback)
    return results


def _error(state: RunState, step: StepState, statuses: dict[str, str]) -> str | None:
    """Its own, or that of its first child that failed."""
    if step.error:
        return step.error
    for child in step.children:
        if statuses[child] in ("failed", "rejected"):
            return f"{child}: {_error(state, state.steps[child], statuses)}"
    return None


def _is_reused(state: RunState, step: StepState) -> bool:
    if step.reused or not step.children:
        return step.reused
    return all(_is_reused(state, state.steps[child]) for child in step.children)


def _best_formats(state: RunState) -> list[str]:
    has_slides = any(wanted.outline and wanted.outline.is_for_slides for wanted in state.details.deliverables)
    metrics = (result.output for result in run_facts.results_of(state, Gives.METRIC))
    has_forecast = any(is_metric(metric) and is_forecast(metric) for metric in metrics)
    return [suffix for suffix, is_best in (("pptx", has_slides), ("xlsx", has_forecast)) if is_best]


def _doing(state: RunState) -> list[str]:
    return [step.spec.description or step.id for step in state.steps.values() if step.id in state.running]


def _may_resume(state: RunState, status: str) -> bool:
    """Whether a plain resume would get further. It answers no question, and does not overrule a rejection."""
    if status not in ("interrupted", "failed") or state.open_questions:
        return False
    return not any(step.status == "rejected" for step in state.steps.values())


def results_of(state: RunState) -> list[str]:
    """The names of the files that the work wrote."""
    writers = ((name, state.writes[name].by) for name in state.files)
    return [name for name, by in writers if not (isinstance(by, ev.ValueRecorded) and by.name in BY_PRODUCTS)]


def coding_results(state: RunState) -> list[TurnResult]:
    steps = state.steps.values()
    return [TurnResult.read(step.output) for step in steps if isinstance(step.spec, CodingStep) and step.output]


def commit_of(state: RunState) -> str | None:
    return next((turn.commit for turn in coding_results(state) if turn.commit), None)


def outputs_of(state: RunState) -> list[str]:
    """Of a coding run: the files in its working copy or, once they are applied, in the project."""
    for turn in reversed(coding_results(state)):
        if turn.outputs is not None:
            return list(turn.outputs)
    # In the folder that the run recorded, since `state.folder` may be a worker's scratch space.
    return [str(Path(state.created.folder, name)) for name in results_of(state)]


def gone_notices(outputs: Sequence[str]) -> list[str]:
    """A notice about those of the files that are not there, if there are any."""
    missing = [path for path in outputs if not os.path.lexists(path)]
    if not missing:
        return []
    more = f" and {len(missing) - MOST_NAMED:,} more" if len(missing) > MOST_NAMED else ""
    return [f"Written by this run, and now gone: {', '.join(missing[:MOST_NAMED])}{more}."]


def _flags_left(figures: FiguresByFile) -> list[str]:
    """A notice for each document that has any."""
    notices = []
    for name, found in figures.items():
        if name != ANSWER and (flagged := [figure for figure in found if figure.is_unsupported]):
            named = "; ".join(f"{clipped_line(one.text, 40)} (line {one.line})" for one in flagged[:MOST_NAMED])
            more = f"; and {len(flagged) - MOST_NAMED:,} more" if len(flagged) > MOST_NAMED else ""
            notices.append(f"{name} has {counted(len(flagged), 'flag')} that nobody has reviewed: {named}{more}.")
    return notices


def _figures(figures: FiguresByFile) -> list[CheckedFigure]:
    return [
        CheckedFigure(name or None, f.text, f.status, f.source, f.verdict, f.reason, f.expected, f.start, f.end, f.line)
        for name, found in figures.items()
        for f in found
    ]


def _after_writing(state: RunState, review: Question | None) -> tuple[list[ListedAlteration], list[Unconfirmed]]:
    """As the latest review listed them, since that knew which were still in the files."""
    if review and isinstance(topic := topic_of(review), DocumentReview):
        return topic.alterations, topic.unconfirmed
    return altered.alterations_of(state), altered.unconfirmed_in(state)


def _learnt(state: RunState) -> list[str]:
    for step in reversed(state.steps.values()):
        if isinstance(step.spec, LearnStep) and step.output:
            return list(step.output)
    return []


def _latest_review(state: RunState) -> Question | None:
    for question in reversed(state.questions.values()):
        if question.kind == "review" and isinstance(topic_of(question), DocumentReview | ChangeReview):
            return question
    return None


def _change(review: Question) -> ChangeBody | None:
    topic = topic_of(review)
    if not isinstance(topic, ChangeReview):
        return None
    if review.answer and review.answer.choice == TAKE:
        topic = replace(topic, changes=topic.taking(review.answer.text or ""))
    return change_body(topic)


def _review_state(state: RunState, review: Question) -> ReviewState:
    if review.answer is None:
        return "waiting" if review.id in state.open_questions else "none"
    if review.answer.choice == "reject":
        return "rejected"
    if review.answer.choice not in ("approve", TAKE):
        return "revising"
    if isinstance(topic_of(review), DocumentReview) or state.steps[review.step].status != "completed":
        return "approved"
    return "undone" if any(map(_has_undone, state.steps.values())) else "applied"


def _has_undone(step: StepState) -> bool:
    return isinstance(step.spec, UndoStep) and step.status == "completed" and not TurnResult.read(step.output).refused
