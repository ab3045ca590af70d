"""The last step of a run: what it taught goes into long-term memory. It calls no model."""

from collections import Counter
from dataclasses import dataclass, replace

from agent.engine.effects import StepContext
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import JourneymanError
from agent.executor.recalling import RECALLED
from agent.executor.services import Services
from agent.memory.entries import Entry, Kind
from agent.memory.long_term import Memory
from agent.orchestrator.takeaways import has_failed, has_succeeded, takeaways
from agent.run.documents import RESTATED
from agent.run.stored import to_json
from agent.run.values import Value
from agent.words import clipped_line, plural
from agent.writing import approved

MOST_NAMED = 3
NOUNS: dict[Kind, str] = {
    "figure": "approved figure",
    "metric": "metric definition",
    "lesson": "lesson",
    "decision": "decision",
}


@dataclass(frozen=True)
class LearntEntry:
    id: str
    kind: str
    text: str  # its start


@dataclass(frozen=True)
class Learnt:
    lines: list[str]  # for the user
    entries: list[LearntEntry]  # the new ones


LEARNT: Value[Learnt] = Value("learnt", Learnt)


async def run_learn_step(services: Services, context: StepContext) -> list[str]:
    """What memory held is recorded before it is changed, and adding twice merges, so a crash alters nothing."""
    state, memory = context.state, services.memory
    if memory is None:
        return []

    async def compare() -> list[str]:
        if state.details.is_sample:
            return []
        try:
            return approved.restated(state, await in_thread(memory.entries, ["figure"]))
        except JourneymanError:  # the write below meets the same fault, and reports it
            return []

    async def write() -> Learnt:
        try:
            return await in_thread(_learn, memory, state)
        except JourneymanError as error:
            return Learnt([f"Nothing was learnt from this run. {error}"], [])

    restated = await context.record(RESTATED, compare)
    learnt = await context.record(LEARNT, write)
    if learnt.entries:
        why = "Preferences and approvals come from what you said, and lessons from what happened."
        context.decide("learn", learnt.lines[0], why, None, to_json(learnt.entries))
    if restated:
        return [f"Restated: {_some(restated, '; ')}.", *learnt.lines]
    return learnt.lines


def _learn(memory: Memory, state: RunState) -> Learnt:
    origin = f"run:{state.run_id}"
    added = memory.add_many(replace(draft, origin=origin) for draft in takeaways(state))
    new = list({entry.id: entry for entry in added if entry.origin == origin}.values())
    lines = []
    if parts := _in_words(new):
        lines.append(f"Remembered: {'; '.join(parts)}.")
    if retired := [clipped_line(entry.text, 80) for entry in _judge_lessons(memory, state)]:
        lines.append(f"Retired after three failed runs: {_some(retired, '; ')}")
    return Learnt(lines, [LearntEntry(entry.id, entry.kind, entry.text[:300]) for entry in new])


def _judge_lessons(memory: Memory, state: RunState) -> list[Entry]:
    """Counts the run's outcome for each lesson that it was reminded of, and returns those that this retires."""
    succeeded = has_succeeded(state)
    if not succeeded and not has_failed(state):  # a run that a person rejected says nothing about a lesson
        return []
    recalled = [entry for step in state.steps.values() if not step.reused for entry in step.recorded(RECALLED) or ()]
    lessons = {entry["id"] for entry in recalled if entry["kind"] == "lesson"}
    return memory.record_outcome(sorted(lessons), succeeded, state.run_id)


def _in_words(new: list[Entry]) -> list[str]:
    parts = []
    if preferences := [_quoted_preference(entry) for entry in new if entry.kind == "preference"]:
        parts.append(f"your {plural(len(preferences), 'preference')} {_some(preferences, ', ')}")
    counts = Counter(entry.kind for entry in new)
    parts += [f"{counts[kind]} {plural(counts[kind], noun)}" for kind, noun in NOUNS.items() if counts[kind]]
    return parts + [_task_in_words(entry) for entry in new if entry.kind == "task"]


def _quoted_preference(entry: Entry) -> str:
    return f'"{entry.text}"' + "".join(f' in place of "{old.text}"' for old in entry.replaced)


def _task_in_words(task: Entry) -> str:
    if task.data["status"] != "completed":
        return "that this task failed"
    return "this task and its plan" if "workflow" in task.data else "this task"


def _some(items: list[str], separator: str) -> str:
    more = f" and {len(items) - MOST_NAMED} more" if len(items) > MOST_NAMED else ""
    return separator.join(items[:MOST_NAMED]) + more
