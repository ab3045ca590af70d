import asyncio
import tempfile

import pytest

from agent.engine.files import file_hash
from agent.errors import OutcomeUnknownError
from agent.tools import private_copy, sandbox
from agent.tools.scripts import RunPythonTool, RunShellTool
from tests.support.tool_calls import Workplace, put

pytestmark = pytest.mark.skipif(not sandbox.status().available, reason="needs a sandbox")
PYTHON, SHELL = RunPythonTool(), RunShellTool()


@pytest.fixture
def work(tmp_path):
    return Workplace(tmp_path)


async def test_python_prints_and_shows_a_final_expression(work):
    assert await work.output(PYTHON, code="print(name)\n3", params={"name": "é'"}) == "é'\n"
    assert await work.output(PYTHON, code="sum(values)", params={"values": [1, 2]}) == "3\n"
    assert await work.output(PYTHON, code="if __name__ == '__main__':\n    print(1)") == "1\n"
    assert not work.folder.exists()


async def test_shell_params_stay_text(work):
    params = {"name": "$(touch x); `id`", "count": 3}
    assert await work.output(SHELL, command='echo "$name $count"', params=params) == "$(touch x); `id` 3\n"
    assert "cannot be a variable" in await work.error(SHELL, command="true", params={"a=b": ""})


async def test_a_24_mb_line_comes_back_whole(work):
    assert await work.output(PYTHON, code="print('x' * 24_000_000)") == "x" * 24_000_000 + "\n"


async def test_errors_are_short_and_name_the_line(work):
    error = await work.error(PYTHON, code="import json\nprint('start')\njson.loads('{')")
    assert error.startswith("Printed:\nstart\nLine 3: json.loads('{')\njson.decoder.JSONDecodeError")
    assert "decoder.py" not in error
    assert "SyntaxError" in await work.error(PYTHON, code="print(")
    work.put("real.txt", "")
    assert "Files here: 'real.txt'" in await work.error(PYTHON, code="open('unreal.txt')")
    error = await work.error(SHELL, command="seq 100000 >&2; exit 4")
    assert "100000\nExit status 4" in error and len(error) < 2200


async def test_a_limit_is_named(work):
    tool = RunShellTool()
    tool.limits = sandbox.SandboxLimits(seconds=0.2)
    assert "time limit of 0.2 seconds" in await work.error(tool, command="sleep 60")


async def test_outside_the_sandbox_the_time_limit_leaves_the_outcome_unknown(work, monkeypatch):
    shell, python = RunShellTool(), RunPythonTool()
    shell.limits = python.limits = sandbox.SandboxLimits(seconds=0.2)
    with pytest.raises(OutcomeUnknownError, match=r"time limit of 0\.2 seconds.*may have done"):
        await work.call(shell, command="sleep 60", unsandboxed=True)
    monkeypatch.setattr(sandbox, "status", lambda: sandbox.Status(False, "none", []))
    with pytest.raises(OutcomeUnknownError):
        await work.call(python, code="import time; time.sleep(60)")
    assert "Exit status 3" in await work.error(RunShellTool(), command="exit 3")


async def test_tables_by_key_and_by_bare_name(work):
    work.give("Sales 2024.csv", "region;amount\nnorth;10\nsouth;32\n")
    work.give("other.csv", "a,b\n1,2\n")
    code = "def total(): return sales_2024['amount'].sum()\nprint(total(), len(tables['sales_2024']), pd.NA)"
    assert await work.output(PYTHON, code=code) == "42 2 <NA>\n"
    assert list(work.last.read) == ["input:Sales 2024.csv"]
    assert "Columns of other: 'a', 'b'" in await work.error(PYTHON, code="other['c']")
    assert "Tables: " in await work.error(PYTHON, code="df.head()")
    assert await work.output(PYTHON, code="import sys; other = 1; other, 'pandas' in sys.modules") == "(1, False)\n"


async def test_an_unreadable_table_spoils_no_other(work):
    work.give("broken.xlsx", "not a workbook")
    work.give("good.csv", "a,b\n1,2\n")
    error = await work.error(PYTHON, code="tables['broken']")
    assert "Tables: 'good'" in error and "broken.xlsx cannot be read" in error


async def test_outside_a_run_a_script_gets_the_current_folder_without_hidden_files(tmp_path, monkeypatch):
    put(tmp_path / ".env", "SOME_KEY=made-up-value")
    put(tmp_path / "a.txt", "")
    monkeypatch.chdir(tmp_path)
    assert (await SHELL.execute(command="ls -A; touch b.txt")).output == "a.txt\n"
    assert {path.name for path in tmp_path.iterdir()} == {".env", "a.txt", "b.txt"}


async def test_changes_are_merged_and_noted(work):
    work.give("in.txt", "input\n")
    work.give("unused.txt", "")
    hashes = {name: file_hash(work.put(name, name)) for name in ("log.txt", "old/gone.txt", "untouched.txt")}
    await work.output(SHELL, command="mkdir -p a/b empty; cp in.txt a/b/c; chmod +x a/b/c; echo >>log.txt; rm -r old")
    assert (work.folder / "a/b/c").read_text() == "input\n"
    assert (work.folder / "a/b/c").stat().st_mode & 0o100
    assert {path.name for path in work.folder.iterdir()} == {"a", "empty", "log.txt", "untouched.txt"}
    new = {name: file_hash(work.folder / name) for name in ("a/b/c", "log.txt")}
    assert work.last.changed == {**new, "old/gone.txt": None}
    del hashes["untouched.txt"]
    assert work.last.read == {**hashes, "input:in.txt": work.inputs[0].sha256}


