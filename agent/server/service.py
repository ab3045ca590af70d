"""What the routes stand on: it starts, answers and cancels runs, and sees to it that none is left undriven."""

import asyncio
import logging
import math
import os
import re
import secrets
import shlex
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException

from agent.coding.team import undo_steps
from agent.documents.options import ReadingOptions
from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.assignment import Assignment
from agent.engine.files import InputFile
from agent.engine.secrets import withhold
from agent.engine.state import RunState, fold
from agent.engine.step_state import Question
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError, RunBusyError, StoreError, missing_extra, nearest
from agent.orchestrator import inputs as kept_inputs
from agent.orchestrator.flow import retries
from agent.orchestrator.origin import model_of
from agent.run.details import RunOptions
from agent.run.questions import HigherLimit, choices_needing_text, topic_of
from agent.run.steps import UndoStep
from agent.server import intake, raising, uploads
from agent.server.dispatch import Dispatcher, LocalDispatcher
from agent.server.driving import TurnTaker, add_work
from agent.server.kept import KeptFiles
from agent.server.refusals import Refusal, conflict
from agent.server.run_policy import DOWNLOAD, SHELL, RunPolicy
from agent.server.shared_state import open_shared_state
from agent.server.views import View
from agent.server.wakeups import Wakeups
from agent.wiring.session import Session

HOUR = 3600
SWEEP_SECONDS = 30.0
CHECKS_AT_ONCE = 2  # the others wait, as each takes a thread and a database
RUN_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
NO_LONGER_OPEN = "This question is no longer open, so your answer was not used. It may have been answered elsewhere."

log = logging.getLogger(__name__)


