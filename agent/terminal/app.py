"""What every command works with, and the one place where errors and signals become exit statuses.

The engine is imported on first use: the help and the first prompt do without it.
"""

import asyncio
import re
import shlex
import signal
import sys
from collections import deque
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from agent.errors import InputError, JourneymanError
from agent.run.ids import short_id
from agent.terminal.screen import Screen, literal
from agent.tracer.text import dollars
from agent.wiring.session import Session

if TYPE_CHECKING:
    from agent.engine.events import Event
    from agent.engine.state import RunState, Totals
    from agent.terminal.talk import Talk

INTERRUPTED = 130


def exit_status(error: JourneymanError) -> int:
    return 2 if isinstance(error, InputError) else 1


def spent_text(usage: "Totals") -> str:
    tokens = f"{usage.input_tokens + usage.output_tokens:,} tokens"
    if not usage.model_calls:
        return tokens
    return f"{tokens} · {'cost unknown' if usage.cost_usd is None else dollars(usage.cost_usd)}"


class App:
    def __init__(self, session: Session, screen: Screen) -> None:
        self.session, self.screen = session, screen
        session.on_notice = screen.warn
        self.in_menu = False
        self.wants_menu = True
        self.leaving = False
        self.current: str | None = None  # the run that the conversation is about
        self.turn: str | None = None  # the latest message's, unless a run was driven since
        self.talk: Talk | None = None
        self.waiting: deque[str] = deque()  # messages that were typed before the prompt was back
        self.draft = ""  # what the prompt starts with
        self.aside: str | None = None  # the review that was left for a message, and is put again after it
        self.noticed: set[str] = set()
        self.spent: Totals | None = None  # by this process
        self._task: asyncio.Task[int] | None = None

    def start_afresh(self) -> None:
        self.current = self.turn = self.talk = self.aside = None
        self.noticed.clear()

    def warn_once(self, notice: str) -> None:
        """Every message of a conversation brings the same notes on its files, and every resume those of its run."""
        if notice not in self.noticed:
            self.noticed.add(notice)
            self.screen.warn(notice)

    def catch_signals(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGINT, self.interrupt)
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                loop.add_signal_handler(number, self._terminate)

    def interrupt(self) -> None:
        if self._task:
            self._task.cancel()

    def _terminate(self) -> None:
        self.leaving = True
        self.interrupt()

    async def attempt(self, work: Coroutine[Any, Any, int | None]) -> int:
        """Do one command, in a task that Ctrl-C cancels."""

        async def reporting() -> int:
            try:
                return await work or 0
            except JourneymanError as error:
                self.screen.fail(str(error), **({"run_id": self.current} if self.current else {}))
                return exit_status(error)
            except OSError as error:
                self.screen.fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}")
                return 1

        self._task = asyncio.create_task(reporting())
        try:
            return await self._task
        except asyncio.CancelledError:
            self.screen.data({"error": "Interrupted."})
            return INTERRUPTED

    async def find(self, reference: str | None) -> str:
        """With none named: the conversation's run, or else the latest."""
        from agent.engine import runs

        return await runs.resolve(
            await self.session.store(), (self.current or "last") if reference is None else reference
        )

    async def events(self, reference: str | None) -> list["Event"]:
        from agent.engine import runs

        notices: list[str] = []
        events = await runs.load_events(await self.session.store(), await self.find(reference), notices)
        for notice in notices:
            self.screen.warn(notice)
        return events

    async def traced(self, reference: str | None) -> list["Event"]:
        """Like `events`, for commands that also explain a turn of a conversation."""
        from agent.engine import runs

        if reference is not None or self.turn is None:
            try:
                return await self.events(reference)
            except InputError:
                turns = await self.session.turns.run_ids()
                if reference in (None, "", "last") or not any(turn.startswith(str(reference)) for turn in turns):
                    raise
        store = self.session.turns
        return await runs.load_events(store, await runs.resolve(store, reference or str(self.turn)))

    async def state(self, reference: str | None) -> "RunState":
        from agent.engine.state import fold

        return fold(await self.events(reference))

    def status_line(self) -> str:
        parts = [literal(self.session.model_in_words), spent_text(self.spent) if self.spent else "0 tokens"]
        if self.current:
            parts.append(f"run {short_id(self.current)}")
        return " " + " · ".join([*parts, "/help"])

    def command_line(self, *words: str) -> str:
        """A command that works as printed: it names this program, and the same home and store."""
        if self.in_menu:
            return f"/{shlex.join(words)}"
        settings = self.session.settings
        program = [sys.executable, sys.argv[0]] if sys.argv[0].endswith(".py") else ["journeyman"]
        where = ["--home", str(self.session.places.storage.parent)] if "home" in settings.flagged else []
        if "store" in settings.flagged and settings.store:
            where += ["--store", re.sub(r"(://[^:/@]*:|password=)[^@&]+", r"\1PASSWORD", settings.store)]
        return shlex.join([*program, *words, *where])
