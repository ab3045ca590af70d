"""The menu and the conversation after it."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from contextlib import suppress
from typing import TYPE_CHECKING

from prompt_toolkit.application import in_terminal

from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError
from agent.terminal import menu, slash
from agent.terminal.app import INTERRUPTED, App
from agent.terminal.attachments import Completions, attached
from agent.terminal.prompt import CtrlC, Prompt, SavedHistory
from agent.terminal.screen import ACCENT
from agent.words import counted
from use_cases import USE_CASES

if TYPE_CHECKING:
    from agent.engine.runs import RunEntry

FIRST_HINT = "an entry, a question or a task; @path attaches a file"
LATER_HINT = "a question, a change, or a new task"
BARE_COMMANDS = ("q", "quit", "exit", "help", "?", "menu")
MOST_UNFINISHED = 3
TWICE_SECONDS = 2.0

log = logging.getLogger(__name__)


async def converse(app: App, *, continues: bool = False) -> int:
    app.in_menu = True
    app.wants_menu = not continues
    menu.show_banner(app)
    repl = _Repl(app)
    if continues:
        status = await app.attempt(repl.take("/continue"))
        if app.talk is None:
            return status
    while not app.leaving:
        status = await app.attempt(repl.turn())
    return INTERRUPTED if status == INTERRUPTED else 0


class _Repl:
    def __init__(self, app: App) -> None:
        self._app, self._screen = app, app.screen
        history = SavedHistory(app.session.places.storage / "history")
        self._prompt = Prompt(app.screen, Completions(), history, app.status_line)
        self._cases = USE_CASES
        self._entries = [] if app.wants_menu else menu.entries(app, self._cases)
        self._loading: asyncio.Task[None] | None = None
        self._warming: asyncio.Task[None] | None = None
        self._interrupted_at = 0.0

    async def turn(self) -> int | None:
        app = self._app
        if app.wants_menu:
            await self._show_menu()
        if app.aside and not (app.waiting or app.draft):
            from agent.terminal.conversation import return_to_review

            return await self._guarded(return_to_review(app))
        try:
            message = app.waiting.popleft() if app.waiting else await self._read()
        except EOFError:
            app.leaving = True
            return None
        except CtrlC:
            app.leaving = time.monotonic() - self._interrupted_at < TWICE_SECONDS
            self._interrupted_at = time.monotonic()
            if not app.leaving:
                self._screen.say(("Ctrl-C again, Ctrl-D or /quit leaves.", "dim"))
            return None
        return await self.take(message)

    async def take(self, message: str) -> int | None:
        if not message:
            return None
        return await self._guarded(self._obey(f"/{message}" if message.lower() in BARE_COMMANDS else message))

    async def _guarded(self, work: Awaitable[int | None]) -> int | None:
        app = self._app
        try:
            return await work
        except (CtrlC, EOFError):  # at one of a menu entry's questions
            return None
        except (JourneymanError, OSError):
            raise
        except Exception as error:  # a bug must not end the conversation
            log.exception("A command failed")
            raise JourneymanError(
                f"A bug in Journeyman: {error!r}. Its traceback is in {app.session.log_file}"
            ) from error
        finally:
            if not app.leaving:
                self._screen.say()

    async def _read(self) -> str:
        app = self._app
        draft, app.draft = app.draft, ""
        hint = LATER_HINT if app.talk else FIRST_HINT
        return await self._prompt.read(hint=hint, draft=draft, on_ready=self._start_loading)

    async def _show_menu(self) -> None:
        self._app.wants_menu = False
        self._entries = menu.entries(self._app, self._cases)
        self._screen.say()
        menu.show_entries(self._app, self._entries)
        self._screen.say()
        if not self._screen.interactive and not self._loading:
            self._loading = asyncio.create_task(self._load())
            await self._loading

    def _start_loading(self) -> None:
        self._loading = self._loading or asyncio.create_task(self._load(after=0.05))

    async def _load(self, after: float = 0.0) -> None:
        """All that the menu did not wait for. It starts once the prompt is drawn."""
        await asyncio.sleep(after)
        app, session, unfinished = self._app, self._app.session, []
        notices: list[str] = []
        session.on_notice = notices.append
        try:
            self._cases = await in_thread(lambda: session.use_cases)
            unfinished = [run for run in await session.unfinished() if run.status != "failed"]
        except Exception as error:  # the prompt still works, and the command that needs this part reports it again
            log.exception("Looking for unfinished runs failed")
            notices.append(str(error))
        finally:
            session.on_notice = self._screen.warn
        shown = len(self._entries)
        if self._cases != USE_CASES:
            self._entries += menu.entries(app, self._cases)[shown:]
        if notices or unfinished or self._entries[shown:]:
            async with in_terminal():
                self._announce(notices, self._entries[shown:], unfinished)
        if self._screen.interactive:
            self._warming = asyncio.create_task(self._warm_up())

    def _announce(self, notices: list[str], added: list[menu.MenuEntry], unfinished: list["RunEntry"]) -> None:
        for notice in notices:
            self._screen.warn(notice)
        if added:
            menu.show_entries(self._app, self._entries, skip=len(self._entries) - len(added))
            self._screen.say()
        if unfinished:
            how = ("/resume ID", ACCENT), " carries on"
            self._screen.hang("", f"{counted(len(unfinished), 'unfinished run')}: ", *how)
            menu.show_unfinished(self._app, unfinished[:MOST_UNFINISHED])
            self._screen.say()

    async def _warm_up(self) -> None:
        with suppress(ImportError):  # the first use reports it
            await in_thread(self._app.session.warm_up)

    async def _obey(self, message: str) -> int | None:
        if self._loading and message.lower() not in ("/q", "/quit", "/exit"):
            await asyncio.shield(self._loading)
        if slash.is_command(message):
            return await slash.run(self._app, message)
        if not (self._app.talk and self._app.talk.has_asked and self._screen.interactive):
            offered, key = menu.keyed(self._entries), message.rstrip(".").lower()
            if key in offered:
                return await offered[key].start()
            if key.isdecimal():
                last = max(filter(str.isdecimal, offered), key=int)
                raise InputError(f"The menu goes from 1 to {last}. /new shows it again.")
            if len(key) < 2 and key.isascii() and self._screen.interactive:
                raise InputError(f"Nothing is waiting for '{message}', so it was not sent.")
        try:
            text, inputs = attached(message)
        except InputError:
            self._app.draft = message
            raise
        from agent.terminal.conversation import reply  # it loads the engine, which the first prompt does without

        return await reply(self._app, text, inputs)
