"""Whole coding runs: a scripted model, and real projects, tests, sandboxes and journals."""

import json
import shutil

import pytest

from agent.coding import roles
from agent.coding.team import undo_steps
from agent.coding.workspace import transaction
from agent.engine import runs
from agent.errors import InputError
from agent.memory.long_term import Memory
from agent.tracer.tracer import Tracer
from agent.wiring.parts import open_store
from tests.coding.team_rig import DOUBLE, ONE_STEP, TESTS, WRONG, check, start
from tests.support.coding_team import Team, change, plan, role_of
from tests.support.desk import calls
from tests.support.projects import BUG_TEST, FIXES, shop_project, snapshot, write
from tests.support.providers import Say

FIX_ALONE = plan(("code", "Multiply", ["double.py"]))


async def test_a_bug_in_an_editable_install_fails_first_and_then_passes(desk, tmp_path):
    project = shop_project(tmp_path / "shop")
    untouched, (first, second) = snapshot(project), FIXES.items()
    team = Team(
        [plan(("code", "Take the discount as a percentage", list(FIXES)))],
        kind="fix",
        debug=[change(*BUG_TEST.items()), change(second)],
        code=[change(first)],  # half of the fix, so that Debug has real output to work from
    )
    review = await start(desk, team, project, "Two items at 500 with 10% off should cost 900, and do not")

    state = await desk.state()
    tested = [e.outcome.output for s in state.steps.values() for e in s.effects() if e.intent.name == "run_tests"]
    assert [run["verdict"] for run in tested[:4]] == ["passed", "failed", "failed", "passed"]
    assert "assert 450 == 900" in team.told("debug")
    assert check(review, "Bug")[0] == "passed" and "test_discount_on_two" in check(review, "Bug")[1]
    assert check(review, "Tests")[1].startswith("3 passed")
    assert [entry["path"] for entry in review["changes"]] == [*sorted(FIXES), *BUG_TEST]
    assert snapshot(project) == untouched

    assert (await desk.answer("approve")).status == "completed"
    assert {name: (project / name).read_text() for name in FIXES | BUG_TEST} == FIXES | BUG_TEST
    assert sorted(desk.run.outputs) == sorted(str(project / name) for name in FIXES | BUG_TEST)
    assert not any((tmp_path / "storage" / "work").iterdir())


async def test_a_fix_that_no_test_shows_is_not_reproduced(desk, project):
    write(project, dict([WRONG]))
    passes_anyway = ("test_double.py", "from double import double\n\n\ndef test_two():\n    assert double(2) == 4\n")
    team = Team([ONE_STEP], kind="fix", debug=[change(passes_anyway)], code=[change(DOUBLE)])
    review = await start(desk, team, project, "Fix double")
    assert check(review, "Tests")[0] == "passed"
    assert check(review, "Bug")[0] == "not run" and "Not reproduced" in desk.question.text


async def test_a_bug_is_not_called_fixed_on_other_evidence(desk, project):
    write(
        project,
        dict([WRONG]) | {"other.py": "N = 1\n", "test_old.py": "import other\ndef test_n(): assert other.N == 2"},
    )
    beside_the_point = change(("other.py", "1", "2"))
    team = Team([ONE_STEP], kind="fix", debug=[change(TESTS)], code=[beside_the_point])
    assert check(await start(desk, team, project, "Fix double"), "Bug")[1].startswith("Not fixed")

    removal = change({"path": "test_double.py", "delete": True})
    team = Team([FIX_ALONE], kind="fix", debug=[change(TESTS)], code=[[beside_the_point, removal]])
    review = await start(desk, team, project, "Fix double")
    assert check(review, "Bug")[0] == "failed" and "removed or skipped" in review["warnings"][0]
    assert "removed or skipped" in team.told("debug")

    helper = change(("test_helper.py", "import other\ndef test_helper(): assert other.helper"))
    team = Team([ONE_STEP], kind="fix", debug=[helper], code=[change(("other.py", "N = 1\nhelper = 1\n"))])
    assert check(await start(desk, team, project, "Fix double"), "Bug")[1].startswith("Not reproduced")


async def test_the_checks_vouch_only_for_what_they_saw_and_what_would_be_applied(desk, project):
    write(project, {".gitignore": "lib/\n"})
    files = change(("lib/double.py", DOUBLE[1]), ("double.py", "from lib.double import *\n"), TESTS, ("a.ts", "((("))
    review = await start(desk, Team([ONE_STEP], code=[files]), project)
    assert check(review, "Tests")[0] == "failed" and "ignores these paths: 'lib/double.py'" in review["warnings"][0]
    assert check(review, "Syntax and lint")[0] == "not run" and "a.ts" in check(review, "Syntax and lint")[1]


