"""Tests get a loopback, unix sockets and shared memory of their own, and nothing of the host's."""

import contextlib
import os
import select
import shutil
import socket
import sys
import tempfile
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

import pytest

from agent.coding.checks import run_tests
from agent.tools import sandbox
from agent.tools.sandbox import landlock
from tests.coding.checks.own_system import OTHER_COMPUTER, USER, has_namespaces, in_own_system, run_in_own_system
from tests.support.projects import make_venv, write

pytestmark = pytest.mark.skipif(not (sandbox.status().available and has_namespaces()), reason="needs namespaces")

SERVER = """
import http.server, threading, urllib.request
def test_server():
    with http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request).start()
        assert urllib.request.urlopen(f"http://localhost:{server.server_port}").status == 200
"""
POOLS = """
import concurrent.futures, multiprocessing, pytest
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pool(method):
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(abs, -2).result() == 2
def test_manager():
    with multiprocessing.Manager() as manager:
        assert manager.list([1])[0] == multiprocessing.Value("i", 1).value
"""
IDENTITY = """
import os, pytest
def test_identity(tmp_path):
    assert (os.getuid(), os.getgid(), os.stat(__file__).st_uid, tmp_path.stat().st_uid) == ({0},) * 4
    (tmp_path / "closed").touch()
    (tmp_path / "closed").chmod(0)
    with pytest.raises(PermissionError):
        (tmp_path / "closed").read_text()
"""


def sending(name, family, kind, address):
    opened = f"socket.socket({int(family)}, {int(kind)})"
    return f"def test_{name}():\n    s = {opened}\n    s.connect({address!r})\n    s.send(b'x')\n"


