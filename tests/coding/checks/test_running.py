import json
import shutil
from dataclasses import asdict

import pytest

from agent.coding.checks import TestRun, compare
from agent.coding.checks.results import WHOLE_RUN
from agent.tools import sandbox
from tests.support.projects import snapshot, write
from tests.support.tool_calls import put

pytestmark = pytest.mark.skipif(not sandbox.status().available, reason="needs a sandbox")
PASSING = "def test_fine():\n    pass\n"
NODE = "const { test, describe } = require('node:test'); const assert = require('assert');\n"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


async def test_a_new_folder_reports_each_test_and_leaves_nothing(run, tmp_path):
    tests = (
        "import pytest\nfrom anagram import same\n"
        "def test_yes():\n    open('litter', 'w').close()\n    assert same('ab', 'ba')\n"
        "def test_no():\n    print('a clue')\n    assert not same('aab', 'abb')\n"
        "def test_later():\n    pytest.skip()\n"
    )
    files = {"anagram.py": "def same(a, b):\n    return set(a) == set(b)\n", "tests/test_anagram.py": tests}
    before = snapshot(write(tmp_path / "copy", files | {"test_new.py": "import not_written_yet"}))
    result = await run({})
    assert (result.verdict, result.summary, result.needs) == ("failed", "1 passed, 2 failed, 1 skipped", None)
    failure = result.failures["tests/test_anagram.py::test_no"]
    assert failure.startswith("tests/test_anagram.py:8: in test_no") and failure.endswith("a clue")
    assert "No module named 'not_written_yet'" in result.failures["test_new.py"]
    assert "importlib" not in result.failures["test_new.py"] and "journeyman-" not in result.failures["test_new.py"]
    assert TestRun(**json.loads(json.dumps(asdict(result)))) == result
    assert snapshot(tmp_path / "copy") == before and not snapshot(tmp_path / "project")


@pytest.mark.parametrize(
    ("files", "command", "verdict"),
    [
        ({"a.py": ""}, None, "not run"),
        ({"test_a.py": ""}, None, "not run"),
        ({"a.py": ""}, "python -m unittest", "not run"),
        ({"test_a.py": "import pytest\ndef test_a(): pytest.skip()"}, None, "not run"),
        ({"test_a.py": "def test_a(): assert 0"}, "pytest || true", "failed"),
        ({"test_a.py": PASSING + "def test_exit():\n    import os; os._exit(0)"}, None, "failed"),
        ({"test_a.py": PASSING + "def test_exit():\n    import pytest; pytest.exit('', 0)"}, None, "failed"),
        ({"test_a.py": PASSING}, "pytest && exit 3", "failed"),
        ({"test_a.py": PASSING, "conftest.py": "1 / 0"}, None, "failed"),
        ({}, "no-such-runner", "not run"),
    ],
)
async def test_what_is_no_pass(run, files, command, verdict):
    result = await run(files, command)
    assert result.verdict == verdict
    assert bool(result.failures) == (verdict == "failed")


async def test_a_plain_command_is_judged_by_its_status(run):
    good, bad = await run({}, "true"), await run({}, "echo it broke >&2; exit 2")
    assert (good.verdict, good.tests) == ("passed", {})
    assert bad.failures == {WHOLE_RUN: "it broke\nThe command ended with exit status 2."}
    assert compare(good, bad).new_failures == compare(bad, good).fixed == [WHOLE_RUN]
    assert "cannot be told" in compare(bad, bad).caveat


async def test_endless_tests_are_named_and_others_still_run(run):
    loop = "def test_loop():\n    while True:\n        try: sum(range(99))\n        except Exception: pass\n"
    result = await run({"test_a.py": loop + PASSING}, test_seconds=0.5)
    assert result.tests == {"test_a.py::test_loop": "failed", "test_a.py::test_fine": "passed"}
    assert "test_a.py::test_loop was still running after 0.5 seconds" in result.failures["test_a.py::test_loop"]
    result = await run({"test_a.py": "def test_print():\n    while True: print('x' * 200)\n"})
    assert "printed over 16 MiB" in result.failures["test_a.py::test_print"]
    assert len(json.dumps(asdict(result))) < 8000


async def test_an_endless_import_is_named(run):
    result = await run({"test_a.py": "while True: pass", "test_b.py": PASSING}, test_seconds=0.75)
    assert result.tests == {"test_a.py": "failed", "test_b.py::test_fine": "passed"}


async def test_a_test_that_cannot_be_interrupted_is_named(run):
    deaf = "import signal, time\ndef test_deaf():\n    signal.alarm(0)\n    time.sleep(99)\n"
    result = await run({"test_a.py": deaf + PASSING}, seconds=5)
    assert "time limit of 5 seconds" in result.failures["test_a.py::test_deaf"]
    assert result.verdict == "failed" and not result.complete


