"""What any process may do with a stored run: find it, read it, answer it, cancel it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from agent.engine import codec, scheduler
from agent.engine import events as ev
from agent.engine.secrets import Redactor
from agent.engine.state import Question, RunState, fold
from agent.engine.storage import Store
from agent.errors import InputError, StoreError, nearest

UNFINISHED = ("waiting", "interrupted", "failed")
# Only these can overturn an answer or a cancellation, so a busy driver cannot keep one out.
RIVALS = ("question_answered", "run_cancelled", "driver_stopped")


@dataclass(frozen=True)
class RunEntry:
    run_id: str
    status: str  # also "damaged"
    name: str = ""
    kind: str = ""
    created: float = 0.0
    workspace: str | None = None
    project: str | None = None  # of a coding run


async def load_events(store: Store, run_id: str, notices: list[str] | None = None) -> list[ev.Event]:
    return await codec.decode(await store.read(run_id, notices=notices), store, run_id)


async def load_state(store: Store, run_id: str) -> RunState:
    return fold(await load_events(store, run_id))


async def list_runs(store: Store) -> list[RunEntry]:
    """Newest first. A run that ended is listed from its first and last events alone."""
    entries = []
    for run_id, ends in (await store.ends()).items():
        try:
            events = await codec.decode(ends or (), store, run_id)
            match events:
                case [ev.RunCreated() as created, ev.DriverStopped(status="completed" | "failed" as ended)]:
                    status: str = ended
                case _:
                    driven = await store.is_driven(run_id)  # asked first: a run that ends meanwhile is not interrupted
                    state = await load_state(store, run_id)
                    created, status = state.created, scheduler.run_status(state, driven)
            workspace, project = created.details.get("workspace"), created.details.get("project")
            entries.append(RunEntry(run_id, status, created.name, created.kind, created.ts, workspace, project))
        except StoreError:
            entries.append(RunEntry(run_id, "damaged"))
        except InputError:  # deleted meanwhile
            continue
    return sorted(entries, key=lambda entry: entry.created, reverse=True)


async def resolve(store: Store, reference: str) -> str:
    """A run's id, from a unique prefix or "last"."""
    if reference == "last":
        if entries := await list_runs(store):
            return entries[0].run_id
        raise InputError('There are no runs yet. Start one with: journeyman run "TASK"')
    matches = [run_id for run_id in await store.run_ids() if reference and run_id.startswith(reference)]
    if len(matches) > 1:
        raise InputError(f"'{reference}' matches several runs ({', '.join(sorted(matches)[:5])}). Type more of the id.")
    if not matches:
        raise InputError(f"There is no run '{reference}'. List them with: journeyman runs")
    return matches[0]


def answer_event(question: Question, choice: str, text: str | None = None, by: str = "person") -> ev.QuestionAnswered:
    if choice not in question.choices:
        raise InputError(f"'{choice}' does not answer '{question.id}'. Choose from: {', '.join(question.choices)}.")
    if choice in question.data.get("needs_text", ()) and not (text or "").strip():
        raise InputError(f"The choice '{choice}' for '{question.id}' needs words: add --text {question.id}=TEXT.")
    if question.kind == "limit" and choice == "approve" and text:
        try:
            is_higher = question.data["value"] < float(text) < math.inf
        except ValueError:
            is_higher = False
        if not is_higher:
            raise InputError(f"The new limit must be a number above {question.data['value']:g}, not '{text}'.")
    return ev.QuestionAnswered(id=question.id, choice=choice, text=text, by=by)


def open_question(state: RunState, question_id: str) -> Question:
    if question := state.open_questions.get(question_id):
        return question
    others = f" Open now: {', '.join(state.open_questions)}." if state.open_questions else " None is open."
    if (old := state.questions.get(question_id)) and old.answer:
        raise InputError(f"The question '{question_id}' was already answered ({old.answer.choice}).{others}")
    hint = nearest(question_id, state.open_questions) or others
    raise InputError(f"Run {state.run_id} has no open question '{question_id}'.{hint}")


async def answer(store: Store, run_id: str, answers: dict[str, tuple[str, str | None]], by: str = "person") -> None:
    """Record choices and texts by question id: all of them or, if one is wrong, none. A live driver follows."""

    def events(state: RunState) -> list[ev.Event]:
        return [answer_event(open_question(state, name), *answers[name], by) for name in answers]

    await _append(store, run_id, events)


async def cancel(store: Store, run_id: str) -> None:
    def cancellation(state: RunState) -> list[ev.Event]:
        if state.stopped == "completed":
            raise InputError(f"Run {run_id} has already completed.")
        return [] if state.cancelled else [ev.RunCancelled()]

    await _append(store, run_id, cancellation)


async def _append(store: Store, run_id: str, decide: Callable[[RunState], list[ev.Event]]) -> None:
    """Append what `decide` makes of the latest state; if a rival event lands meanwhile, it decides again."""
    events = await load_events(store, run_id)
    state, length = fold(events), len(events)
    while new := decide(state):
        if await store.append(run_id, await codec.encode(new, store, run_id, Redactor()), length, RIVALS):
            return
        for event in await codec.decode(await store.read(run_id, after=length), store, run_id, length):
            state.apply(event)
            length += 1
