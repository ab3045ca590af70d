"""What is typed while a run works. A line goes into the run's journal, from where the model's next call takes it."""

import asyncio
from collections.abc import Sequence

from prompt_toolkit.application import get_app_session
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from agent.engine import events as ev
from agent.engine import runs
from agent.engine.state import RunState
from agent.errors import JourneymanError
from agent.executor.conversation import remarks_heard_by
from agent.executor.prompts import joined
from agent.run.view import ENDED
from agent.terminal import keyboard, slash
from agent.terminal.app import App
from agent.terminal.attachments import MENTION
from agent.terminal.progress import ProgressLines, is_turn
from agent.terminal.screen import ACCENT, styled

ENTER = (Keys.ControlM, Keys.ControlJ)
LONGEST_LINE = 10_000


class Steering:
    """An observer. The view starts and stops its listening, as questions come and go."""

    def __init__(self, app: App, view: ProgressLines) -> None:
        self._app, self._view = app, view
        self._input = get_app_session().input
        self._recording: list[asyncio.Task[None]] = []
        self._passed = 0  # how many of the run's remarks a model has heard, or the user has got back
        view.listen = self._listen
        view.typing, app.draft = app.draft, ""  # a line that was begun during the turn before this run

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        if isinstance(events[0], ev.RunCreated):
            self._passed = len(state.remarks)
        calls = (event for event in events if isinstance(event, ev.EffectStarted))
        self._passed = max([self._passed, *map(remarks_heard_by, calls)])

    def on_text(self, step: str, delta: str | None) -> None:
        pass

    def unheard(self) -> str:
        """The remarks that came after the model's last call. They are given once."""
        remarks = list(self._view.state.remarks.values()) if self._view.state else []
        late, self._passed = remarks[self._passed :], len(remarks)
        return "\n".join(late)

    def unsent(self) -> str:
        """The line that was being typed."""
        text, self._view.typing = self._view.typing, ""
        return text

    async def recorded(self) -> None:
        await asyncio.gather(*self._recording)

    async def finish(self) -> None:
        """Nothing that was typed is lost with the run's end, and after Ctrl-C nothing is sent unasked."""
        await self.recorded()
        app, stopped = self._app, self._view.state.stopped if self._view.state else None
        if stopped in ENDED and (late := self.unheard()):  # otherwise a resume hears it
            app.waiting.append(late)
        if stopped == "interrupted" and app.in_menu:
            app.draft = joined(*app.waiting, by="\n")
            app.waiting.clear()
        app.draft = joined(app.draft, self.unsent(), by="\n")
        while self._app.waiting and not self._app.in_menu:
            self._app.screen.warn(f"No model has read this: {self._app.waiting.popleft()}")

    def _listen(self, is_on: bool) -> None:
        loop = asyncio.get_running_loop()
        if is_on and keyboard.is_in_front():
            loop.add_reader(0, self._read)
        else:
            loop.remove_reader(0)

    def _read(self) -> None:
        if self._input.closed or not keyboard.is_in_front():
            self._listen(False)
            return
        keys = [key for key in self._input.read_keys() if key.key != Keys.CPRResponse]
        for key in keys:
            if key.key in ENTER and key is keys[-1]:  # one with more keys behind it is part of a paste
                self._send()
            else:
                self._view.typing = _edited(self._view.typing, key)[:LONGEST_LINE]

    def _send(self) -> None:
        text, self._view.typing = self._view.typing.strip(), ""
        state = self._view.state
        if len(text) < 2:
            return
        if state is None or is_turn(state) or slash.is_command(text) or MENTION.search(text):
            self._app.waiting.append(text)
            self._view.write(styled(("› ", ACCENT), text, ("  kept for when this ends", "dim")))
        else:
            self._recording.append(asyncio.create_task(self._record(state.run_id, text)))

    async def _record(self, run_id: str, text: str) -> None:
        try:
            await runs.remark(await self._app.session.store(), run_id, text)
        except JourneymanError:  # the run meets the same fault, and reports it
            self._app.waiting.append(text)
        else:
            self._view.write(styled(("› ", ACCENT), text, ("  the model gets this at its next turn", "dim")))


def _edited(text: str, key: KeyPress) -> str:
    if key.key == Keys.Backspace:
        return text[:-1]
    if key.key == Keys.ControlU:
        return ""
    if key.key in ENTER:
        return f"{text}\n"
    return text if isinstance(key.key, Keys) and key.key != Keys.BracketedPaste else text + key.data
