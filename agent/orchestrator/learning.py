"""The last step of a run: what it taught goes into long-term memory. It calls no model."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from agent.engine.effects import StepContext
from agent.engine.events import PEOPLE
from agent.engine.expressions import as_text, task_of
from agent.engine.state import DONE, Effect, RunState, StepState
from agent.engine.threads import in_thread
from agent.errors import JourneymanError
from agent.executor.services import Services
from agent.memory import wishes
from agent.memory.entries import Draft, Entry
from agent.memory.long_term import LONGEST_TEXT, Memory
from agent.repeat.final_steps import lasting
from agent.repeat.periods import Rolling, period_of, used_by
from agent.writing import approved

MOST_LESSONS = 5
MOST_DECISIONS = 10
MOST_NAMED = 3
LARGEST_PLAN = 200  # steps; a longer workflow is in a file already
# Their errors are Journeyman's own words. Those of other tools may be a web page's, and are not kept.
PLAIN_ERRORS = ("query_data", "measure", "make_chart")
NOUNS = {"figure": "approved figure", "metric": "metric definition", "lesson": "lesson", "decision": "decision"}


async def run_learn_step(services: Services, context: StepContext) -> list[str]:
    """What memory held is recorded before it is changed, and adding twice merges, so a crash alters nothing."""
    state, memory = context.state, services.memory
    if memory is None:
        return []

    async def compare() -> list[str]:
        try:
            return [] if _is_sample(state) else approved.restated(state, await in_thread(memory.entries, ["figure"]))
        except JourneymanError:  # the write below meets the same fault, and reports it
            return []

    async def write() -> dict[str, Any]:
        try:
            return await in_thread(_keep, memory, state)
        except JourneymanError as error:
            return {"lines": [f"Nothing was learnt from this run. {error}"], "entries": []}

    restated = await context.value("restated", compare)
    kept = await context.value("learnt", write)
    if kept["entries"]:
        why = "Preferences and approvals come from what you said, and lessons from what happened."
        context.decide("learn", kept["lines"][0], why, None, kept["entries"])
    return [*([f"Restated: {_some(restated, '; ')}."] if restated else []), *kept["lines"]]


def _keep(memory: Memory, state: RunState) -> dict[str, Any]:
    origin = f"run:{state.run_id}"
    work = [step for step in state.steps.values() if step.origin != "system"]
    succeeded = bool(work) and all(step.status in (*DONE, "superseded") for step in work)
    added = memory.add_many(replace(draft, origin=origin) for draft in _drafts(state, succeeded))
    retired = []
    if succeeded or any(step.status == "failed" for step in work):  # a person's no says nothing about a lesson
        recalled = (entry for step in state.steps.values() if not step.reused for entry in step.value("recall") or ())
        lessons = {entry["id"] for entry in recalled if entry["kind"] == "lesson"}
        retired = memory.record_outcome(sorted(lessons), succeeded, state.run_id)
    new = list({entry.id: entry for entry in added if entry.origin == origin}.values())
    return {"lines": _lines(new, retired), "entries": [{"id": e.id, "kind": e.kind, "text": e.text[:300]} for e in new]}


def _lines(new: list[Entry], retired: list[Entry]) -> list[str]:
    parts = []
    if preferences := [entry for entry in new if entry.kind == "preference"]:
        said = [f'"{e.text}"' + "".join(f' in place of "{old.text}"' for old in e.replaced) for e in preferences]
        parts.append(f"your preference{'s' * (len(said) > 1)} {_some(said, ', ')}")
    counts = Counter(entry.kind for entry in new)
    parts += [f"{counts[kind]} {noun}{'s' * (counts[kind] > 1)}" for kind, noun in NOUNS.items() if counts[kind]]  # type: ignore[index]
    for task in (entry for entry in new if entry.kind == "task"):
        done = "this task and its plan" if "workflow" in task.data else "this task"
        parts.append(done if task.data["status"] == "completed" else "that this task failed")
    lines = [f"Remembered: {'; '.join(parts)}."] if parts else []
    if retired:
        lines.append(f"Retired after three failed runs: {_some([_short(e.text, 80) for e in retired], '; ')}")
    return lines


def _some(items: list[str], separator: str) -> str:
    more = f" and {len(items) - MOST_NAMED} more" if len(items) > MOST_NAMED else ""
    return separator.join(items[:MOST_NAMED]) + more


def _short(value: Any, limit: int) -> str:
    text = " ".join(as_text(value).split())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def _is_sample(state: RunState) -> bool:
    return bool(state.created.details.get("notice"))


def _outputs(state: RunState, kind: str) -> list[dict[str, Any]]:
    return [step.output for step in state.steps.values() if step.type == kind and isinstance(step.output, dict)]


def _drafts(state: RunState, succeeded: bool) -> Iterator[Draft]:
    nothing_ran = succeeded and all(step.reused for step in state.steps.values() if step.origin != "system")
    declined = not succeeded and not any(step.status == "failed" for step in state.steps.values())  # no is no failure
    if not (nothing_ran or declined or "redo" in state.created.details):  # a fork's instruction is for that one time
        yield _task(state, succeeded)
    plans, reviews = _outputs(state, "plan"), _outputs(state, "review")
    remarks = [sentence for output in (*plans, *reviews, *_outputs(state, "role")) for sentence in _remarks(output)]
    yield from (Draft(sentence, "preference") for sentence in remarks if wishes.is_standing(sentence))
    if _is_sample(state) or state.created.kind == "code":  # a mismatched edit is no lesson for another task
        return
    yield from list(_decisions(state, plans))[:MOST_DECISIONS]
    yield from [lesson for step in state.steps.values() for lesson in _lessons(state, step)][:MOST_LESSONS]
    last = next((step for step in reversed(state.steps.values()) if step.type == "review"), None)
    verdict = (last.output or {}) if last else {}
    reviewed = succeeded and bool(verdict.get("approved")) and verdict.get("by") in PEOPLE
    planned = succeeded and bool(plans) and all(plan.get("approved_by") in PEOPLE for plan in plans)
    yield from approved.metrics(state, planned=planned, reviewed=reviewed)
    yield from approved.figures(state) if reviewed else ()


def _remarks(output: dict[str, Any]) -> list[str]:
    feedback = output.get("feedback") or []
    return [s for text in ([feedback] if isinstance(feedback, str) else feedback) for s in wishes.sentences(text)]


def _title(state: RunState) -> str:
    return task_of(state).strip() or f"Run the workflow {state.created.name}"


def _task(state: RunState, succeeded: bool) -> Draft:
    """A success and a failure of one task have different keys, so the failure never takes the plan's place."""
    text = _title(state)[: LONGEST_TEXT - 100] + " (on sample data)" * _is_sample(state)
    status = "completed" if succeeded else "failed"
    data: dict[str, Any] = {"status": status, "run_id": state.run_id, "outputs": list(state.files)[:50]}
    data["inputs"] = [{"name": given.name, "role": given.role} for given in state.inputs[:50]]
    steps, period = [spec for _, spec in lasting(state)], period_of(state.parameters)
    if 0 < len(steps) <= LARGEST_PLAN and state.created.kind != "code":
        steps = [*map(Rolling(period).step, steps)] if period else steps
        parameters = used_by(steps, period) if period else {}
        data["workflow"] = {"name": state.created.name, "parameters": parameters, "steps": steps}
    if errors := [f"{s.id}: {_short(s.error, 200)}" for s in state.steps.values() if s.error and not succeeded]:
        data["errors"] = errors[:MOST_NAMED]
    digest = hashlib.sha256(" ".join(text.casefold().split()).encode(errors="replace")).hexdigest()[:16]
    return Draft(text, "task", key=f"{status}:{digest}", data=data)


