import pytest

from agent.coding.checks.shell_tool import ProjectShellTool
from agent.tools import RunShellTool, paths, sandbox
from tests.coding.checks.own_system import has_namespaces
from tests.support.projects import FIXES, shop_project, snapshot, working_copy, write
from tests.support.tool_calls import Workplace

pytestmark = pytest.mark.skipif(not sandbox.status().available, reason="needs a sandbox")


@pytest.fixture
def work(tmp_path):
    return Workplace(tmp_path)


@pytest.fixture
def shell(tmp_path):
    return ProjectShellTool(write(tmp_path / "project", {}))


async def test_commands_use_the_projects_environment_and_leave_no_litter(work, tmp_path):
    project = shop_project(tmp_path / "shop")
    write(working_copy(project, work.folder), FIXES)
    untouched, names = snapshot(project), set(snapshot(work.folder))
    litter = "mkdir -p a.egg-info node_modules/x; touch a.egg-info/x node_modules/x/y .coverage src/_version.py"
    printed = await work.output(ProjectShellTool(project), command=f"shop && pytest -q && {litter} && grep -r def src")
    assert printed.startswith("900\n") and "2 passed" in printed and "not kept" not in printed
    assert (work.last.changed, work.last.read) == ({}, {})
    assert set(snapshot(work.folder)) == names and snapshot(project) == untouched


async def test_changes_are_kept_exactly(work, shell):
    write(work.folder, {"old/a.txt": "a", "run.sh": "", "same": "", ".gitignore": "*.log\n", "tracked.log": "1"})
    command = r"printf 'a\r\n=1+1\r\n' > f.csv; chmod 755 run.sh; mv old new; touch same x.log; mkdir -p an/empty"
    await work.output(shell, command=f"{command}; printf 2 >> tracked.log")
    assert set(work.last.changed) == {"f.csv", "run.sh", "old/a.txt", "new/a.txt", "tracked.log"}
    assert (work.folder / "f.csv").read_bytes() == b"a\r\n=1+1\r\n"
    assert (work.folder / "run.sh").stat().st_mode & 0o777 == 0o755
    assert (work.folder / "an/empty").is_dir() and not (work.folder / "old").exists()


async def test_a_failure_keeps_nothing_and_shows_the_projects_paths(work, shell):
    error = await work.error(shell, command="touch new; echo $PWD/new >&2; false")
    assert error.startswith("new\n") and not (work.folder / "new").exists()


async def test_links_are_followed_but_never_into_the_real_project(work, shell):
    write(shell.project, {"a": "real"})
    write(work.folder, {"a": "copy"})
    (work.folder / "link").symlink_to(shell.project / "a")
    assert await work.output(shell, command="cat link; echo new > link", unsandboxed=True) == "copy"
    assert (shell.project / "a").read_text() == "real" and (work.folder / "a").read_text() == "new\n"
    assert "not kept: other" in await work.output(shell, command="ln -s a other")


async def test_a_project_may_be_larger_than_a_runs_folder(work, shell, monkeypatch):
    monkeypatch.setattr(paths, "MOST_FILES", 3)
    write(work.folder, dict.fromkeys("abcdef", ""))
    await work.output(shell, command="rm a")
    assert work.last.changed == {"a": None}


@pytest.mark.skipif(not has_namespaces(), reason="needs namespaces")
async def test_only_the_teams_shell_can_talk_to_a_server_of_its_own(work, shell):
    code = "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    assert await work.output(shell, command=f'python -c "{code}" && echo served') == "served\n"
    assert "Operation not permitted" in await work.error(RunShellTool(), command=f'python -c "{code}"')


def test_only_leaving_the_sandbox_asks(work, shell):
    assert work.ask(shell, command="ls") is None
    assert "outside the sandbox" in work.ask(shell, command="ls", unsandboxed=True).text
