import shutil

import pytest

from agent.coding.checks import static_problems
from agent.tools import sandbox
from tests.support.projects import snapshot, write


@pytest.fixture
def check(tmp_path):
    async def check(files):
        folder = write(tmp_path / "copy", files)
        before = snapshot(folder)
        found = await static_problems(folder, write(tmp_path / "project", {}), [*files, "deleted.py"])
        assert snapshot(folder) == before
        return found

    return check


async def test_syntax_errors_have_their_line(check):
    files = {
        "-a b.py": "x = 1\ndef (:\n",
        "b.py": "\nreturn 1\n",
        "c.json": '{\n"a": }',
        "d.toml": "a = 1\nb =\n",
        "e.yml": "a: 1\nb: c: d\n",
    }
    assert [(it.path, it.line, it.kind) for it in await check(files)] == [(name, 2, "syntax") for name in files]


async def test_sound_files_as_people_write_them(check):
    files = {
        "a.py": b"# coding: latin-1\r\nimport os\r\nname = '\xe9\\d'\r\n",
        "b.json": b'\xef\xbb\xbf{"a": 1}',
        "tsconfig.json": "{ // a comment\n}",
        "c.yaml": "a: !Ref b\n---\nc: 1\n",
        "chart.yaml": "{{- if .on }}\na: 1\n{{- end }}\n",
        "d.bin": b"\0",
    }
    assert await check(files) == []


async def test_lint_is_the_projects_or_only_real_errors(check):
    code = {"a.py": "import os\nprint(nothing)\n"}
    assert [str(it) for it in await check(code)] == ["a.py:2: F821 Undefined name `nothing`"]
    found = await check(code | {"pyproject.toml": '[tool.ruff]\nfix = true\nlint.select = ["F401"]\n'})
    assert [it.message[:4] for it in found] == ["F401"]
    found = await check(code | {"pyproject.toml": "[tool.ruff]\nno-such-option = 1\n"})
    assert "ruff could not check" in found[0].message and found[1].message.startswith("F821")


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
async def test_javascript(check):
    files = {
        "a.js": "\nlet x = ;",
        "b.js": "export const x = 1",
        "c.js": "const x = <b/>",
        "d.js": "export {}\nlet = = 1",
    }
    assert [(it.path, it.line) for it in await check(files)] == [("a.js", 2), ("d.js", 2)]


@pytest.mark.skipif(not shutil.which("node") or not sandbox.status().available, reason="needs node and a sandbox")
async def test_the_projects_linter_cannot_write_to_the_project(check, tmp_path):
    linter = write(tmp_path / "project", {"node_modules/.bin/eslint": f"#!/bin/sh\ntouch {tmp_path}/project/x\n"})
    (linter / "node_modules/.bin/eslint").chmod(0o755)
    [problem] = await check({"a.ts": ""})
    assert "eslint could not check" in problem.message and not (tmp_path / "project/x").exists()
