"""Opens a stored run for a command that works from it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from agent.engine import events as ev
from agent.engine.codec import with_keys
from agent.engine.secrets import Redactor
from agent.engine.state import RunState, fold
from agent.errors import InputError
from agent.orchestrator import inputs as kept_inputs
from agent.repeat.rewriting import each_text
from agent.terminal.app import App
from agent.wiring.homes import Move


async def to_repeat(app: App, reference: str | None) -> RunState:
    """A run's state with the keys in its definition put back from the environment, and its paths in this home."""
    redact = Redactor()
    created, *events = (with_keys(event, redact) for event in await app.events(reference))
    assert isinstance(created, ev.RunCreated)
    home = app.session.places.storage.parent
    has_come_along = created.home and Path(created.folder).is_relative_to(home)  # or it only shares a database
    move = Move(str(home), (str(created.home),) if has_come_along else ())
    created = replace(created, task=move(created.task), parameters=each_text(created.parameters, move))
    moved = (
        replace(event, steps=each_text(event.steps, move), parameters=each_text(event.parameters, move))
        if isinstance(event, ev.StepsAdded)
        else event
        for event in events
    )
    return fold([created, *moved])


@asynccontextmanager
async def as_it_ran(app: App, reference: str | None) -> AsyncIterator[RunState]:
    """The run with the data that it had, read as it read it, even if those files have changed since."""
    events = await app.events(reference)
    state = fold(events)
    try:
        location, _ = await kept_inputs.locate(await app.session.store(), state, app.session.places.cache)
        state = fold(events, location)
    except InputError as error:
        app.screen.warn(str(error))
    with app.session.as_in(state):
        yield state