async def test_old_failures_are_told_from_new_and_the_best_attempt_is_kept(desk, project):
    write(project, {"test_old.py": "def test_old():\n    assert 1 == 2\n"})
    worse = [change(("double.py", f"def double(n):\n    return {n}\n")) for n in range(100, 110)]
    team = Team([ONE_STEP], code=[change(WRONG, TESTS)], debug=worse)
    review = await start(desk, team, project)
    verdict, text = check(review, "Tests")
    assert verdict == "failed" and "New failure: test_double.py::test_five: assert 7 == 10" in text
    assert "Failed before the change too: 'test_old.py::test_old'" in text
    assert "test_old.py::" not in team.told("debug") and len(team.debug) == 6  # four rounds, and no more
    assert "+    return 2 + n" in review["changes"][0]["diff"]


async def test_no_tests_and_a_changed_test_are_said_so(desk, project):
    review = await start(desk, Team([ONE_STEP], code=[change(DOUBLE)]), project)
    assert check(review, "Tests")[0] == "not run"

    write(project, dict([DOUBLE, TESTS]))
    weakened = change(("test_double.py", "\n\ndef test_five():\n    assert double(5) == 10\n", ""))
    review = await start(desk, Team([ONE_STEP], code=[weakened]), project)
    assert review["changes"][0]["existing_test"]
    assert [warning.partition(":")[0] for warning in review["warnings"]] == [
        "1 test that ran before no longer runs",
        "Existing tests were changed",
    ]


async def test_lint_goes_to_debug_and_only_new_problems_count(desk, project):
    write(project, {"double.py": "def old():\n    return missing\n"})
    added = change(("double.py", "missing\n", "missing\n\n\ndef double(n):\n    return two * n\n"))
    team = Team([ONE_STEP], code=[added], debug=[change(("double.py", "two", "2"))])
    review = await start(desk, team, project)
    assert "`two`" in team.told("debug") and "`missing`" not in team.told("debug")
    assert check(review, "Syntax and lint")[0] == "passed"


async def test_requested_changes_reach_the_team_and_a_standing_one_is_kept_for_that_project(desk, project, tmp_path):
    team = Team([ONE_STEP], code=[change(DOUBLE), change(("double.py", "(n)", "(n: int)"))])
    await start(desk, team, project)
    write(project, {"notes.txt": "written during the review\n"})
    await desk.answer("revise", "Always use type hints.")
    assert "Always use type hints." in team.told("code") and "notes.txt" in team.told("context")
    assert [entry["path"] for entry in desk.question.data["changes"]] == ["double.py"]
    await desk.answer("approve")
    assert "n: int" in (project / "double.py").read_text()

    for folder, applies in (project, True), (write(tmp_path / "other", {}), False):
        team = Team([ONE_STEP], code=[change(("more.py", "x = 1\n"))])
        await start(desk, team, folder)
        assert ("Always use type hints." in team.told("code")) is applies
    assert Memory(tmp_path / "storage").search("type hints") == []


async def test_reject_leaves_nothing_behind(desk, project, tmp_path):
    await start(desk, Team([ONE_STEP], code=[change(DOUBLE)]), project)
    for _ in range(2):  # nor does a later resume bring it back
        run = await (desk.answer("reject") if desk.run.questions else desk.resume())
        assert (run.status, run.outputs, run.steps["reviewer.1"].status) == ("failed", [], "rejected")
        assert not any(project.iterdir()) and not any((tmp_path / "storage" / "work").iterdir())
    with pytest.raises(InputError, match="nothing to undo"):
        undo_steps(await desk.state())


async def test_a_review_outlives_its_working_copy_and_needs_no_model(desk, project, tmp_path):
    team = Team([ONE_STEP], code=[change(DOUBLE)])
    await start(desk, team, project)
    shutil.rmtree(tmp_path / "storage" / "work")
    calls_made = len(team.seen)
    assert (await desk.answer("approve")).status == "completed"
    assert (project / "double.py").read_text() == DOUBLE[1] and len(team.seen) == calls_made


async def test_a_conflict_applies_nothing_and_the_team_can_work_on_the_users_version(desk, project):
    write(project, dict([WRONG]))
    theirs = "def double(n):\n    return n + n + 0\n"
    team = Team([ONE_STEP], code=[change(DOUBLE, ("new.py", "x = 1\n")), change(("double.py", " + 0", ""))])
    await start(desk, team, project)
    write(project, {"double.py": theirs})
    await desk.answer("approve")
    assert "double.py cannot be changed" in desk.question.data["warnings"][0]
    assert [path.name for path in project.iterdir()] == ["double.py"] and (project / "double.py").read_text() == theirs
    await desk.answer("revise", "Do it on mine")
    assert "to be redone\n'double.py'" in team.told("context")
    await desk.answer("approve")
    assert (project / "double.py").read_text() == theirs.replace(" + 0", "") and (project / "new.py").exists()


async def test_an_edit_in_the_working_copy_is_shown_before_it_is_applied(desk, project):
    await start(desk, Team([ONE_STEP], code=[change(DOUBLE)]), project)
    desk.edit("2 * n", "n * 2", "double.py")
    await desk.answer("approve")
    assert "n * 2" in desk.question.text and "after the checks ran" in desk.question.text
    assert not any(project.iterdir())


