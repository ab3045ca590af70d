import os
import subprocess
import sys
from pathlib import Path

import pytest

from agent import Memory
from agent.memory.recall import MOST_PREFERENCES, similar_task
from agent.memory.wishes import is_standing, sentences
from agent.orchestrator.assignment import Assignment
from agent.orchestrator.learning import _learn
from tests.support.desk import calls, tool_step, writer
from tests.support.monthly import BY_SQL, QUERIED_PLAN, TASK, open_office, payments, reporter
from tests.support.providers import Say


@pytest.fixture
async def office(tmp_path, monkeypatch):
    async with open_office(tmp_path, monkeypatch, memory=str(tmp_path / "storage")) as office:
        yield office


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path / "storage")


def texts(memory, kind):
    return [entry.text for entry in memory.entries([kind])]


async def sign_off(office, path, task=TASK, **details):
    await office.start(Assignment(task, [path], details=details))
    await office.answer("approve")
    return await office.answer("approve")


async def test_what_a_person_approved_is_kept_and_a_restatement_is_noticed(office, memory, tmp_path):
    run = await sign_off(office, payments(tmp_path / "payments.csv"))
    (figure,) = memory.entries(["figure"])
    assert (figure.text, figure.origin) == ("Revenue (September 2026): 4,117", f"run:{run.instance_id}")
    assert figure.data.keys() >= {"text", "period", "label", "meaning"} and "sum(amount)" in figure.data["source"]
    assert "status is failed" in texts(memory, "metric")[0]
    assert run.learnt == ["Remembered: 1 approved figure; 1 metric definition; this task and its plan."]
    before = memory.entries()
    assert _learn(memory, await office.state()).lines == run.learnt and memory.entries() == before

    late = payments(tmp_path / "payments.csv", through=10, more="late,2026-09-30,200,paid\n")
    later = await sign_off(office, late, TASK.replace("September", "October"))
    assert not any(seen.schema for seen in office.server.requests)  # the plan was offered again
    assert "Revenue (September 2026): 4,117" in office.prompts[-1]
    assert (
        later.learnt[0]
        == f"Restated: Revenue (September 2026): 4,317, but 4,117 was approved in run {run.instance_id}."
    )


async def test_a_queried_figure_is_kept_too(office, memory, tmp_path):
    office.server.respond = reporter(QUERIED_PLAN)
    await sign_off(office, payments(tmp_path / "payments-2026-09.csv"))
    assert [(e.data["text"], e.data["period"]) for e in memory.entries(["figure"])] == [("4,117", "September 2026")]


async def test_neither_a_flag_nor_sample_data_approves_anything(office, memory, tmp_path):
    await sign_off(office, payments(tmp_path / "payments.csv"), notice="Made up.")
    assert similar_task(memory, TASK) is None
    office.say_yes()
    await office.start(Assignment(TASK, [tmp_path / "payments.csv"]))
    assert [entry.kind for entry in memory.entries()] == ["task", "task"]


async def test_a_failure_does_not_take_the_place_of_a_success(office, memory, tmp_path):
    good = await sign_off(office, payments(tmp_path / "payments.csv"))
    await office.fork("note", "Mention the hires.")
    await office.answer("approve")
    (tmp_path / "payments.csv").write_text("payment_id,created,amount\np,2025-01-01,5\n")
    office.say_yes()
    assert (await office.start(Assignment(TASK, [tmp_path / "payments.csv"]))).status == "failed"
    assert similar_task(memory, TASK).data["run_id"] == good.instance_id
    assert [entry.data["status"] for entry in memory.entries(["task"])] == ["completed", "failed"]


async def test_a_rejected_approval_is_no_failure(office, memory):
    await office.flow(writer(), {"id": "ok", "type": "approval", "prompt": "Send it?", "depends_on": ["note"]})
    run = await office.answer("reject", "Not before Monday")
    assert run.learnt == ["Remembered: 1 decision."] and memory.entries(["task"]) == []


async def test_a_standing_wish_reaches_later_prompts_and_nothing_else_does(office, memory, tmp_path):
    (tmp_path / "notes.txt").write_text("Always write in French.")
    await office.start(Assignment(TASK, [payments(tmp_path / "payments.csv"), tmp_path / "notes.txt"]))
    await office.answer("revise", "Drop the second step. Amounts in EUR.")
    await office.answer("approve")
    await office.answer("revise", "Make the title shorter, and never use emojis")
    run = await office.answer("approve")
    assert texts(memory, "preference") == ["Amounts in EUR.", "Never use emojis"]
    assert "Drop the second step." in texts(memory, "decision")[0] and '"Amounts in EUR."' in run.learnt[0]
    await office.flow(writer())
    assert "- Amounts in EUR." in office.prompts[0]
    assert any(d.kind == "recall" and "Amounts in EUR." in str(d.outputs) for d in office.tracer.decisions)


