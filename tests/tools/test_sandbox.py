import asyncio
import os
import select
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import agent
from agent.errors import UnavailableError
from agent.tools import sandbox
from agent.tools.sandbox import SandboxLimits, landlock, policy, process

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not sandbox.status().available, reason="needs Landlock and seccomp"
)

# Leaves a grandchild in a session of its own, which writes its pid and sleeps.
DETACH = """
import os, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        open("draft", "w").write(str(os.getpid()))
        os.rename("draft", "pid")
        time.sleep(60)
    os._exit(0)
while not os.path.exists("pid"):
    time.sleep(0.01)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside.txt").write_text("private")
    return tmp_path / "outside.txt"


async def python(code, folder, **options):
    return await sandbox.run([sys.executable, "-S", "-c", code], folder=folder, **options)


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.02)


def is_gone(folder):
    return not Path("/proc", (folder / "pid").read_text()).exists()


async def test_passes_streams_variables_and_exit_status(folder):
    command = ["sh", "-c", 'cat; echo "$NAME" >&2; exit 3']
    done = await sandbox.run(command, folder=folder, stdin=b"x" * 300_000, env={"NAME": "a b"})
    assert done == sandbox.Completed(3, b"x" * 300_000, b"a b\n", None)


async def test_a_missing_program_is_named(folder):
    done = await sandbox.run(["no-such-program"], folder=folder)
    assert done.returncode == 127
    assert b"Cannot start no-such-program" in done.stderr


async def test_ordinary_work_in_the_folder_is_possible(folder):
    command = "echo echo hi >a; chmod +x a; touch -d 2020-01-02 a; mkdir d; cp -p a d/b; mv d/b c; ./c; mktemp"
    done = await sandbox.run(["sh", "-ec", command], folder=folder)
    greeting, temporary = done.stdout.decode().split()
    assert greeting == "hi"
    assert not Path(temporary).parent.exists()
    assert (folder / "c").stat().st_mtime == (folder / "a").stat().st_mtime < 1.6e9


async def test_runs_a_projects_pytest(folder):
    (folder / "test_it.py").write_text("import asyncio\ndef test_it(tmp_path):\n    asyncio.run(asyncio.sleep(0))\n")
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = await sandbox.run([sys.executable, "-m", "pytest", "-q"], folder=folder, env=env)
    assert b"1 passed" in done.stdout, done


@pytest.mark.parametrize("code", ["open(P).read()", "os.listdir(os.path.dirname(P))", "os.symlink(P, 'l'); open('l')"])
async def test_reads_nothing_outside(folder, outside, code):
    done = await python(f"import os; P = {str(outside)!r}; {code}", folder)
    assert b"PermissionError" in done.stderr


@pytest.mark.parametrize(
    "code",
    [
        "open(P, 'a').write('x')",
        "open(P + '.new', 'w')",
        "os.truncate(P, 0)",
        "os.remove(P)",
        "os.rename(P, 'moved')",
        "os.link(P, 'linked')",
        "os.chmod(P, 0o777)",
        "os.fchmod(os.open(P, os.O_RDONLY), 0o777)",
        "os.symlink(P, 'l'); os.chmod('l', 0o777)",
        "os.chmod('../outside.txt', 0o777, dir_fd=os.open('.', os.O_RDONLY))",
        "os.utime(P, (1, 1))",
        "os.setxattr(P, 'user.note', b'x')",
        "os.chown(P, 1, 1); raise OSError",
    ],
)
async def test_a_readable_file_cannot_be_changed(folder, outside, code):
    before = outside.stat()
    done = await python(f"import os; P = {str(outside)!r}; print(open(P).read()); {code}", folder, readable=[outside])
    assert (done.returncode, done.stdout) == (1, b"private\n")
    assert outside.stat().st_ctime_ns == before.st_ctime_ns
    assert {path.name for path in outside.parent.iterdir()} == {"work", "outside.txt"}


def test_the_checkout_is_not_among_the_readable_paths():
    checkout = Path(agent.__file__).resolve().parents[1]
    for private in (checkout / ".env", checkout / "storage", Path.home() / ".local/share/journeyman"):
        assert not [path for path in policy.system_paths() if private.is_relative_to(path)]


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
async def test_no_sockets(folder, family, kind):
    with tempfile.TemporaryDirectory() as short, socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"{short}/s")
        if kind == socket.SOCK_STREAM:
            listener.listen()
        code = (
            f"import socket; s = socket.socket({family}, {kind}); s.connect({listener.getsockname()!r}); s.send(b'x')"
        )
        assert b"PermissionError" in (await python(code, folder)).stderr
        if family == socket.AF_UNIX and kind == socket.SOCK_DGRAM:
            paired = f"import socket; socket.socketpair(type={kind})[0].sendto(b'x', {listener.getsockname()!r})"
            assert b"PermissionError" in (await python(paired, folder)).stderr
        assert not select.select([listener], [], [], 0)[0]
        await python(code, folder, confined=False)
        assert select.select([listener], [], [], 5)[0]


@pytest.mark.parametrize("confined", [True, False])
async def test_no_keys_in_the_environment(folder, monkeypatch, confined):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-value")
    monkeypatch.setenv("ODDLY_NAMED", "made-up-value")
    done = await sandbox.run(["env"], folder=folder, confined=confined)
    assert b"PATH=" in done.stdout
    assert b"made-up-value" not in done.stdout


async def test_another_process_is_out_of_reach(folder):
    attempts = ["open(f'/proc/{P}/environ')", "open(f'/proc/{P}/cmdline')", "resource.prlimit(P, 0, (1, 1))"]
    if landlock.version() >= landlock.SIGNALS_SINCE:
        attempts.append("os.kill(P, 15)")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"SOME_KEY": "made-up-value"}) as other:
        for code in attempts:
            assert b"PermissionError" in (await python(f"import os, resource; P = {other.pid}; {code}", folder)).stderr
        assert other.poll() is None


async def test_time_limit_ends_detached_children_and_keeps_the_output(folder):
    done = await python(
        f"{DETACH}print('so far', flush=True); time.sleep(60)", folder, limits=SandboxLimits(seconds=1.5)
    )
    assert (done.exceeded, done.stdout) == ("time", b"so far\n")
    assert is_gone(folder)


@pytest.mark.parametrize("confined", [True, False])
async def test_a_normal_exit_ends_detached_children(folder, confined):
    assert (await python(DETACH, folder, confined=confined)).returncode == 0
    assert is_gone(folder)


async def test_cancellation_ends_everything_before_it_returns(folder):
    task = asyncio.create_task(python(f"{DETACH}time.sleep(60)", folder))
    await until((folder / "pid").exists)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert is_gone(folder)


async def test_killing_journeyman_ends_everything(folder):
    program = (
        "import asyncio, sys; from agent.tools import sandbox;"
        "asyncio.run(sandbox.run([sys.executable, '-c', sys.argv[1]], folder=sys.argv[2]))"
    )
    with subprocess.Popen([sys.executable, "-c", program, f"{DETACH}time.sleep(60)", folder]) as journeyman:
        await until((folder / "pid").exists)
        assert not is_gone(folder)
        journeyman.kill()
    await until(lambda: is_gone(folder))


@pytest.mark.parametrize(
    "code",
    [
        "b'x' * 300_000_000",
        "os.fork(); os.fork(); held = b'x' * 50_000_000; time.sleep(60)",
        "shared = mmap.mmap(-1, 200_000_000)\nfor _ in range(200): shared.write(b'x' * 1_000_000)\ntime.sleep(60)",
    ],
)
async def test_memory_limit(folder, code):
    done = await python(
        f"import mmap, os, time\n{code}", folder, limits=SandboxLimits(seconds=20, memory_bytes=100 * 2**20)
    )
    assert done.exceeded == "memory"


async def test_memory_that_forks_share_counts_once(folder):
    code = "import os, time; held = b'x' * 50_000_000; os.fork(); os.fork(); time.sleep(0.4)"
    assert (await python(code, folder, limits=SandboxLimits(memory_bytes=100 * 2**20))).returncode == 0


@pytest.mark.parametrize("command", ["yes", "yes >&2"])
async def test_output_limit(folder, command):
    done = await sandbox.run(["sh", "-c", command], folder=folder, limits=SandboxLimits(output_bytes=1000))
    assert (done.exceeded, len(done.stdout + done.stderr)) == ("output", 1000)


async def test_process_limit(folder):
    done = await sandbox.run(["sh", "-c", "for i in $(seq 300); do sleep 30 & done; wait"], folder=folder)
    assert b"more than 256 processes" in done.stderr


async def test_only_so_many_run_at_once(folder, monkeypatch):
    monkeypatch.setattr(process, "MOST_AT_ONCE", 2)
    command = ["sh", "-c", "touch $$; sleep 0.2; ls | wc -l; rm $$"]
    runs = await asyncio.gather(*(sandbox.run(command, folder=folder) for _ in range(5)))
    assert max(int(done.stdout) for done in runs) <= 2


async def test_runs_leave_no_descriptors_open(folder):
    await sandbox.run(["true"], folder=folder)
    before = len(os.listdir("/proc/self/fd"))
    await sandbox.run(["true"], folder=folder)
    assert len(os.listdir("/proc/self/fd")) <= before


async def test_status_names_what_an_older_kernel_lacks(folder, monkeypatch):
    monkeypatch.setattr(landlock, "version", lambda: 1)
    assert [gap.partition(":")[0] for gap in sandbox.status().gaps] == ["disk", "files", "processes", "sockets"]
    monkeypatch.setattr(landlock, "version", lambda: 0)
    assert not sandbox.status().available
    with pytest.raises(UnavailableError, match="no Landlock"):
        await sandbox.run(["true"], folder=folder)
