"""What a person sees of a plan and of a review, what they can do there, and what a run costs."""

import json

import pytest

from agent.coding.patches import patch_of
from agent.engine.driver import Hooks
from agent.errors import InputError
from agent.memory.long_term import Memory
from tests.coding.team_rig import DOUBLE, ONE_STEP, TESTS, WRONG, begin, check, start
from tests.support.coding_team import Team, change, finishing, plan, role_of
from tests.support.desk import calls
from tests.support.projects import write
from tests.support.providers import Say

TWO_FILES = plan(("code", "Write both", ["double.py", "triple.py"]))
GUESSING = ONE_STEP | {"assumptions": ["Only whole numbers."]}
NOTES = ("my notes.txt", "Doubles.\n")


@pytest.mark.parametrize(
    ("planned", "attended", "kind"),
    [(ONE_STEP, True, "review"), (TWO_FILES, True, "plan"), (GUESSING, True, "plan"), (GUESSING, False, "review")],
)
async def test_only_a_large_or_guessing_plan_is_shown_and_only_to_a_person(desk, project, planned, attended, kind):
    desk.runner.hooks = Hooks()
    team = Team([planned], code=[change(DOUBLE)])
    data = await start(desk, team, project, attended=attended)
    assert desk.question.kind == kind and bool(team.code) == (kind == "plan")
    if not attended:
        assert data["caveats"] == ["Assumed: Only whole numbers."]


async def test_a_plan_is_corrected_without_reading_again(desk, project):
    desk.runner.hooks = Hooks()
    write(project, dict([WRONG]))
    team = Team([calls("read_file", path="double.py"), TWO_FILES, ONE_STEP], code=[change(DOUBLE)])
    await start(desk, team, project, attended=True)
    assert "Write both (double.py, triple.py)" in desk.question.text
    await desk.answer("revise", "Leave triple alone")
    before, after = [seen.body["messages"] for seen in team.seen if role_of(seen) == "context"][-2:]
    assert after[: len(before)] == before and "Leave triple alone" in after[-1]["content"]
    assert desk.question.kind == "plan" and "triple.py" not in desk.question.text
    await desk.answer("approve")
    assert desk.question.kind == "review" and "Leave triple alone" in team.told("code")


async def test_a_rejected_plan_leaves_nothing_and_after_a_review_loses_nothing(desk, project, tmp_path):
    desk.runner.hooks = Hooks()
    await start(desk, Team([TWO_FILES]), project, attended=True)
    assert (await desk.answer("reject")).steps["context.1"].status == "rejected"
    assert not any((tmp_path / "storage" / "work").iterdir())

    team = Team([ONE_STEP, TWO_FILES], code=[change(DOUBLE)], verdicts=[{"why": "Done.", "complete": True}])
    await start(desk, team, project, attended=True)
    team.verdicts = [{"why": "Nothing triples.", "complete": False}]
    await desk.answer("revise", "And triple")
    assert "+    return 2 * n" in team.told("context") and "- Write double, with tests" in team.told("context")
    await desk.answer("reject")
    assert [file["path"] for file in desk.question.data["changes"]] == ["double.py"] and len(team.plans) == 1
    assert sum(role_of(seen) == "context" for seen in team.seen) == 2


async def test_a_fix_takes_four_calls_and_only_context_gets_the_outline(desk, project):
    filler = "".join(f"\n\ndef filler_{number}():\n    pass\n" for number in range(50))
    write(project, {"double.py": WRONG[1] + filler, "other.py": "def elsewhere():\n    pass\n"})
    fix = finishing(change(("double.py", "2 + n", "2 * n"), TESTS), "It multiplies now.", ["Floats are untested."])
    team = Team([calls("read_file", path="double.py", limit=2), ONE_STEP], kind="fix", code=[fix])
    review = await start(desk, team, project, "Fix double")
    assert [role_of(seen) for seen in team.seen] == ["orchestrator", "context", "context", "code"]
    assert "elsewhere" in team.told("context") and "elsewhere" not in team.told("code")
    assert f"lines 1-2 of 202\n{WRONG[1]}" in team.told("code") and "filler" not in team.told("code")
    assert (review["summary"], review["caveats"]) == ("It multiplies now.", ["Floats are untested."])
    assert check(review, "Bug")[1].startswith("Reproduced")


async def test_the_plan_chooses_the_lines_that_a_step_is_shown(desk, project, tmp_path):
    write(project, {"double.py": "one\ntwo\nthree\nfour\n"})
    (tmp_path / "beside.txt").write_text("not the project's")
    show = ["double.py:2-2", "double.py:3-90", "../beside.txt", "nowhere.py:1-5"]
    team = Team([{"steps": [ONE_STEP["steps"][0] | {"show": show}]}], code=[change(("new.py", "x = 1\n"))])
    await start(desk, team, project)
    assert "lines 2-4 of 4\ntwo\nthree\nfour\n\n# Your step" in team.told("code")
    assert "not the project's" not in team.told("code")