async def test_undo_takes_back_what_a_shell_did_and_spares_later_edits(desk, project):
    write(project, {"old.txt": "kept\n"})
    shell = calls("run_shell", command="mkdir docs && mv old.txt docs/ && echo made > made.txt")
    await start(desk, Team([ONE_STEP], code=[shell]), project)
    await desk.answer("approve")
    (project / "made.txt").write_text("mine\n")
    assert "Nothing was undone" in (await desk.resume(more=undo_steps)).answer
    assert (project / "docs" / "old.txt").exists()

    (project / "made.txt").write_text("made\n")
    assert (await desk.resume(more=undo_steps)).outputs == []
    assert {path.name: path.read_text() for path in project.iterdir()} == {"old.txt": "kept\n"}


async def test_the_orchestrator_sends_incomplete_work_round_once_and_the_trace_says_why(desk, project):
    team = Team([ONE_STEP], code=[change(DOUBLE), change(TESTS)], verdicts=[{"why": "No docs.", "complete": False}])
    review = await start(desk, team, project)
    assert "No docs." in team.told("context") and review["warnings"] == ["Not complete. No docs."]
    decisions = Tracer(await runs.load_events(desk.runner.store, desk.run.instance_id)).decisions
    routes = [decision for decision in decisions if decision.kind == "route"]
    handed = [route.what.split()[-1] for route in routes if route.what.startswith("Hand")]
    assert handed == ["Context", "Orchestrator", "Context", "Orchestrator", "Reviewer"]
    assert all(route.why for route in routes)


async def test_a_claim_to_have_written_is_not_believed(desk, project):
    await start(desk, Team([ONE_STEP], code=[Say("I have written double.py."), Say("I have written it.")]), project)
    assert desk.question.choices == ["revise", "reject"] and "changed nothing" in desk.question.text


async def test_each_role_has_only_its_tools_and_a_bad_plan_goes_back(desk, project):
    write(project, {"AGENTS.md": "Name every function in German."})
    fenced = Say(f"```json\n{json.dumps(ONE_STEP)}\n```")
    team = Team([plan(("deploy", "Ship it", [])), fenced], code=[change(DOUBLE)])
    await start(desk, team, project)
    tools = {role_of(seen): set(seen.tools) for seen in team.seen}
    assert tools["orchestrator"] == tools["reviewer"] == set()
    assert tools["code"] - tools["context"] == {"change_files", "run_shell", "finish"}
    assert "'deploy' is not one of" in team.told("context") and "in German" in team.told("code")


async def test_a_new_role_is_one_module(desk, project, tmp_path, monkeypatch):
    module = (
        "from agent.coding.roles.base.plan_step import ChangingRole\n\n"
        'class Docs(ChangingRole):\n    prompt = "You write manuals."\n    takes = "writes documentation"\n\n'
        "ROLE = Docs\n"
    )
    monkeypatch.setattr(roles, "__path__", [*roles.__path__, str(write(tmp_path / "roles", {"docs.py": module}))])
    team = Team([plan(("docs", "Describe it", ["README.md"]))], others={"docs": [change(("README.md", "# It\n"))]})
    review = await start(desk, team, project)
    assert "docs: writes documentation" in team.told("context") and review["changes"][0]["path"] == "README.md"


@pytest.mark.parametrize(
    ("said", "bug"),
    [
        ("test_double.py::test_five has nothing to do with it.", "Not reproduced"),
        ('It is there. {"shown_by": ["test_double.py::test_five"]}', "Reproduced"),
    ],
)
async def test_an_old_failure_shows_the_bug_only_if_debug_names_it_as_data(desk, project, said, bug):
    write(project, dict([WRONG, TESTS]))
    team = Team([ONE_STEP], kind="fix", debug=[Say(said)], code=[change(DOUBLE)])
    assert check(await start(desk, team, project, "Fix double"), "Bug")[1].startswith(bug)


async def test_a_staging_folder_that_came_with_the_project_is_named_and_never_followed(desk, project):
    listed = {"format": 1, "changes": [{"path": "planted.py", "before": "0", "after": None}], "made": {}, "removed": {}}
    write(project, {".journeyman-apply-1/open.json": json.dumps(listed), ".journeyman-apply-1/0.old": "x = 1\n"})
    review = await start(desk, Team([ONE_STEP], code=[change(DOUBLE)]), project)
    assert ".journeyman-apply-1" in review["warnings"][0]
    await desk.answer("approve")
    assert sorted(path.name for path in project.iterdir()) == [".journeyman-apply-1", "double.py"]


async def test_an_apply_that_was_begun_is_finished_in_a_copy_of_the_home(desk, project, tmp_path_factory, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    await start(desk, Team([ONE_STEP], code=[change(DOUBLE)]), project)
    with monkeypatch.context() as patch:
        patch.setattr(transaction.Transaction, "_switch", disk_full)
        assert (await desk.answer("approve")).status == "failed"
    home = shutil.copytree(project.parent, tmp_path_factory.mktemp("copy") / "home", symlinks=True)
    desk.runner.store = open_store(home / "storage")

    assert (await desk.resume()).status == "completed", desk.run.summary()
    assert (home / "project/double.py").read_text() == DOUBLE[1] and not any(project.iterdir())
