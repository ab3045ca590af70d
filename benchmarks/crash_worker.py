"""One drive of the crash benchmark: a process that uses the library as a program would, while faults strike it.

It reports through a pipe, which neither a kill nor a full disk can rob of what was written to it.
"""

import asyncio
import io
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from agent import JourneymanError, Orchestrator, WorkflowDefinition, WorkflowRunner, WorkflowStore
from benchmarks import crash_work
from benchmarks.crash_faults import KILL, Clock, Disk, Faults, Moment, Timetable

PATIENCE = 120.0  # seconds of silence
MOST_TURNS = 5000  # a whole run takes a few hundred
EMPTY = WorkflowDefinition.model_validate({"name": "empty", "steps": [{"id": "wait", "type": "approval"}]})
_PROCESSES = threading.Lock()  # starting one process reads the exit status of the others, which can be read only once


@dataclass(frozen=True)
class Orders:
    kind: str  # one of `crash_work.KINDS`, or "empty" for a run that does nothing
    location: str
    home: Path
    model: str
    environment: dict[str, str]
    run_id: str | None = None
    answers: dict[str, tuple[str, str | None]] = field(default_factory=dict)  # given before the run is resumed
    behind: float = 0.0  # how far earlier drives have set the clock back
    faults: Faults = field(default_factory=Faults)


@dataclass
class Drive:
    """What a worker reported, and how it ended."""

    exit_code: int | None = None
    struck: dict[str, str] = field(default_factory=dict)  # each fault's form
    answered: list[str] = field(default_factory=list)  # the questions for which `answer` returned
    returned: tuple[str, str] | None = None  # the run's id and status
    error: str | None = None  # a JourneymanError
    printed: str = ""


def drive(orders: Orders, enter: Callable[[str, str], object]) -> Drive:
    """Run a worker to its end. `enter` is given the key and the receipt of each call that it makes."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    worker = multiprocessing.get_context("forkserver").Process(target=_main, args=(orders, writer))
    with _PROCESSES, writer:
        worker.start()
    seen = Drive()
    with reader, suppress(EOFError):
        while reader.poll(PATIENCE):
            match reader.recv():
                case "call", key, receipt:
                    enter(key, receipt)
                case "kill", delay:
                    time.sleep(delay)
                    worker.kill()
                case "struck", fault, form:
                    seen.struck[fault] = form
                case "answered", question:
                    seen.answered.append(question)
                case "returned", run_id, status:
                    seen.returned = run_id, status
                case "error", message:
                    seen.error = message
                case "printed", text:
                    seen.printed += text
        seen.printed += f"It hung for {PATIENCE:g} s."
        worker.terminate()
    with _PROCESSES:
        worker.join()
    seen.exit_code = worker.exitcode
    if seen.exit_code == -signal.SIGKILL and orders.faults.kill and not (seen.returned or seen.error):
        seen.struck[KILL] = "SIGKILL"
    return seen


class _Reporter(io.TextIOBase):
    """The worker's end of the pipe, which also serves as its standard error."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def send(self, *message: Any) -> None:
        self._pipe.send(message)

    def write(self, text: str) -> int:
        self.send("printed", text[-3000:])  # a short message is never mixed with another thread's
        return len(text)

    def struck(self, fault: str, form: str) -> None:
        self.send("struck", fault, form)


def _main(orders: Orders, pipe: Connection) -> None:
    sys.stderr = reporter = _Reporter(pipe)
    sys.dont_write_bytecode = True  # a full disk would leave half a file in the installation
    os.environ.update(orders.environment, XDG_CACHE_HOME=str(orders.home / "cache"))
    os.chdir(orders.home)
    tempfile.tempdir = str(orders.home)
    timetable = _arm(orders, reporter)

    def enter(key: str) -> str:
        receipt = crash_work.new_receipt()
        reporter.send("call", key, receipt)
        timetable.note_call()
        return receipt

    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(timetable)) as runner:
        runner.run(_work(orders, reporter, enter))


def _arm(orders: Orders, reporter: _Reporter) -> Timetable:
    kill, disk = orders.faults.kill, orders.faults.disk

    def be_killed() -> None:
        if kill and kill.delay:
            reporter.send("kill", kill.delay)
        elif kill:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_full_disk(fault: str, form: str) -> None:
        reporter.struck(fault, form)
        be_killed()

    def give_up() -> None:
        reporter.write(f"It was still going after {MOST_TURNS} turns of its event loop.")
        os._exit(1)

    timetable, clock = Timetable(), Clock(orders.behind, reporter.struck)
    timetable.at(Moment(turns=MOST_TURNS), give_up)
    if kill and not disk:
        timetable.at(kill.moment, be_killed)
    if disk:
        timetable.at(disk.moment, Disk(disk, orders.home, on_full_disk).fill)
    if setback := orders.faults.clock:
        timetable.at(setback.moment, lambda: clock.set_back(setback))
    return timetable


async def _work(orders: Orders, reporter: _Reporter, enter: crash_work.Enter) -> None:
    store, tools = WorkflowStore(orders.location), crash_work.registry(enter)
    runner: Any
    if orders.kind == "task":
        runner = Orchestrator(tools, store, orders.model, home=orders.home, review=True)
    else:
        runner = WorkflowRunner(tools, store, orders.model)
    definition = {"workflow": crash_work.workflow(), "graph": crash_work.graph(enter), "empty": EMPTY}.get(orders.kind)
    try:
        for question, (choice, text) in orders.answers.items():
            await runner.answer(orders.run_id, question, choice, text)
            reporter.send("answered", question)
        if orders.run_id:
            instance, _ = await runner.resume(orders.run_id, definition)
        else:
            instance, _ = await runner.run(definition or crash_work.TASK)
        reporter.send("returned", instance.instance_id, instance.status)
    except JourneymanError as error:
        reporter.send("error", str(error))
    await store.close()