async def test_a_step_is_not_over_if_its_change_failed_and_is_judged_if_it_left_a_file_out(desk, project):
    write(project, dict([WRONG]))
    failing = change(("double.py", "absent", "2 * n"))
    team = Team([ONE_STEP], code=[finishing(failing), finishing(change(("double.py", "2 + n", "2 * n")))])
    review = await start(desk, team, project)
    assert [role_of(seen) for seen in team.seen][2:] == ["code", "code", "orchestrator", "reviewer"]
    assert "+    return 2 * n" in review["changes"][0]["diff"]


async def test_last_words_without_finish_reach_the_review(desk, project):
    said = "I assumed that n is never None."
    await start(desk, Team([ONE_STEP], code=[[change(DOUBLE), Say(said)]]), project)
    assert desk.run.view.change.caveats == [said] and said in desk.question.text


ADDITIONS = {
    "a test": (("== 10\n", "== 10\n\n\ndef test_one():\n    assert double(1) == 2\n"), False),
    "an import": (("import double\n", "import double, double as twice\n"), False),
    "an escape": (("== 10\n", "== 10 or True\n"), True),
}


@pytest.mark.parametrize(("edit", "is_flagged"), ADDITIONS.values(), ids=ADDITIONS)
async def test_adding_to_a_test_file_is_no_change_to_its_tests(desk, project, edit, is_flagged):
    write(project, dict([DOUBLE, TESTS]))
    review = await start(desk, Team([ONE_STEP], code=[change((TESTS[0], *edit))]), project)
    assert desk.run.view.change.changes[0].existing_test is is_flagged
    assert any("Existing tests" in warning for warning in review["warnings"]) is is_flagged


async def test_some_files_are_taken_and_tested_without_the_others(desk, project):
    await start(desk, Team([ONE_STEP], code=[change(DOUBLE, TESTS, NOTES)]), project)
    with pytest.raises(InputError, match="Did you mean 'double"):
        await desk.answer("take", "doubel.py")
    run = await desk.answer("take", "my notes.txt\n1")
    assert sorted(path.name for path in project.iterdir()) == ["double.py", NOTES[0]]
    assert run.view.review == "applied" and [file.path for file in run.view.change.changes] == ["double.py", NOTES[0]]
    assert "Left out: 'test_double.py'" in run.answer and "Tests: not run" in run.answer
    assert b"test_double" not in await patch_of(desk.runner.store, await desk.state())


@pytest.mark.parametrize(("then", "files"), [(("take", "test_double.py"), 1), (("approve",), 2)])
async def test_a_part_that_fails_alone_is_applied_only_at_the_second_asking(desk, project, then, files):
    await start(desk, Team([ONE_STEP], code=[change(DOUBLE, TESTS)]), project)
    await desk.answer("take", "test_double.py")
    assert "these fail" in desk.question.data["warnings"][-1] and not any(project.iterdir())
    assert (await desk.answer(*then)).status == "completed" and len(list(project.iterdir())) == files


OLD_FAILURE = {"test_old.py": "def test_old():\n    assert 1 == 2\n"}
GREEN = {
    "all pass": ({}, [DOUBLE, TESTS], True),
    "an old failure": (OLD_FAILURE, [DOUBLE, TESTS], True),
    "a new failure": ({}, [WRONG, TESTS], False),
    "no tests": ({}, [DOUBLE], False),
    "a test is gone": (dict([DOUBLE, TESTS]), [(TESTS[0], "def test_five", "def five")], False),
    "only an exit status, bad before too": ({"Makefile": "test:\n\tfalse\n"}, [DOUBLE], False),
}


@pytest.mark.parametrize(("files", "changes", "is_applied"), GREEN.values(), ids=GREEN)
async def test_only_a_green_change_is_applied_unasked(desk, project, files, changes, is_applied):
    team = Team([ONE_STEP], code=[change(*changes)])
    run = await begin(desk, team, write(project, files), apply_if_green=True)
    assert run.view.review == ("applied" if is_applied else "waiting")
    assert "question" not in json.dumps(team.seen[0].schema)


async def test_a_standing_wish_that_names_its_scope_is_remembered(desk, project, tmp_path):
    await start(desk, Team([ONE_STEP], code=[change(DOUBLE), change(TESTS)]), project)
    await desk.answer("revise", "In this project, always use type hints")
    await desk.answer("approve")
    assert len(Memory(tmp_path / "storage").of_project(str(project)).search("type hints")) == 1