@needs("make")
async def test_pytest_behind_make_with_its_own_path_and_nested_runs(run):
    nested = (
        "import subprocess, helper\n"
        "def test_outer():\n    assert subprocess.run(['pytest', 'lib/inner.py']).returncode == 1\n"
    )
    files = {"Makefile": "test:\n\tPYTHONPATH=lib pytest -x\n", "lib/helper.py": "", "test_b.py": nested}
    result = await run(files | {"lib/inner.py": "def test_inner(): assert 0", "test_a.py": "def test_a(): assert 0"})
    assert result.command == "make test"
    assert result.tests == {"test_a.py::test_a": "failed", "test_b.py::test_outer": "passed"}


async def test_unittest(run):
    cases = (
        "import unittest\nclass T(unittest.TestCase):\n"
        "    def test_ok(self): pass\n"
        "    def test_loop(self):\n        while True: pass\n"
        "    def test_sub(self):\n        with self.subTest(n=1): self.assertEqual(1, 2)\n"
        "    def test_skip(self): self.skipTest('')\n"
    )
    files = {"tests/test_a.py": cases, "tests/test_b.py": "def ("}
    result = await run(files, "python3 -m unittest discover -s tests", test_seconds=0.5)
    assert result.summary == "1 passed, 3 failed, 1 skipped"
    assert set(result.failures) == {"tests/test_a.py::T::test_loop", "tests/test_a.py::T::test_sub", "tests/test_b.py"}
    assert "1 != 2" in result.failures["tests/test_a.py::T::test_sub"]
    assert (await run({}, test_seconds=1)).tests == result.tests


async def test_only_a_known_package_is_an_install(run):
    project = '[project]\nname = "ledger"\ndependencies = ["Acme-Client>=2"]\n'
    result = await run({"pyproject.toml": project, "test_a.py": "import ledger", "test_b.py": "import acme"})
    assert result.needs is None
    result = await run({"test_b.py": "import acme_client"})
    assert result.needs == "install" and "acme_client" in result.needs_text


@needs("node")
async def test_node_can_ask_for_its_memory(run):
    assert (await run({}, "node -e 'process.memoryUsage()' && true")).verdict == "passed"


@needs("npm")
async def test_node_modules_are_read_and_workspaces_are_the_copys(run, tmp_path):
    project = write(
        tmp_path / "project", {"node_modules/dep/index.js": "exports.n = 1", "own/index.js": "exports.n = 0"}
    )
    put(project / "node_modules/.cache/old", "")
    (project / "node_modules/@team").mkdir()
    (project / "node_modules/@team/own").symlink_to("../../own")
    before = snapshot(project)
    test = NODE + "test('n', () => assert.equal(require('dep').n + require('@team/own').n, 3))"
    script = "mkdir -p node_modules/.cache/new && node --test"
    files = {"package.json": json.dumps({"scripts": {"test": script}}), "own/index.js": "exports.n = 2"}
    for confined in (True, False):
        assert (await run(files | {"a.test.js": test}, confined=confined)).tests == {"a.test.js::n": "passed"}
    assert snapshot(project) == before


@pytest.mark.parametrize(
    "command", ["python -m pytest tests/test_a.py tests/test_b.py", "python -m unittest discover -s tests"]
)
async def test_python_is_narrowed_whatever_the_command_names(run, command):
    case = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n"
    files = {"tests/test_a.py": case, "tests/test_b.py": "def (", "tests/test_c.py": case}
    result = await run(files, command, only=["tests/test_a.py"])
    assert (result.verdict, result.only) == ("passed", ["tests/test_a.py"])
    assert result.tests == {"tests/test_a.py::T::test_it": "passed"}
    result = await run({}, f"{command} && echo next", only=["a.test.js"])
    assert result.verdict == "not run" and result.output.endswith("next")


async def test_the_whole_suite_runs_if_a_part_of_it_cannot_pass(run):
    files = {"test_a.py": PASSING, "test_b.py": "def test_b(): open('covered', 'w').close()"}
    result = await run(files, "pytest && test -e covered", only=["test_a.py"])
    assert (result.verdict, result.summary, result.only) == ("passed", "2 passed", [])
    assert (await run({}, "true", only=["test_a.py"])).only == []


async def test_a_failing_hook_of_unittest_is_put_down_to_its_tests(run):
    def case(name, hook):
        body = f"    @classmethod\n    def {hook}(cls): 1 / 0\n    def test_it(self): pass\n"
        return f"class {name}(unittest.TestCase):\n{body}"

    source = "import unittest\n" + case("A", "setUpClass") + case("B", "tearDownClass")
    broken = await run({"test_a.py": source}, "python -m unittest")
    assert list(broken.failures) == ["test_a.py::A::test_it", "test_a.py::B"]
    assert "ZeroDivisionError" in broken.failures["test_a.py::A::test_it"]
    compared = compare(broken, await run({"test_a.py": source.replace("1 / 0", "pass")}, "python -m unittest"))
    assert (compared.fixed, compared.vanished) == (list(broken.failures), [])
