import json

import pytest

from agent.engine.driver import Hooks
from agent.orchestrator.assignment import Assignment
from agent.orchestrator.policy import YES, Policy
from agent.planner.named_files import named_files
from tests.support.desk import open_desk
from tests.support.plans import conforming
from tests.support.providers import Say


@pytest.mark.parametrize(
    ("task", "is_wanted"),
    [
        ("Do not write notes.md", False),
        ("Don\u2019t ever create a file called notes.md", False),
        ("Answer here; I do **not** want you to save the result to notes.md", False),
        ("Never, under any circumstances, write `notes.md`", False),
        ("There is no need to create or write notes.md", False),
        ("Write a summary, but do not put it in notes.md", False),
        ("Don't forget to write notes.md", True),
        ("Do not guess, and write the result to notes.md", True),
        ("Do not write a long answer, put it in notes.md", True),
        ("List those who never paid in a file named notes.md", True),
        ("Save the customers who have not paid to notes.md", True),
        ("Write notes.md. Do not put names in notes.md", True),
    ],
)
def test_a_denial_counts_only_for_the_file_that_follows_it(task, is_wanted):
    assert named_files(task) == {"notes.md": is_wanted}


@pytest.fixture
async def small(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch, compact=True) as desk:
        desk.server.respond = lambda seen: Say(json.dumps(conforming(seen.schema)) if seen.schema else "All is well.")
        yield desk


@pytest.mark.parametrize("task", ["Write a greeting. Do not write notes.md", "Write a greeting, with no file."])
async def test_a_small_model_is_not_made_to_write_what_the_task_rules_out(small, task):
    small.runner.hooks = Hooks(policy=Policy(YES, "a flag"))
    run, _ = await small.runner.start(Assignment(task))
    assert (run.status, run.outputs, run.answer) == ("completed", [], "All is well.")


async def test_a_request_for_changes_takes_a_file_out_of_a_small_models_plan(small):
    small.run, _ = await small.runner.start(Assignment("Greet the team and write notes.md"))
    assert "-> notes.md" in small.question.text
    await small.answer("revise", "Don't write notes.md")
    assert "-> notes.md" not in small.question.text
    assert "The task mentions notes.md, and no step produces it." in small.question.text
