import shutil

import pytest

from agent.errors import InputError
from tests.support.desk import open_desk, tool_step


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        yield desk


async def test_a_folder_that_went_during_a_pause_comes_back(desk):
    write = tool_step("write", "write_file", {"path": "log.csv", "content": "first\n"})
    append = tool_step("append", "run_shell", {"command": "echo second >> log.csv"}, depends_on=["wait"])
    run = await desk.start(write, {"id": "wait", "type": "approval", "depends_on": ["write"]}, append)
    assert run.answer == ""
    shutil.rmtree(run.folder)
    run = await desk.answer("approve")
    assert desk.text("log.csv") == "first\nsecond\n"
    assert "put back" in run.notices[0]


@pytest.mark.parametrize(("inputs", "told"), [({"pth": "x"}, "Did you mean 'path'"), ({}, "needs path")])
async def test_a_wrong_argument_is_refused_before_anything_runs(desk, inputs, told):
    with pytest.raises(InputError, match=told):
        await desk.start(tool_step("read", "read_file", inputs))
    assert await desk.runner.store.run_ids() == []


async def test_a_template_in_code_stays_text_and_is_pointed_out(desk):
    run = await desk.start(
        tool_step("say", "run_python", {"code": "print('{{parameters.p}}'); 4"}), parameters={"p": 1}
    )
    assert run.answer == "{{parameters.p}}\n"
    assert "Pass values in params" in run.notices[0]
