"""Reading what a person types."""

import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import Completer
from prompt_toolkit.filters import has_focus, is_done
from prompt_toolkit.history import FileHistory, History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output.plain_text import PlainTextOutput
from prompt_toolkit.styles import Style
from prompt_toolkit.utils import is_dumb_terminal

from agent.engine.secrets import Redactor
from agent.engine.threads import in_thread
from agent.terminal.screen import Screen, literal

STYLE = {
    "label": "ansicyan bold",
    "placeholder": "ansibrightblack",
    "bottom-toolbar": "noreverse ansibrightblack",
    "completion-menu": "bg:default default",
    "completion-menu.completion.current": "ansicyan bg:default noreverse bold",
    "completion-menu.meta.completion": "bg:default ansibrightblack",
    "completion-menu.meta.completion.current": "bg:default ansicyan",
}
PASTE_SECONDS = 0.05  # nobody types two line ends this close together


class CtrlC(Exception):
    """In place of KeyboardInterrupt, which would tear down the event loop."""


class SavedHistory(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(OSError):  # history is a convenience
            path = Path(str(self.filename))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            super().store_string(Redactor()(string))


class Prompt:
    """With no terminal, it reads lines from standard input."""

    def __init__(
        self,
        screen: Screen,
        completer: Completer | None = None,
        history: History | None = None,
        status: Callable[[], str] | None = None,
    ) -> None:
        self._screen = screen
        self._session: PromptSession[str] | None = None
        if not screen.interactive:
            return
        # Given to the prompt itself, an output would switch off its plain mode for such terminals.
        with create_app_session(output=PlainTextOutput(sys.stdout)) if is_dumb_terminal() else nullcontext():
            self._session = PromptSession(
                completer=completer,
                history=history,
                bottom_toolbar=status if screen.rich else None,
                key_bindings=_bindings(),
                multiline=True,
                prompt_continuation=lambda width, *_: " " * min(width, 2),
                reserve_space_for_menu=6 if completer else 0,
                style=Style.from_dict(STYLE),
                include_default_pygments_style=False,
                interrupt_exception=CtrlC,
            )
            self._session.app.renderer.cpr_not_supported_callback = None

    async def read(
        self, label: str = "", *, hint: str = "", draft: str = "", on_ready: Callable[[], None] | None = None
    ) -> str:
        """Raises EOFError at the end of input or on Ctrl-D, and CtrlC on an empty line."""
        label = literal(f"{label} › ".lstrip())
        if self._session is None:
            line = await in_thread(_next_line)
            self._screen.say(label, line)
            return line.strip()
        text = await self._session.prompt_async(
            [("class:label", label)],
            placeholder=lambda: [("class:placeholder", "" if is_done() else literal(hint))],
            default=draft,
            pre_run=on_ready,
            handle_sigint=False,
            set_exception_handler=False,
        )
        return text.strip()


def _next_line() -> str:
    """Unbuffered: a thread that is left waiting here must hold no lock when the process ends."""
    with open(sys.stdin.fileno() if sys.stdin else "/dev/null", "rb", buffering=0, closefd=not sys.stdin) as stream:
        if not (line := stream.readline()):
            raise EOFError
    return line.decode(errors="replace").rstrip("\r\n")


def _bindings() -> KeyBindings:
    keys, typing = KeyBindings(), has_focus("DEFAULT_BUFFER")
    pasted_at = 0.0

    @keys.add("enter", filter=typing)
    def send(event: KeyPressEvent) -> None:
        nonlocal pasted_at
        buffer = event.current_buffer
        # A terminal that does not mark a paste gives it away by sending more keys with this one.
        more = any(key.key != Keys.CPRResponse and key.data not in "\r\n" for key in event.key_processor.input_queue)
        if more or time.monotonic() - pasted_at < PASTE_SECONDS:
            pasted_at = time.monotonic()
            buffer.insert_text("\n")
        elif buffer.complete_state and buffer.complete_state.current_completion and not buffer.text.startswith("/"):
            buffer.complete_state = None
        elif buffer.document.char_before_cursor == "\\" and buffer.text:
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter", filter=typing)
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("c-c", filter=typing)
    def clear(event: KeyPressEvent) -> None:
        if event.current_buffer.text:
            event.current_buffer.reset()
        else:
            event.app.exit(exception=CtrlC)

    return keys
