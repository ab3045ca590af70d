"""The process that queries share."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from agent.errors import InputError
from agent.tools import sandbox
from agent.tools.context import ToolContext
from agent.tools.query import run_query
from agent.tools.sandbox import warm
from tests.support.tables import given
from tests.support.terminal import eventually

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not sandbox.status().available, reason="needs Landlock and seccomp"
)

SCRIPT = """
import os, time

def answer(code):
    print("what a library might print")
    return eval(code)
"""
WHO = "os.getpid(), os.getppid(), os.getcwd()"


@pytest.fixture
def program(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "data").mkdir()
    yield sandbox.WarmProgram(tmp_path / "script.py", (tmp_path / "data",), sandbox.SandboxLimits(), confined=True)
    warm.end_idle()


async def value(program, code, readable=()):
    done = await sandbox.ask(program, code, readable)
    assert done.returncode == 0, done.stderr
    return eval(done.stdout)


def is_gone(pid, supervisor, folder):
    return not any(map(os.path.exists, (f"/proc/{pid}", folder)))


async def until(condition):
    await asyncio.to_thread(eventually, condition)


def test_one_process_serves_several_event_loops_and_has_no_keys(program, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "made-up-value")
    assert asyncio.run(value(program, WHO)) == asyncio.run(value(program, WHO))
    assert "SOME_KEY" not in asyncio.run(value(program, "list(os.environ)"))


async def test_a_request_reads_only_its_own_files(program):
    first, second = (program.readable[0] / name for name in "ab")
    for path in (first, second):
        await value(program, WHO)
        path.write_text(path.name)
        assert await value(program, f"open({str(path)!r}).read()", [path]) == path.name
    assert b"PermissionError" in (await sandbox.ask(program, f"open({str(first)!r}).read()", [second])).stderr


@pytest.mark.parametrize(("whom", "number"), [(0, signal.SIGKILL), (0, signal.SIGSTOP), (1, signal.SIGTERM)])
async def test_a_dead_or_stopped_process_is_replaced(program, monkeypatch, whom, number):
    monkeypatch.setattr(warm, "GREETING_SECONDS", 0.2)
    before = await value(program, WHO)
    os.kill(before[whom], number)
    if whom:
        await until(lambda: is_gone(*before))
    assert await value(program, WHO) != before
    assert is_gone(*before)


async def test_a_slow_request_holds_up_no_other_and_cancelling_ends_it(program):
    first = await value(program, WHO)
    slow = asyncio.create_task(value(program, "open('began', 'w').close() or time.sleep(60)"))
    await until(Path(first[2], "began").exists)
    second = await value(program, WHO)
    slow.cancel()
    with pytest.raises(asyncio.CancelledError):
        await slow
    assert is_gone(*first)
    assert await value(program, WHO) == second


@pytest.mark.parametrize(
    ("limit", "code", "exceeded"),
    [
        ({"seconds": 1}, "time.sleep(60)", "time"),
        ({"memory_bytes": 200 * 2**20}, "len(b'x' * 300_000_000)", "memory"),
        ({"output_bytes": 1000}, "'x' * 1000", "output"),
    ],
)
async def test_a_later_request_has_its_own_limits(program, limit, code, exceeded):
    program = replace(program, limits=sandbox.SandboxLimits(**limit))
    before = await value(program, WHO)
    if exceeded == "time":  # time at rest does not count
        await asyncio.sleep(1.2)
        assert await value(program, WHO) == before
    assert (await sandbox.ask(program, code)).exceeded == exceeded
    assert await value(program, WHO) != before


async def test_a_process_that_has_grown_large_is_not_used_again(program):
    program = replace(program, limits=sandbox.SandboxLimits(memory_bytes=200 * 2**20))
    _, before = await value(program, "len(b'x' * 80_000_000), os.getpid()")
    assert await value(program, "os.getpid()") != before


async def test_an_idle_process_ends_and_leaves_nothing_open(program):
    warm.end_idle()
    descriptors = len(os.listdir("/proc/self/fd"))
    who = await value(replace(program, limits=sandbox.SandboxLimits(idle_seconds=0.1)), WHO)
    await until(lambda: is_gone(*who) and len(os.listdir("/proc/self/fd")) <= descriptors)


def asking_who(program, ending):
    code = (
        "import asyncio, os, pathlib, signal; from agent.tools.sandbox import *;"
        f"program = WarmProgram(pathlib.Path({str(program.script)!r}), (), SandboxLimits(idle_seconds=600), True);"
        f"print(asyncio.run(ask(program, {WHO!r})).stdout.decode(), flush=True); {ending}"
    )
    return [sys.executable, "-c", code]


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_nothing_outlives_journeyman(program, ending):
    who = eval(subprocess.run(asking_who(program, ending), capture_output=True).stdout)
    assert is_gone(*who) if ending == "pass" else eventually(lambda: is_gone(*who))


def test_nothing_is_left_if_journeyman_dies_just_after_the_program(program):
    with subprocess.Popen(asking_who(program, "signal.raise_signal(signal.SIGSTOP)"), stdout=subprocess.PIPE) as asker:
        try:
            pid, supervisor, folder = eval(asker.stdout.readline())
            os.waitpid(asker.pid, os.WUNTRACED)
            os.kill(pid, signal.SIGKILL)
            eventually(lambda: "zombie" in Path(f"/proc/{supervisor}/status").read_text())
        finally:
            asker.kill()
    assert is_gone(pid, supervisor, folder)


async def test_queries_that_share_a_process_share_no_tables_or_settings(tmp_path):
    def context_of(folder, **files):
        inputs = tuple(given(tmp_path / folder, f"{name}.csv", f"n\n{n}\n{n}\n") for name, n in files.items())
        return ToolContext(tmp_path / "run", tmp_path / "cache", inputs)

    async def first_row(sql, context):
        return (await run_query(sql, None, context))["rows"][0]

    ours, theirs = context_of("a", sales=1, pay=5), context_of("b", sales=2)
    assert await first_row("select sales.n, pay.n from sales, pay", ours) == [1, 5]
    assert await first_row("from sales", theirs) == [2]
    with pytest.raises(InputError, match="pay does not exist"):
        await first_row("from pay", theirs)
    draws = set()
    for _ in range(2):
        await first_row("select setseed(0.5) from sales", ours)
        draws.add(*await first_row("select random() from sales", ours))
    assert len(draws) == 2
    settings = "select current_setting('TimeZone'), current_setting('enable_progress_bar') from sales"
    assert await first_row(settings, ours) == ["UTC", False]
    for deleted in (*(tmp_path / "cache").glob("*/*/"), tmp_path / "cache"):
        shutil.rmtree(deleted, ignore_errors=True)
        assert await first_row("select sum(n) from sales", ours) == [2]
