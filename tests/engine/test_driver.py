"""What front ends rely on: observers, and a person who is asked while the run goes on."""

import asyncio

import pytest

from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.driver import Answer, Driver, Hooks
from agent.engine.handlers import HANDLERS
from agent.engine.journal import Journal
from agent.store.files import FileStore
from tests.support.workflows import approval


@pytest.fixture
def store(tmp_path):
    return FileStore(tmp_path)


async def drive(store, **hooks):
    created = ev.RunCreated(format=ev.FORMAT, run_id="r", name="r", kind="workflow", folder="outputs")
    journal = await Journal.create(store, created, ev.StepsAdded(steps=[approval("a"), approval("b")]))
    try:
        await asyncio.wait_for(Driver(journal, HANDLERS, Hooks(**hooks)).drive(None, {}), 20)
    finally:
        await journal.release()
    stored = await runs.load_state(store, "r")
    assert scheduler.statuses(stored) == scheduler.statuses(journal.state)
    return list(scheduler.statuses(stored).values())


async def test_a_person_may_answer_one_question_and_leave_another_open(store):
    async def asker(question):
        return Answer("approve") if question.id == "b" else None

    assert await drive(store, asker=asker) == ["waiting", "completed"]


async def test_of_two_answers_at_once_the_first_on_record_stands(store):
    async def asker(question):
        await runs.answer(store, "r", {question.id: ("reject", None)})
        return Answer("approve")

    assert await drive(store, asker=asker) == ["rejected", "rejected"]


async def test_a_prompt_is_withdrawn_when_its_question_is_answered_elsewhere(store):
    async def asker(question):
        await runs.answer(store, "r", {question.id: ("approve", None)})
        await asyncio.Event().wait()

    assert await drive(store, asker=asker) == ["completed", "completed"]


async def test_observers_see_only_what_is_stored_and_cannot_stop_the_run(store):
    seen, on_disk = [], []

    class Watcher:
        def on_events(self, events, state):
            seen.extend(events)
            on_disk.append((store.runs / "r" / "journal.jsonl").read_bytes().count(b"\n") == len(seen))
            raise RuntimeError("a broken view")

    assert await drive(store, observers=[Watcher()], policy=lambda question: Answer("approve")) == ["completed"] * 2
    assert all(on_disk) and seen == await runs.load_events(store, "r")


@pytest.mark.parametrize(
    ("late", "stop", "status"),
    [
        (ev.QuestionAnswered(id="a", choice="approve"), "waiting", "interrupted"),
        (ev.RunCancelled(), "waiting", "cancelled"),
        (ev.RunCancelled(), "completed", "completed"),
    ],
)
async def test_an_event_that_crosses_with_the_drivers_stop_means_the_same_in_either_order(store, late, stop, status):
    await drive(store, policy=lambda question: Answer("approve") if stop == "completed" else None)
    *before, stopped = await runs.load_events(store, "r")
    for ending in ([late, stopped], [stopped, late]):
        assert scheduler.run_status(runs.fold(before + ending), driven=False) == status


async def test_a_stop_that_comes_as_the_run_ends_loses_no_event(store):
    created = ev.RunCreated(format=ev.FORMAT, run_id="r", name="r", kind="workflow", folder="outputs")
    journal = await Journal.create(store, created)

    def stop_now(state):
        driving.cancel()

    async def drive_and_release():
        try:
            await Driver(journal, {}, Hooks(next_stage=stop_now)).drive(None, {})
        finally:
            await journal.release()

    driving = asyncio.create_task(drive_and_release())
    with pytest.raises(asyncio.CancelledError):
        await driving
    assert (await runs.load_state(store, "r")).stopped == "completed"
