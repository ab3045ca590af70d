import shutil

import pytest

from agent.coding.checks import compare, find_test_command, run_tests
from agent.tools import sandbox
from tests.support.projects import BUG_TEST, FIXES, SHOP, make_venv, shop_project, snapshot, working_copy, write

pytestmark = pytest.mark.skipif(not sandbox.status().available, reason="needs a sandbox")
BUG = "tests/test_discount.py::test_discount_on_two"
SCRIPT_TEST = "import subprocess\ndef test_script():\n    assert subprocess.check_output(['shop']) == b'900\\n'\n"


@pytest.mark.parametrize("confined", [True, False])
async def test_an_editable_install_imports_the_working_copy(tmp_path, confined):
    project = shop_project(tmp_path / "my shop")
    folder = write(working_copy(project, tmp_path / "copy"), BUG_TEST | {"tests/test_script.py": SCRIPT_TEST})
    assert not (folder / "src/shop/_version.py").exists()
    untouched = snapshot(project)
    before = await run_tests(folder, project, find_test_command(folder, project), confined=confined)
    after = await run_tests(write(folder, FIXES), project, ".venv/bin/pytest", confined=confined)
    assert (before.summary, after.summary) == ("2 passed, 2 failed", "4 passed")
    assert compare(before, after).fixed == [BUG, "tests/test_script.py::test_script"]
    assert snapshot(project) == untouched


@pytest.mark.parametrize("confined", [True, False])
async def test_finder_hooks_and_path_entries_are_redirected_and_a_deleted_module_is_gone(tmp_path, confined):
    pytest.importorskip("setuptools")
    from setuptools.command.editable_wheel import _finder_template

    project = write(tmp_path / "project", {"lib/__init__.py": "N = 0", "lib/old.py": "", "code/solo.py": "N = 0"})
    mapping = {"renamed": str(project / "lib"), "solo": str(project / "code/solo")}
    hook = {
        "finder.py": _finder_template("x", mapping, {}),
        "x.pth": f"import finder; finder.install()\n{project}/more",
    }
    write(make_venv(project / "venv"), hook)
    folder = write(working_copy(project, tmp_path / "copy"), {"lib/__init__.py": "N = 1", "code/solo.py": "N = 2"})
    (folder / "lib/old.py").unlink()
    write(folder, {"lib/new.py": "N = 3", "more/extra.py": "N = 4"})
    write(project, {"more/extra.py": "N = 0"})
    code = "import renamed.new, solo, extra; print(renamed.N, solo.N, renamed.new.N, extra.N); import renamed.old"
    result = await run_tests(folder, project, f"python -uc '{code}'", confined=confined)
    assert result.output.startswith("1 2 3 4\n") and result.output.endswith("No module named 'renamed.old'")


async def test_the_copy_wins_over_an_installed_build_in_an_activated_environment(tmp_path, monkeypatch):
    write(make_venv(tmp_path / "elsewhere", pytest=False), {"flat.py": "N = 0", "only_here.py": ""})
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "elsewhere"))
    test = "import flat, only_here\ndef test_n(): assert flat.N == 1"
    folder = write(tmp_path / "copy", {"flat.py": "N = 1", "tests/test_n.py": test})
    result = await run_tests(folder, write(tmp_path / "project", {}), "uv run --frozen pytest && poetry run pytest")
    assert (result.verdict, result.summary) == ("passed", "1 passed")


async def test_secrets_stay_behind_and_the_environment_is_never_written(tmp_path):
    hidden = {".gitignore": SHOP[".gitignore"] + "secrets.py\n", "src/shop/secrets.py": "hush", ".env": "hush"}
    project = shop_project(tmp_path / "shop", SHOP | hidden)
    folder, untouched = working_copy(project, tmp_path / "copy"), snapshot(project)
    result = await run_tests(folder, project, f"cat .env src/shop/secrets.py {project}/.env")
    assert "hush" not in result.output and result.output.count("cat: ") == 3
    install = "touch $(python -c 'import site; print(site.getsitepackages()[0])')/new.py && python -c 'import new'"
    assert (await run_tests(folder, project, f". .venv/bin/activate && {install}", confined=False)).verdict == "passed"
    assert snapshot(project) == untouched


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import os\ndef mode():\n    return os.environ['SHOP_MODE']", "name SHOP_MODE, which the project's .env sets"),
        ("import os\ndef mode():\n    return os.getenv('SHOP_MODE')", "uses the project's .env"),
        ("def mode():\n    return None", None),
    ],
)
async def test_a_failure_for_want_of_the_env_file_names_it_and_never_a_value(tmp_path, code, words):
    files = {".env": "export SHOP_MODE=hush\n", "a.py": code, "test_a.py": "import a\ndef test_a(): assert a.mode()"}
    project = write(tmp_path / "project", files)
    folder = working_copy(project, tmp_path / "copy")
    result = await run_tests(folder, project, "pytest")
    assert (result.verdict, result.needs) == ("failed", None) and "hush" not in repr(result)
    if words:
        assert words in result.needs_text
        result = await run_tests(folder, project, "SHOP_MODE=test pytest")
        assert result.verdict == "passed"
    assert result.needs_text == ""


async def test_an_environment_whose_interpreter_is_gone_is_reported(tmp_path):
    project = write(tmp_path / "project", {"test_a.py": "def test_a(): pass"})
    make_venv(project / ".venv")
    (project / ".venv/bin/python").unlink()
    (project / ".venv/bin/python").symlink_to(tmp_path / "removed")
    folder = working_copy(project, tmp_path / "copy")
    result = await run_tests(folder, project, "python -m pytest")
    assert (result.verdict, result.needs) == ("not run", "install") and ".venv" in result.needs_text
    shutil.rmtree(project / ".venv")
    assert (await run_tests(folder, project, "python -m pytest")).verdict == "passed"