class Service:
    store: Store
    dispatcher: Dispatcher

    def __init__(self, session: Session) -> None:
        self.session, self.settings = session, session.settings
        self.token = self.settings.token or secrets.token_urlsafe(32)
        withhold("JOURNEYMAN_TOKEN", self.token)
        self.projects = [Path(os.path.realpath(os.path.expanduser(folder))) for folder in self.settings.project]
        if missing := [folder for folder in self.projects if not folder.is_dir()]:
            raise InputError(f"The project {missing[0]} is not a folder. Check --project.")
        self.run_policy = RunPolicy.of_server(self.settings, self.projects)
        self.shared = open_shared_state(self.settings.store, session.places.storage)
        self.wakeups = Wakeups()
        self.checking = asyncio.Semaphore(CHECKS_AT_ONCE)
        self._sweeper: asyncio.Task[None] | None = None

    async def open(self) -> None:
        self.store = await self.session.store()
        self._kept = KeptFiles(self.store, bool(self.settings.temporal))
        self.registry = (await self.session.services_for()).registry
        known = [SHELL, DOWNLOAD, *self.registry.names()]
        for name in {entry.partition(" ")[0] for entry in self.settings.allow}.difference(known):
            self.session.on_notice(f"--allow {name} names no tool of this server.{nearest(name, known)}")
        self.session.watchers.append(self.wakeups)
        turn_taker = await TurnTaker.open(self.session, self.shared)
        self.origin = turn_taker.belonging.origin_of_new_runs()
        self.dispatcher = self._dispatcher(turn_taker)
        await self.dispatcher.start()
        self._sweeper = asyncio.create_task(self._keep_sweeping())

    def _dispatcher(self, turn_taker: TurnTaker) -> Dispatcher:
        if not self.settings.temporal:
            return LocalDispatcher(self.session, turn_taker, self.shared)
        try:
            from agent.server.cluster.dispatch import TemporalDispatcher  # Temporal's SDK is an extra
        except ModuleNotFoundError:
            raise missing_extra("--temporal", "cluster") from None
        return TemporalDispatcher(self.settings.temporal, turn_taker, self.session.on_notice)

    async def close(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
            await self.dispatcher.close()
        await self.shared.close()

    def model_of(self, state: RunState) -> str:
        return model_of(state) or self.session.model

    def reading_of(self, state: RunState) -> ReadingOptions:
        """The run's own choices, and the server's where it made none."""
        return ReadingOptions.of(RunOptions.read(self.settings.lasting | state.details.options.stored()))

    async def is_driven(self, run_id: str) -> bool:
        """Like every method here, it refuses an unknown run with 404."""
        with _finding(run_id):
            return await self.store.is_driven(run_id)

    async def events(self, run_id: str) -> list[ev.Event]:
        with _finding(run_id):
            return await runs.load_events(self.store, run_id)

    async def as_it_ran(self, run_id: str) -> tuple[RunState, list[str]]:
        """With the data that it had, or else with a notice that the store no longer has that."""
        events = await self.events(run_id)
        try:
            location, _ = await kept_inputs.locate(self.store, fold(events), self.session.places.cache)
        except InputError as error:
            return fold(events), [str(error)]
        return fold(events, location), []

    async def view(self, run_id: str) -> View:
        driven = await self.is_driven(run_id)  # asked first: a run that ends meanwhile must not look interrupted
        events = await self.events(run_id)
        state, held = fold(events), None
        if not driven and scheduler.needs_driver(state):
            with suppress(StoreError):  # a run can be shown without the shared state
                held = await self.dispatcher.why_held(state)
        return View(state, driven, len(events), held, await self._kept.only_in_store(state))

    async def start(
        self,
        client: str,
        build: Callable[[list[InputFile]], Assignment],
        files: Sequence[uploads.Upload] = (),
        *,
        auto_plan: bool = False,
    ) -> str:
        """Store the run that `build` makes of the uploads, and have it driven. A refused request does not count."""
        stamp = await self.count("runs", client, self.settings.runs_per_hour)
        folder = uploads.folder_of(self.session.places, secrets.token_hex(6))
        try:
            assignment = await in_thread(lambda: build(uploads.save(folder, files)))
            if files:
                assignment = intake.named(assignment, folder.name, self.session.places.storage)
            policy = replace(self.run_policy, auto_plan=auto_plan or self.run_policy.auto_plan)
            details = assignment.details | policy.stored_with(assignment.run_id)
            runner = await self.session.runner([], None, resuming=False)
            await runner.create(replace(assignment, details=details, trusted=False), self.origin)
        except Exception:
            shutil.rmtree(folder, ignore_errors=True)
            await self.shared.update("runs-started", lambda counts: _without(counts or {}, client, stamp))
            raise
        await self._wake(assignment.run_id)
        return assignment.run_id

    async def count(self, what: str, client: str, most: int) -> float:
        """Count one more against a client's hour, or refuse with 429."""
        now = round(time.time(), 3)

        def add(counts: dict[str, list[float]] | None) -> dict[str, list[float]]:
            recent = {who: [t for t in times if t > now - HOUR] for who, times in (counts or {}).items()}
            if len(own := sorted(recent.get(client, ()))) >= most:
                wait = math.ceil(own[-most] + HOUR - now) if most else HOUR
                detail = f"This address has had its {most} new {what} for the hour. Try again in {wait} s."
                raise HTTPException(429, detail, {"Retry-After": str(wait)})
            return {who: times for who, times in recent.items() if times} | {client: [*own, now]}

        await self.shared.update(f"{what}-started", add)
        return now

    async def answer(self, run_id: str, question_id: str, choice: str, text: str | None) -> None:
        state = (await self.view(run_id)).state
        try:
            question = runs.open_question(state, question_id)
        except InputError as error:
            raise Refusal(409 if question_id in state.questions else 404, str(error), NO_LONGER_OPEN) from None
        if choice in choices_needing_text(question) and not (text or "").strip():
            raise InputError(f"The choice '{choice}' needs words in 'text'.")
        runs.answer_event(question, choice, text)
        if choice != "reject":
            choice, text = self._within_policy(state, question, choice, text)
        try:
            await runs.answer(self.store, run_id, {question_id: (choice, text)}, ev.CLIENT)
        except InputError as error:  # another answer came first
            raise Refusal(409, str(error), NO_LONGER_OPEN) from None
        await self._wake(run_id)

    def _within_policy(self, state: RunState, asked: Question, choice: str, text: str | None) -> tuple[str, str | None]:
        """This server's policy decides what a client may grant, whoever started the run."""
        model = self.model_of(state)
        if refusal := self.run_policy.refusal(asked, model):
            raise HTTPException(403, f"{refusal} Over HTTP, this question can only be rejected.")
        if choice != "approve" and (project := state.details.project):
            intake.served(project, self.projects)  # words for the coding team can have it read any file there
        if isinstance(topic := topic_of(asked), HigherLimit):
            ceiling = self.run_policy.ceiling(topic.limit, model)
            if text and float(text) > ceiling:
                raise HTTPException(403, f"This server lets a client raise the limit to {ceiling:g} at most.")
            text = text or str(min(topic.proposed, ceiling))
        return "approve" if asked.kind == "permission" else choice, text

    async def resume(self, client: str, run_id: str, *, raises_limit: bool = False) -> None:
        """Have a failed or interrupted run go on. It may cost as much as a new one, and counts as one."""
        view = await self.view(run_id)
        model = self.model_of(view.state)

        def raised(state: RunState) -> list[ev.Event]:
            return raising.events(state, self.run_policy, model) if raises_limit else []

        if not (view.run.may_resume or raised(view.state)):
            raise conflict(view.held or f"Resuming would get run {run_id} no further: it is {_standing(view)}.", run_id)
        await self.count("runs", client, self.settings.runs_per_hour)
        await self._add_work(run_id, lambda state: [*raised(state), *retries(state, [])])

    async def undo(self, run_id: str) -> None:
        state = (await self.view(run_id)).state
        if project := state.details.project:
            try:
                intake.served(project, self.projects)
            except Refusal as refusal:
                advice = f"This server may not change {project}. To undo it in a terminal: {self._undo_command(run_id)}"
                raise Refusal(403, refusal.detail, advice) from None
        await self._add_work(run_id, _undoing)

    def _undo_command(self, run_id: str) -> str:
        home = ["--home", str(self.session.places.storage.parent)] if self.settings.home else []
        return shlex.join(["journeyman", "undo", run_id, *home])

    async def _add_work(self, run_id: str, work: Callable[[RunState], Sequence[ev.Event]]) -> None:
        try:
            await add_work(self.store, run_id, work)
        except (InputError, RunBusyError) as error:
            raise conflict(str(error), run_id) from None
        await self._wake(run_id)

    async def cancel(self, run_id: str) -> None:
        await self.is_driven(run_id)
        try:
            await runs.cancel(self.store, run_id)
        except InputError as error:
            raise conflict(str(error), run_id) from None
        await self._wake(run_id)

    async def _wake(self, run_id: str) -> None:
        self.wakeups.wake(run_id)
        try:
            await self.dispatcher.wake(run_id)
        except JourneymanError as error:  # the request is stored, so it has succeeded
            log.warning("Run %s is left for the next sweep: %s", run_id, error)

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                await uploads.drop_old(self.session.places, self.store, self.settings.keep_uploads)
            except Exception:
                log.exception("Dropping old uploads failed")
            await asyncio.sleep(SWEEP_SECONDS)


@contextmanager
def _finding(run_id: str) -> Iterator[None]:
    plain = "There is no run of that name: it may have been deleted. Choose one from the list, or start a new one."
    missing = Refusal(404, f"There is no run {run_id[:100]!r}. GET /runs lists them.", plain)
    if not RUN_ID.fullmatch(run_id):
        raise missing
    try:
        yield
    except InputError:
        raise missing from None


def _undoing(state: RunState) -> list[ev.Event]:
    if state.cancelled:
        raise InputError(f"Run {state.run_id} was cancelled, so nothing more can be done in it.")
    if any(isinstance(step.spec, UndoStep) and step.status == "pending" for step in state.steps.values()):
        return []  # a second request for the same undo
    return [undo_steps(state)]


def _standing(view: View) -> str:
    if view.state.open_questions:
        return "waiting for an answer"
    if scheduler.is_sleeping(view.state):
        return "sleeping, and wakes by itself"
    return "rejected" if view.status == "failed" else view.status


def _without(counts: dict[str, Any], client: str, stamp: float) -> dict[str, Any]:
    with suppress(KeyError, ValueError):
        counts[client].remove(stamp)
    return counts
