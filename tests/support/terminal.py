"""The real program, as a command or in a pseudo-terminal, with a home and settings of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pexpect
import pyte

ROOT = Path(__file__).parents[2]
# As the installed command starts, so that a `.env` in the checkout plays no part.
PROGRAM = [sys.executable, "-c", "import sys; from agent.cli import main; sys.exit(main())"]
PATIENCE = 120


def environment(folder, **more):
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    own = {"HOME": str(folder / "user"), "JOURNEYMAN_HOME": str(folder / "home"), "HF_HUB_OFFLINE": "1"}
    return kept | own | {"PYTHONPATH": str(ROOT), "TERM": "xterm-256color", "LANG": "C.UTF-8"} | more


def start(folder, *words, **more):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*PROGRAM, *words], cwd=folder, env=environment(folder, **more), text=True, **pipes)


def workflow(folder, *steps, name="flow.json"):
    (folder / name).write_text(json.dumps({"steps": steps}))
    return name


def tool_step(id, tool, after=(), **inputs):
    return {"id": id, "type": "tool", "tool": tool, "inputs": inputs, "depends_on": list(after)}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


class Terminal:
    def __init__(self, folder, words, columns, more):
        self.child = pexpect.spawn(
            PROGRAM[0], [*PROGRAM[1:], *words], cwd=folder, env=environment(folder, **more), dimensions=(40, columns)
        )
        self.screen = pyte.HistoryScreen(columns, 40, history=2000)
        self.screen.write_process_input = self.child.send  # it answers when asked where the cursor is
        self._stream = pyte.ByteStream(self.screen)
        self.raw = b""

    @property
    def text(self):
        """All that a person could scroll through."""
        above = ("".join(line[x].data for x in range(self.screen.columns)) for line in self.screen.history.top)
        return "\n".join(line.rstrip() for line in (*above, *self.screen.display))

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.text
            try:
                with suppress(pexpect.TIMEOUT):
                    data = self.child.read_nonblocking(65536, 0.05)
                    self.raw += data
                    self._stream.feed(data)
            except pexpect.EOF:
                assert condition(), self.text

    def see(self, text, times=1):
        self.until(lambda: self.text.count(text) >= times)

    def _is_at(self, label):
        cursor = self.screen.cursor
        return self.screen.display[cursor.y][: cursor.x] == f"{label} › ".lstrip()

    def prompt(self, label=""):
        """Wait until the cursor stands in an empty prompt."""
        self.until(lambda: self._is_at(label))

    def type(self, label, text):
        self.prompt(label)
        self.child.send(text)
        self.until(lambda: not self._is_at(label))  # an Enter that came with the text would look like a paste
        self.child.send("\r")

    def resize(self, columns):
        self.screen.resize(40, columns)
        self.child.setwinsize(40, columns)

    def exit_status(self):
        self.until(lambda: self.child.flag_eof)
        self.child.close()
        return self.child.exitstatus


@contextmanager
def terminal(folder, *words, columns=100, **more):
    opened = Terminal(folder, words, columns, more)
    try:
        yield opened
        assert "Traceback" not in opened.text
    finally:
        opened.child.close(force=True)