async def test_everything_counts_as_read_where_reads_leave_no_mark(work, monkeypatch):
    monkeypatch.setattr(private_copy, "_records_reads", lambda folder: False)
    work.give("in.txt", "")
    work.put("a.txt", "")
    await work.output(SHELL, command="true")
    assert set(work.last.read) == {"input:in.txt", "a.txt"}


async def test_a_file_written_again_unchanged_counts_as_written(work):
    for _ in range(2):
        await work.output(SHELL, command="echo same >a.txt")
        assert (list(work.last.changed), work.last.read) == (["a.txt"], {})


async def test_a_failed_script_changes_nothing(work):
    path = work.put("a.txt", "before")
    await work.error(SHELL, command="echo after >a.txt; touch b.txt; false")
    assert (list(work.folder.iterdir()), path.read_text(), work.last.changed) == ([path], "before", {})


async def test_a_conflict_with_a_parallel_step_saves_nothing(work, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(work.elsewhere))
    path = work.put("a.txt", "before")
    command = "echo mine >a.txt; touch started; until [ -e go ]; do sleep 0.02; done"
    script = asyncio.create_task(work.error(SHELL, command=command))
    while not (started := list(work.elsewhere.glob("*/started"))) and not script.done():
        await asyncio.sleep(0.02)
    path.write_text("theirs")
    started[0].with_name("go").touch()
    assert "Conflict: 'a.txt'" in await script
    assert (list(work.folder.iterdir()), path.read_text()) == ([path], "theirs")


async def test_parallel_scripts_with_different_files_both_land(work):
    await asyncio.gather(*(work.output(SHELL, command=f"mkdir -p d; echo >d/{name}") for name in "ab"))
    assert {path.name for path in (work.folder / "d").iterdir()} == {"a", "b"}


async def test_links_and_special_files_are_not_merged(work):
    outside = put(work.elsewhere / "a.txt", "private")
    output = await work.output(SHELL, command=f"ln -s {outside} link; mkfifo pipe; touch kept")
    assert "not kept: link, pipe" in output
    assert [path.name for path in work.folder.iterdir()] == ["kept"]
    (work.folder / "out").symlink_to(work.elsewhere)
    assert "behind a link" in await work.error(SHELL, command="mkdir out; echo x >out/a.txt")
    assert outside.read_text() == "private"


@pytest.mark.parametrize("largest_copied", [0, 1000])
@pytest.mark.parametrize("unsandboxed", [False, True])
async def test_an_input_is_never_saved_over(work, monkeypatch, largest_copied, unsandboxed):
    monkeypatch.setattr(private_copy, "LARGEST_COPIED_INPUT", largest_copied)
    path = work.give("books/model.txt", "original")
    for command in ("cat books/model.txt", f"cat {path}"):
        assert await work.output(SHELL, command=command, unsandboxed=unsandboxed) == "original"
        assert list(work.last.read) == ["input:books/model.txt"]
    for command in ("echo x >books/model.txt", "echo x >new; mv new books/model.txt"):
        assert "read-only" in await work.error(SHELL, command=command, unsandboxed=unsandboxed)
    assert path.read_text() == "original"
    assert not work.folder.exists()


async def test_merged_cells_do_not_become_formulas(work):
    await work.output(SHELL, command="printf 'name\\n=1+1\\n' >a.csv")
    assert "\n=" not in (work.folder / "a.csv").read_text()
    assert work.last.changed == {"a.csv": file_hash(work.folder / "a.csv")}


async def test_leaving_the_sandbox_asks_and_gets_no_keys(work, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up-value")
    command = f'cat {put(work.elsewhere / "a.txt", "outside")} && echo "[$SOME_API_KEY]"'
    assert work.ask(SHELL, command=command) is None
    assert SHELL.is_repeatable({"command": command})
    assert "set unsandboxed" in await work.error(SHELL, command=command)

    ask = work.ask(SHELL, command=command, params={"x": "1"}, unsandboxed=True)
    assert ask.text.endswith(f'\n{command}\nwith x = "1"') and ask.scope is None
    assert not SHELL.is_repeatable({"command": command, "unsandboxed": True})
    assert await work.output(SHELL, command=command, unsandboxed=True) == "outside[]\n"


async def test_with_no_sandbox_each_call_says_so_and_asks(work, monkeypatch):
    monkeypatch.setattr(sandbox, "status", lambda: sandbox.Status(False, "none", []))
    ask = work.ask(PYTHON, code="6 * 7")
    assert "no sandbox" in ask.text and "6 * 7" in ask.text and ask.scope is None
    assert not PYTHON.is_repeatable({"code": "6 * 7"})
    assert await work.output(PYTHON, code="6 * 7") == "42\n"


async def test_a_formula_that_a_script_writes_to_a_tab_file_is_text(work):
    await work.output(SHELL, command=r"printf 'a\t=1+1\n' > out.tab")
    assert (work.folder / "out.tab").read_text() == "a\t'=1+1\n"