def _decisions(state: RunState, plans: list[dict[str, Any]]) -> Iterator[Draft]:
    about = f'For "{_short(_title(state), 80)}"'
    for sentence in (s for plan in plans for s in _remarks(plan) if not wishes.is_standing(s)):
        yield Draft(f"{about}, the user changed the plan: {_short(sentence, 300)}", "decision")
    for question in state.questions.values():
        if not (answer := question.answer) or answer.by not in PEOPLE:
            continue
        if question.kind == "input" and answer.text:
            said = f'asked "{_short(question.text, 200)}", the user said: {_short(answer.text, 300)}'
            yield Draft(f"{about}, {said}", "decision")
        elif answer.choice == "reject" and answer.text:
            yield Draft(f"{about}, the user said no at '{question.step}': {_short(answer.text, 300)}", "decision")
    if len(plans) > 1:
        for step in (step for step in state.steps.values() if step.status == "superseded" and step.error):
            what = _short(step.stored_spec.get("description") or step.id, 100)
            yield Draft(f'{about}, the step "{what}" failed, and the rest was planned again.', "decision")


def _without_data(error: str, arguments: dict[str, Any]) -> str:
    """A database quotes the cell that it could not use, so an error is cut at the first quotation of anything else."""
    first_line, typed = error.partition("\n")[0], " ".join(map(str, arguments.values()))
    for quoted in re.finditer(r"""(?<!\w)(["'])(.*?)(?:\1|$)""", first_line):
        if not quoted[2] or quoted[2] not in typed:
            return f"{first_line[: quoted.start()]}..."
    return first_line


def _lessons(state: RunState, step: StepState) -> Iterator[Draft]:
    """A call that failed, where the next call of that tool in the step had other arguments and worked."""
    by_tool: dict[str, list[Effect]] = {}
    for effect in () if step.reused else step.effects("tool"):
        by_tool.setdefault(effect.intent.name, []).append(effect)
    for tool, calls in by_tool.items():
        for failed, worked in pairwise(calls):
            if not (failed.outcome and worked.outcome) or failed.outcome.ending == "declined":
                continue
            if not (error := failed.outcome.error) or worked.outcome.error is not None:
                continue
            before, after = failed.intent.request or {}, worked.intent.request or {}
            if not (changed := [key for key in before | after if before.get(key) != after.get(key)]):
                continue
            wrong = _short({key: before[key] for key in changed if key in before}, 150)
            cause = f"({_short(_without_data(error, before), 160)})" if tool in PLAIN_ERRORS else f"with {wrong}"
            fix = _short({key: after.get(key) for key in changed}, 300)
            about = _short(step.stored_spec.get("description") or _title(state), 80)
            yield Draft(f"{about}: {tool} failed {cause} and then worked with {fix}", "lesson")
