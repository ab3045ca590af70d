"""Durable time. A sleep or a deadline is a moment in the journal, so no process has to wait for it."""

import asyncio
import math

from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.journal import Journal
from agent.engine.outcomes import Suspended
from agent.engine.state import RunState
from agent.run.values import Value

LONGEST_DOZE = 1.0  # after which a driver looks at the clock again, as the machine may have slept
SLEEPS_UNTIL: Value[float] = Value("sleeps until", float)
SLEPT: Value[None] = Value("slept", None)


async def sleep_until(context: StepContext, moment: float) -> None:
    """The first `moment` stands. That it has come is recorded too, so a clock that goes back starts no second sleep."""

    async def given() -> float:
        return moment

    until = await context.record(SLEEPS_UNTIL, given)

    async def come() -> None:
        if ev.now() < until:
            raise Suspended(until=until)

    await context.record(SLEPT, come)


async def wake_due(journal: Journal, writer: asyncio.Task[None]) -> None:
    """End each sleep whose time has come, and reject each question whose deadline has passed.

    It gives up if the journal's `writer` fails, after which no commit returns.
    """
    waking = asyncio.create_task(_wake_due(journal))
    try:
        await asyncio.wait([waking, writer], return_when=asyncio.FIRST_COMPLETED)
        if waking.done():
            waking.result()
    finally:
        waking.cancel()


async def _wake_due(journal: Journal) -> None:
    state, now = journal.state, ev.now()
    for step_id in [step_id for step_id, until in state.sleeping.items() if until <= now]:
        journal.emit(ev.StepWoken(step=step_id))
    for question in [question for question in state.open_questions.values() if question.has_expired]:
        await journal.commit()  # the question is then in the store, and any answer that came in time is known
        await journal.answer(ev.QuestionAnswered(id=question.id, choice="reject", by=ev.DEADLINE))


def patience(state: RunState, at_most: float | None) -> float | None:
    """Seconds until a driver must look again, if nothing happens."""
    if (wakes_at := state.wakes_at) is None:
        return at_most
    return min(max(wakes_at - ev.now(), 0), LONGEST_DOZE, math.inf if at_most is None else at_most)
