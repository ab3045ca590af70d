"""What any process may do with a stored run: find it, read it, answer it, cancel it."""

import asyncio
import math
from collections.abc import AsyncGenerator, Callable, Collection
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

from agent.engine import codec, scheduler
from agent.engine import events as ev
from agent.engine.secrets import Redactor
from agent.engine.state import RunState, fold
from agent.engine.step_state import Question
from agent.engine.storage import Listed, NewerError, Store, Stored
from agent.errors import InputError, StoreError, nearest
from agent.run.questions import TAKE, ChangeReview, HigherLimit, choices_needing_text, topic_of

UNFINISHED = ("waiting", "interrupted", "failed")
FINISHED = ("completed", "cancelled")
# Only these can overturn an answer or a cancellation, so a busy driver cannot keep one out.
RIVALS = ("question_answered", "run_cancelled", "driver_stopped")
SMALLEST_PAGE, LARGEST_PAGE = 20, 500

Describe = Callable[[RunState], Stored]  # what else a listing wants to know of a run. It is kept with the summary.


@dataclass(frozen=True)
class RunEntry:
    run_id: str
    status: str  # also "damaged", and "upgrade" for a run that a newer release wrote
    name: str = ""
    kind: str = ""
    created: float = 0.0
    workspace: str | None = None
    project: str | None = None  # of a coding run
    period: str | None = None
    described: Stored = field(default_factory=dict, compare=False)
    wakes_at: float | None = None
    is_sleeping: bool = False  # it waits for its time alone, and for no person


async def load_events(store: Store, run_id: str, notices: list[str] | None = None) -> list[ev.Event]:
    return await codec.decode(await store.read(run_id, notices=notices), store, run_id)


async def load_state(store: Store, run_id: str) -> RunState:
    return fold(await load_events(store, run_id))


async def list_runs(store: Store, limit: int | None = None, settled: Collection[str] = ()) -> list[RunEntry]:
    """Newest first, without the runs whose last event gives one of the `settled` statuses."""
    entries = []
    async with aclosing(each_run(store, limit or LARGEST_PAGE, settled)) as found:
        async for entry in found:
            entries.append(entry)
            if len(entries) == limit:
                break
    return entries


async def each_run(
    store: Store, wanted: int, settled: Collection[str] = (), describe: Describe | None = None
) -> AsyncGenerator[RunEntry, None]:
    """Newest first, about `wanted` at a time. Only a journal that has changed since it was last listed is read."""
    async with aclosing(_pages(store, wanted, settled)) as pages:
        async for page in pages:
            for entry in await _entries(store, page, describe):
                yield entry


async def ids_of_runs(store: Store, settled: Collection[str] = ()) -> list[str]:
    """Of the runs that `list_runs` gives, without reading their journals."""
    return [run.run_id async for page in _pages(store, LARGEST_PAGE, settled) for run in page]


async def _pages(store: Store, wanted: int, settled: Collection[str]) -> AsyncGenerator[list[Listed], None]:
    size, before = min(max(wanted, SMALLEST_PAGE), LARGEST_PAGE), None
    while True:
        yield (page := await store.newest(size, before, settled))
        if len(page) < size:
            return
        before = page[-1].number, page[-1].run_id
        await asyncio.sleep(0)


async def _entries(store: Store, page: list[Listed], describe: Describe | None) -> list[RunEntry]:
    entries, summarised = [], []
    for run in page:
        try:
            status, summary = await _standing(store, run, describe)
        except NewerError:
            entries.append(RunEntry(run.run_id, "upgrade"))
        except StoreError:
            entries.append(RunEntry(run.run_id, "damaged"))
        except InputError:  # deleted meanwhile
            continue
        else:
            facts = [*summary["facts"], summary["period"], summary.get("described", {})]
            entries.append(RunEntry(run.run_id, status, *facts, *summary.get("timing", ())))
            if summary != run.summary:
                summarised.append(run._replace(summary=summary))
    if summarised:
        await store.keep_summaries(summarised)
    return entries


async def _standing(store: Store, run: Listed, describe: Describe | None) -> tuple[str, Stored]:
    """A run's status and summary. The summary that the store kept serves, unless the run may have been cut off."""
    kept = run.summary or {}
    is_whole = "period" in kept and (describe is None or "described" in kept)
    summary = kept if kept.get("store") == str(store.path) and is_whole else None
    if summary and summary["undriven"] == summary["driven"]:
        return summary["undriven"], summary
    # Asked first, so that a run that ends meanwhile is not taken for an interrupted one.
    is_driven = await store.is_driven(run.run_id)
    if summary is None or not is_driven:
        summary = await _summarise(store, run.run_id, describe)
    return summary["driven" if is_driven else "undriven"], summary