@pytest.fixture
def short_folder():
    """A socket's path has at most 107 bytes."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def listen():
    with contextlib.ExitStack() as held:

        def listen(family, kind, address):
            listener = held.enter_context(socket.socket(family, kind))
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
            return listener

        yield listen


def reached(listeners):
    return select.select(listeners, [], [], 0)[0]


async def test_a_suite_has_its_own_server_and_pools_and_reaches_no_listener_outside(tmp_path, short_folder, listen):
    project, listeners = write(short_folder / "project", {}), []
    for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
        listeners.append(listen(socket.AF_INET, kind, ("127.0.0.1", 0)))
        for path in (f"{short_folder}/{kind}", f"{project}/{kind}", f"\0{short_folder}/{kind}"):
            listeners.append(listen(socket.AF_UNIX, kind, path))
    attempts = [sending(n, each.family, each.type, each.getsockname()) for n, each in enumerate(listeners)]
    files = {"test_own.py": SERVER + POOLS, "test_outside.py": "import socket\n" + "".join(attempts)}
    folder = write(tmp_path / "copy", files)

    result = await run_tests(folder, project, "pytest")
    assert [outcome for name, outcome in result.tests.items() if "test_own" in name] == ["passed"] * 5, result.output
    assert not reached(listeners)
    # They have no path there, which is what stops them on a kernel whose Landlock would not.
    assert "FileNotFoundError" in result.failures["test_outside.py::test_1"]
    assert "FileNotFoundError" in result.failures["test_outside.py::test_2"]

    await run_tests(folder, project, "pytest test_outside.py", confined=False)
    assert reached(listeners) == listeners


async def test_a_socket_among_installed_packages_is_out_of_reach(tmp_path, short_folder, listen):
    if landlock.version() < landlock.SOCKET_PATHS_SINCE:
        pytest.skip("needs Linux 7.1")
    write(short_folder, {"node_modules/a/index.js": ""})
    listener = listen(socket.AF_UNIX, socket.SOCK_STREAM, f"{short_folder}/node_modules/a/s")
    test = "import socket\n" + sending("a", listener.family, listener.type, listener.getsockname())
    result = await run_tests(write(tmp_path / "copy", {"test_a.py": test}), short_folder, "pytest")
    assert "PermissionError" in result.failures["test_a.py::test_a"] and not reached([listener])


async def test_shared_memory_is_not_the_hosts(run):
    theirs = SharedMemory(create=True, size=1)
    try:
        result = await run({}, f"echo > /dev/shm/{theirs.name}.new && ls /dev/shm")
        assert result.output == f"{theirs.name}.new" and not os.path.exists(f"/dev/shm/{theirs.name}.new")
    finally:
        theirs.close()
        theirs.unlink()


async def test_a_service_on_the_host_is_a_need_and_a_port_that_nobody_has_is_a_hint(run, listen):
    with listen(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)) as service:
        address = service.getsockname()
        test = "import socket\n" + sending("a", service.family, service.type, address) + "def test_b(): assert 0"
        result = await run({"test_a.py": test})
    assert (result.needs, result.blocked) == ("service", ["test_a.py::test_a"])
    assert f"port {address[1]}" in result.needs_text
    result = await run({})
    assert result.needs is None and f"Nothing listened on port {address[1]}" in result.needs_text


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
async def test_node_has_its_own_server_and_needs_a_unix_socket_of_the_host(run, short_folder, listen):
    service = listen(socket.AF_UNIX, socket.SOCK_STREAM, f"{short_folder}/db.sock")
    tests = f"""const {{ test }} = require('node:test');
        test('own', (t, done) => {{
            const server = require('http').createServer((_, reply) => reply.end()).listen(0, () => {{
                const request = {{ host: 'localhost', port: server.address().port, agent: false }};
                require('http').get(request, (reply) => {{ reply.resume(); server.close(() => done()) }});
            }});
        }});
        test('theirs', (t, done) => {{ require('net').connect('{short_folder}/db.sock', done).on('error', done) }});"""
    result = await run({"a.test.js": tests})
    assert sorted(result.tests.values()) == ["failed", "passed"] and not reached([service])
    assert result.needs == "service" and "db.sock" in result.needs_text
    assert [name.endswith("theirs") for name in result.blocked] == [True]


def test_an_ordinary_user_stays_who_they_are_and_the_network_is_a_need(tmp_path):
    outside = "import socket\n" + sending("route", socket.AF_INET, socket.SOCK_STREAM, (OTHER_COMPUTER, 8000))
    folder = write(tmp_path / "project", {"test_a.py": SERVER + POOLS + IDENTITY.format(USER) + outside})
    result = run_in_own_system(folder, "pytest", namespaces="on")
    assert (result["summary"], result["connections"]) == ("6 passed, 1 failed", 0), result["output"]
    assert (result["needs"], result["blocked"]) == ("service", ["test_a.py::test_route"])


def test_looking_a_name_up_is_a_need(tmp_path):
    lookup = "python -c 'import socket; socket.gethostbyname(\"db.invalid\")'"
    result = run_in_own_system(write(tmp_path / "project", {}), lookup, namespaces="on")
    assert result["needs"] == "service" and "use the network" in result["needs_text"]


def test_with_namespaces_off_the_plain_sandbox_holds_and_says_how_to_turn_them_on(tmp_path):
    refusal = "socket: [Errno 1] Operation not permitted"
    files = {
        "test_a.py": "import contextlib, socket\nwith contextlib.suppress(OSError):\n    socket.socket()\n"
        f"def test_only_says_so():\n    assert 0, {refusal!r}\ndef test_fine(): pass\n",
        "test_b.py": f"{SERVER}import multiprocessing, socket\ndef test_lock():\n    multiprocessing.Lock()\n"
        + sending("route", socket.AF_INET, socket.SOCK_STREAM, (OTHER_COMPUTER, 8000)),
    }
    result = run_in_own_system(write(tmp_path / "project", files), "pytest", namespaces="off")
    assert (result["summary"], result["needs"], result["connections"]) == ("1 passed, 4 failed", "service", 0)
    assert result["blocked"] == [f"test_b.py::test_{name}" for name in ("server", "lock", "route")]
    assert "Namespaces are off" in result["needs_text"] and "user.max_user_namespaces=" in result["needs_text"]


def test_namespaces_in_which_nothing_may_be_mounted_count_as_off(tmp_path):
    command = "python -c 'import socket; socket.socket()'"
    result = run_in_own_system(write(tmp_path / "project", {}), command, namespaces="powerless")
    assert result["needs"] == "service" and "Namespaces are off" in result["needs_text"]


@pytest.mark.parametrize(("namespaces", "words"), [("on", "also get namespaces"), ("off", "Namespaces are off")])
def test_doctor_says_which_sandbox_tests_get(tmp_path, namespaces, words):
    doctor = [sys.executable, "main.py", "doctor", "--offline", "--json", "--home", tmp_path]
    checks = in_own_system(*doctor, namespaces=namespaces)["checks"]
    assert [check["status"] for check in checks if words in check["text"]] == [
        "ok" if namespaces == "on" else "warning"
    ]


async def test_programs_and_environments_behind_links_are_found(tmp_path, monkeypatch):
    write(make_venv(tmp_path / "environments/one"), {"only_here.py": ""})
    write(tmp_path, {"real/project/a.py": "", "tools/hidden": "#!/bin/sh\n"})
    (tmp_path / "tools/hidden").chmod(0o755)
    links = {"alias": "real", "real/project/.venv": "../../environments/one", "step": shutil.which("sh")}
    for name, target in (links | {"tools/shell": "../step", "current": "tools"}).items():
        (tmp_path / name).symlink_to(target)
    monkeypatch.setenv("PATH", f"{tmp_path}/current:{os.environ['PATH']}")
    folder = write(tmp_path / "copy", {"test_a.py": "import only_here\ndef test_a(): pass"})
    assert (await run_tests(folder, tmp_path / "alias/project", "shell -c pytest")).summary == "1 passed"
    result = await run_tests(folder, tmp_path / "alias/project", "hidden")
    assert result.needs == "service" and "current/hidden, which the sandbox cannot read" in result.needs_text
