"""Which tests a coding run runs, what it makes of them, and when it asks for more than the sandbox gives."""

import shutil
import socket

import pytest

from agent.coding.roles.base import checking
from agent.engine.driver import Hooks
from tests.coding.checks.real_runners import NODE_MODULES, needs_node_runners
from tests.coding.team_rig import DOUBLE, ONE_STEP, TESTS, WRONG, check, runs_of_tests, start
from tests.support.coding_team import Team, change, plan
from tests.support.projects import write

FAR = {"far.py": "N = 1\n", "test_far.py": "import far\n\n\ndef test_n():\n    assert far.N == 1\n"}


@pytest.fixture
def port():
    """Of a service outside the sandbox."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@pytest.fixture
def connects(port):
    return (
        "test_net.py",
        f"import socket\n\n\ndef test_connect():\n    socket.create_connection(('127.0.0.1', {port}))\n",
    )


async def test_the_whole_suite_runs_once_before_and_once_after_however_many_corrections(desk, project):
    write(project, FAR | dict([WRONG]))
    almost = ("double.py", "def double(n):\n    return n * n\n")
    team = Team([ONE_STEP], kind="fix", code=[change(almost, TESTS)], debug=[change(WRONG), change(DOUBLE)])
    review = await start(desk, team, project, "Fix double")
    assert [run["only"] for _, run in await runs_of_tests(desk)] == [[], *[["test_double.py"]] * 4, []]
    assert check(review, "Bug")[0] == "passed" and check(review, "Tests")[1].startswith("3 passed")


async def test_the_review_is_about_the_whole_suite_also_when_the_nearest_tests_never_pass(desk, project):
    write(project, FAR)
    review = await start(desk, Team([ONE_STEP], code=[change(WRONG, TESTS)]), project)
    assert check(review, "Tests")[1].startswith("2 passed, 1 failed")


async def test_a_failure_far_from_the_change_is_mended_too(desk, project):
    write(project, FAR | {"far.py": "import os\n\nN = 2 if os.path.exists('marker.txt') else 1\n"})
    removal = change({"path": "marker.txt", "delete": True})
    team = Team([ONE_STEP], code=[change(DOUBLE, TESTS, ("marker.txt", "x"))], debug=[removal])
    review = await start(desk, team, project)
    assert "FAILED test_far.py::test_n" in team.told("debug") and check(review, "Tests")[0] == "passed"
    assert f"test_far.py, lines 1-5 of 5\n{FAR['test_far.py']}" in team.told("debug")


async def test_a_flaky_test_is_named_and_not_blamed_on_the_change(desk, project, monkeypatch):
    write(project, {"test_luck.py": "import os\n\n\ndef test_luck():\n    assert not os.environ['UNLUCKY']\n"})
    real, luck = checking.run_tests, iter(["", "yes", ""])

    def by_luck(folder, project, command, **options):  # a sandbox keeps nothing by which a test could count its runs
        return real(folder, project, f"UNLUCKY={next(luck)} {command}", **options)

    monkeypatch.setattr(checking, "run_tests", by_luck)
    team = Team([ONE_STEP], code=[change(DOUBLE)], debug=[change(WRONG)])
    verdict, text = check(await start(desk, team, project), "Tests")
    assert verdict == "passed" and "Flaky" in text and "test_luck" in text and len(team.debug) == 1


async def test_a_test_that_fails_only_beside_the_new_ones_is_not_called_flaky(desk, project):
    write(project, FAR)
    pollutes = ("test_double.py", "import far\n\n\ndef test_set():\n    far.N = 2\n")
    _, text = check(await start(desk, Team([ONE_STEP], code=[change(DOUBLE, pollutes)]), project), "Tests")
    assert "New failure: test_far.py::test_n" in text and "Flaky" not in text


@pytest.mark.parametrize(("choice", "verdict"), [("approve", "passed"), ("reject", "failed")])
async def test_tests_that_need_a_service_ask_once(desk, project, connects, choice, verdict):
    desk.runner.hooks = Hooks()
    write(project, dict([connects]))
    await start(desk, Team([ONE_STEP], code=[change(DOUBLE)]), project)
    assert desk.question.kind == "permission" and "outside the sandbox" in desk.question.text
    await desk.answer(choice)
    assert check(desk.question.data, "Tests")[0] == verdict
    outside = ["unsandboxed" in request for request, _ in await runs_of_tests(desk)]
    assert outside == ([False, True, True] if choice == "approve" else [False, False])


async def test_tests_that_need_an_install_ask_and_the_given_command_is_used(desk, project):
    desk.runner.hooks = Hooks()
    await start(desk, Team([ONE_STEP], code=[change(DOUBLE)]), project, test="no-such-runner --all")
    assert desk.question.kind == "input" and "no-such-runner" in desk.question.text
    await desk.answer("reject")
    verdict, text = check(desk.question.data, "Tests")
    assert verdict != "passed" and "not installed" in text


async def test_words_in_a_failure_neither_lift_the_sandbox_nor_skip_debug(desk, project):
    wrong = ("double.py", "def double(n):\n    raise OSError('socket: [Errno 1] Operation not permitted')\n")
    review = await start(desk, Team([ONE_STEP], code=[change(wrong, TESTS)], debug=[change(DOUBLE)]), project)
    assert check(review, "Tests")[0] == "passed"
    assert [question.kind for question in (await desk.state()).questions.values()] == ["review"]


async def test_debug_mends_what_the_sandbox_does_not_explain(desk, project, connects):
    desk.runner.hooks = Hooks()
    team = Team([ONE_STEP], code=[change(WRONG, TESTS, connects)], debug=[change(DOUBLE), change(WRONG)])
    await start(desk, team, project)
    await desk.answer("reject")
    review = desk.question.data
    assert check(review, "Tests")[1].startswith("2 passed, 1 failed") and len(team.debug) == 1
    assert "did not try to mend 'test_net.py::test_connect'" in review["warnings"][0]


async def test_tests_that_time_out_outside_the_sandbox_are_asked_about(desk, project, port, tmp_path, monkeypatch):
    real = checking.run_tests

    def impatient(*given, confined, **options):
        return real(*given, confined=confined, **options, seconds=600 if confined else 1)

    monkeypatch.setattr(checking, "run_tests", impatient)
    connects = f"""python -c 'import socket; socket.create_connection(("127.0.0.1", {port}))'"""
    command = f"test -e double.py || exit 0; echo sent >> {tmp_path / 'sent'} && sleep 60; {connects}"
    await start(desk, Team([ONE_STEP], code=[change(DOUBLE)]), project, test=command)
    assert desk.question.kind == "unknown_outcome" and "time limit" in desk.question.text
    await desk.answer("done")
    assert check(desk.question.data, "Tests")[0] == "not run"
    assert (tmp_path / "sent").read_text() == "sent\n"


async def test_the_review_names_the_env_file_that_old_failures_lack(desk, project):
    needs_it = "import os\n\n\ndef test_region():\n    assert os.environ['SHOP_REGION']\n"
    write(project, {".env": "SHOP_REGION=north-seven\n", "test_region.py": needs_it})
    _, text = check(await start(desk, Team([ONE_STEP], code=[change(DOUBLE, TESTS)]), project), "Tests")
    assert ".env" in text and "north-seven" not in text


@needs_node_runners
async def test_a_fix_in_a_mocha_project_with_an_old_failure_is_called_fixed(desk, project):
    files = {"package.json": '{"scripts": {"test": "mocha"}}', "double.js": "module.exports = (n) => 2 + n;\n"}
    write(project, files | {"test/old.js": "it('is old', () => { throw new Error('unrelated') });\n"})
    (project / "node_modules").symlink_to(NODE_MODULES)
    test = "it('doubles', () => require('assert').equal(require('../double')(5), 10));\n"
    steps = plan(("code", "Multiply", ["double.js", "test/double.js"]))
    team = Team([steps], kind="fix", code=[change(("double.js", "2 + n", "2 * n"), ("test/double.js", test))])
    review = await start(desk, team, project, "Fix double")
    assert check(review, "Bug")[0] == "passed"
    assert "Failed before the change too: 'test/old.js::is old'" in check(review, "Tests")[1]


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
async def test_a_rust_test_beside_the_code_shows_the_bug(desk, project):
    code = "pub fn double(n: i32) -> i32 {\n    2 + n\n}\n"
    manifest = '[package]\nname = "double"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    write(project, {"Cargo.toml": manifest, "src/lib.rs": code})
    test = change(("src/lib.rs", f"{code}#[test]\nfn five() {{\n    assert_eq!(double(5), 10);\n}}\n"))
    steps = plan(("code", "Multiply", ["src/lib.rs"]))
    team = Team([steps], kind="fix", debug=[test], code=[change(("src/lib.rs", "2 + n", "2 * n"))])
    verdict, text = check(await start(desk, team, project, "Fix double"), "Bug")
    assert verdict == "passed" and "src/lib.rs::five" in text