async def _summarise(store: Store, run_id: str, describe: Describe | None) -> Stored:
    """What a listing shows, with the status for when a process holds the run and for when none does."""
    await asyncio.sleep(0)
    state = await load_state(store, run_id)
    created, details = state.created, state.details
    return {
        "store": str(store.path),  # a project inside the home moves with it
        "driven": scheduler.run_status(state, driven=True),
        "undriven": scheduler.run_status(state, driven=False),
        "facts": [created.name, created.kind, created.ts, details.workspace, details.project],
        "period": state.period,  # beside the facts, which a process of an earlier release unpacks whole
        "timing": [state.wakes_at, scheduler.is_sleeping(state)],
    } | ({"described": describe(state)} if describe else {})


async def _last(store: Store) -> str:
    """The run that was started last, whether or not it can be read."""
    newest = await store.newest(1)
    if not newest:
        raise InputError('There are no runs yet. Start one with: journeyman run "TASK"')
    if newest[0].is_guessed:
        raise StoreError(
            f"Which run was started last cannot be told: run {newest[0].run_id} is damaged at its first event. "
            "Name a run by its id, or restore or delete that one."
        )
    return newest[0].run_id


async def resolve(store: Store, reference: str) -> str:
    """A run's id, from a unique prefix or "last"."""
    if reference == "last":
        return await _last(store)
    matches = [run_id for run_id in await store.run_ids() if reference and run_id.startswith(reference)]
    if reference in matches:  # a name that a program gave may be the start of another
        return reference
    if len(matches) > 1:
        raise InputError(f"'{reference}' matches several runs ({', '.join(sorted(matches)[:5])}). Type more of the id.")
    if not matches:
        raise InputError(f"There is no run '{reference}'. List them with: journeyman runs")
    return matches[0]


def answer_event(question: Question, choice: str, text: str | None = None, by: str = "person") -> ev.QuestionAnswered:
    if question.has_expired:
        raise InputError(f"The deadline of '{question.id}' has passed, which counts as a rejection.")
    if choice not in question.choices:
        raise InputError(f"'{choice}' does not answer '{question.id}'. Choose from: {', '.join(question.choices)}.")
    if choice in choices_needing_text(question) and not (text or "").strip():
        raise InputError(f"The choice '{choice}' for '{question.id}' needs words: add --text {question.id}=TEXT.")
    topic = topic_of(question)
    if isinstance(topic, HigherLimit) and choice == "approve" and text and not _is_above(text, topic.value):
        raise InputError(f"The new limit must be a number above {topic.value:g}, not '{text}'.")
    if isinstance(topic, ChangeReview) and choice == TAKE:
        topic.taking(text or "")
    return ev.QuestionAnswered(id=question.id, choice=choice, text=text, by=by)


def _is_above(text: str, limit: float) -> bool:
    try:
        return limit < float(text) < math.inf
    except ValueError:
        return False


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


async def remark(store: Store, run_id: str, text: str) -> None:
    """Record what a person says while the run works. A live driver follows."""
    await _append(store, run_id, lambda _: [ev.RemarkMade(text=text)])


async def cancel(store: Store, run_id: str) -> None:
    def cancellation(state: RunState) -> list[ev.Event]:
        if state.stopped == "completed":
            raise InputError(f"Run {run_id} has already completed.")
        return [] if state.cancelled else [ev.RunCancelled()]

    await _append(store, run_id, cancellation)


async def settle(store: Store, state: RunState) -> None:
    """Tell the store when the run next needs a driver, unless that is at once. All of `state` must be stored."""
    if (status := scheduler.run_status(state, driven=False)) != "interrupted":
        with suppress(StoreError, InputError):  # it then stays due, and whoever finds it so does this
            await store.settle(state.run_id, state.length, state.wakes_at if status == "waiting" else None)


async def _append(store: Store, run_id: str, decide: Callable[[RunState], list[ev.Event]]) -> None:
    """Append what `decide` makes of the latest state; if a rival event lands meanwhile, it decides again."""
    events = await load_events(store, run_id)
    state, length = fold(events), len(events)
    while new := decide(state):
        if await store.append(run_id, await codec.encode(new, store, run_id, Redactor()), length, RIVALS):
            for event in new:
                state.apply(event)
            return await settle(store, state)
        for event in await codec.decode(await store.read(run_id, after=length), store, run_id, length):
            state.apply(event)
            length += 1