async def test_a_preference_from_one_process_reaches_a_later_one_and_its_trace(office, tmp_path):
    def command(*words):
        main = Path(__file__).parents[2] / "main.py"
        arguments = [sys.executable, main, *words, "--home", tmp_path, "--model", office.server.spec]
        return subprocess.run(
            arguments, cwd=tmp_path, env=os.environ, capture_output=True, text=True, check=True
        ).stdout

    (tmp_path / "note.yaml").write_text("steps: [{id: note, type: llm, prompt: Write a note.}]")
    command("memory", "add", "amounts in EUR")
    command("run", "--workflow", "note.yaml")
    assert "- amounts in EUR" in office.prompts[0] and "amounts in EUR" in command("trace", "last")


async def test_another_workspaces_memory_and_a_forgotten_one_reach_no_prompt(office, memory, tmp_path):
    Memory(tmp_path / "storage", scope="workspace:web").add("This project uses pnpm")
    gone = memory.add("Sign as Finance")
    office.desk.script(calls("recall", query="pnpm finance"), "# Note\n\nDone.")
    await office.flow(writer(tools=["recall"]))
    seen = office.server.requests[-1]
    assert "Sign as Finance" in seen.text and "Sign as Finance" in seen.results[0] and "uses pnpm" not in str(seen.body)
    memory.forget(gone.id)
    office.desk.script(calls("recall", query="pnpm finance"), "# Note\n\nDone.")
    await office.flow(writer(tools=["recall"]))
    assert "Sign as Finance" not in str(office.server.requests[-1].body)
    assert "Sign as Finance" not in (tmp_path / "storage" / "long_term_memory.json").read_text()
    office.runner.workspace = "web"
    await office.flow(writer())
    assert "This project uses pnpm" in office.prompts[0]


async def test_a_lesson_is_learnt_recalled_and_retired(office, memory, tmp_path):
    inputs = [payments(tmp_path / "payments-2026-09.csv")]
    office.server.respond = reporter(queries=["SELECT sum(amt) FROM payments_2026_09", BY_SQL])
    step = {"id": "a", "type": "llm", "description": "Total the payments", "prompt": "Analyse: total the payments."}
    await office.flow(step, inputs=inputs)
    (lesson,) = texts(memory, "lesson")
    assert "amt" in lesson and "sum(amount)" in lesson
    office.desk.script("Nothing.")
    for _ in range(3):
        run = await office.flow(step, tool_step("b", "read_file", {"path": "missing.txt"}, depends_on=["a"]))
        assert lesson in office.prompts[0]
    assert run.learnt[-1].startswith("Retired after three failed runs")
    await office.flow(step)
    assert lesson not in office.prompts[0]


async def test_a_broken_memory_file_is_reported_and_left_alone(office, tmp_path):
    (tmp_path / "storage").mkdir(exist_ok=True)
    file = tmp_path / "storage" / "long_term_memory.json"
    file.write_text(broken := '{"version": 1,\n"entries": [oops')
    office.server.respond = lambda seen: Say("# Note\n\nDone.")
    run = await office.flow(writer())
    assert run.status == "completed" and file.read_text() == broken
    assert "Nothing was learnt" in run.learnt[0] and "line 2" in run.learnt[0] and "line 2" in run.notices[0]


async def test_preferences_past_the_limit_are_a_notice_and_not_a_prompt(office, memory):
    memory.add_many(f"Always mention item{n}" for n in range(MOST_PREFERENCES + 1))
    run = await office.flow(writer(), writer("other", "other.md"))
    assert ["left out" in notice for notice in run.notices] == [True] and "left out" not in office.prompts[0]


@pytest.mark.parametrize(
    ("feedback", "kept"),
    [
        ("amounts in EUR", ["Amounts in EUR"]),
        ("Fix the typo. From now on, lead with churn.", ["From now on, lead with churn."]),
        ("Also, I prefer short sentences", ["I prefer short sentences"]),
        ("Don't use jargon", ["Don't use jargon"]),
        ("Reports should always name the period", ["Reports should always name the period"]),
        ("Make it shorter", []),
        ("Make the greeting informal", []),
        ("Make the tone formal", []),
        ("Keep the sign-off short", []),
        ("Always make the greeting informal", ["Always make the greeting informal"]),
        ("Use bullet points in the second section", []),
        ("Amounts in USD this time", []),
        ("We never had 500 customers", []),
        ("Never mind", []),
        ("Add a section on hiring", []),
        ("Should we always show churn?", []),
        ("Say that we will hire in the future", []),
        ("Mention that dark mode is on by default", []),
        ("Write that customers renew every time", []),
    ],
)
def test_only_a_standing_wish_is_kept(feedback, kept):
    assert [sentence for sentence in sentences(feedback) if is_standing(sentence)] == kept


async def test_a_figure_that_an_earlier_release_remembered_as_text_is_still_compared(office, memory, tmp_path):
    for period, text in [("September 2026", "4.1K"), ("August 2026", "3.1K")]:
        data = {"text": text, "period": period, "source": "", "label": "Revenue"}
        memory.add(
            f"Revenue ({period}): {text}", kind="figure", origin="run:old", key=f"revenue:{period}".lower(), data=data
        )
    run = await sign_off(office, payments(tmp_path / "payments.csv"))
    assert run.learnt[0] == "Restated: Revenue (August 2026): 3,333, but 3.1K was approved in run old."
