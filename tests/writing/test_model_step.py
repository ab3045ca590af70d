import threading

import pytest

from agent.writing import checking as documents
from tests.support.desk import calls, open_desk, tool_step, writer
from tests.support.providers import Say


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        yield desk


async def test_saying_that_a_file_was_saved_does_not_finish_the_step(desk):
    desk.script("I have saved report.md with the full analysis.")
    run = await desk.start(writer(file="report.md"), review=False)
    assert (run.status, run.outputs, len(desk.server.requests)) == ("failed", [], 3)
    assert "did not write report.md" in run.steps["note"].error
    desk.script(calls("write_file", path="report.md", content="# Report\n"), "Done.")
    assert (await desk.resume()).status == "completed"


async def test_a_question_in_place_of_the_document_fails_the_step_and_is_shown(desk):
    desk.script("There is no revenue column. Could you send a file with one?")
    run = await desk.start(writer())
    assert (run.status, run.outputs) == ("failed", [])
    assert "Could you send a file" in run.steps["note"].error


async def test_a_remark_on_a_repair_does_not_replace_a_short_document(desk):
    desk.script("Margin is 61.3%.", "I removed the figure that had no source.")
    await desk.start(writer())
    assert desk.text() == "Margin is 61.3% [unsupported].\n"


async def test_the_closing_message_is_checked_too(desk):
    note = calls("write_file", path="note.md", content="# Note\n\nWe have 137 customers.\n")
    desk.script(note, "Saved note.md, in 2 sections. We have 137 customers. Churn is 41.7%.")
    run = await desk.start(writer(), parameters={"context": "We have 137 customers."})
    assert {(f["file"], f["text"], f["status"]) for f in run.figures} == {
        ("note.md", "137", "sourced"),
        (None, "41.7%", "unsupported"),
    }


async def test_an_apology_before_the_document_is_left_out(desk):
    desk.script("I'm sorry for the confusion earlier. Here's the answer:\n\nSome customers left.")
    await desk.start(writer(), review=False)
    assert desk.text() == "Some customers left.\n"


async def test_independent_model_steps_run_at_the_same_time(desk):
    both = threading.Barrier(2, timeout=60)
    desk.server.respond = lambda seen: Say(f"Met as {both.wait()}")
    run = await desk.start(writer("a", produces=[]), writer("b", produces=[]))
    assert run.status == "completed"


async def test_what_was_assumed_about_an_input_is_told(desk, tmp_path):
    (tmp_path / "sales.csv").write_text("Sales report\n\nday;amount\n03/04/2026;1,5\n05/06/2026;2,5\n")
    run = await desk.start(tool_step("all", "query_data", {"sql": "FROM sales"}), inputs=[tmp_path / "sales.csv"])
    (notice,) = run.notices
    assert notice.startswith("sales.csv: ") and "03/04/2026" in notice and "decimal comma" not in notice


async def test_a_document_that_is_too_large_to_check_says_so(desk, monkeypatch):
    monkeypatch.setattr(documents, "LARGEST_DOCUMENT", 2000)
    desk.script("# Note\n\nMargin is 61.3% this year.\n\n" + "Plain words here. " * 200)
    run = await desk.start(writer(), review=False)
    assert (run.status, run.figures) == ("completed", [])
    assert run.notices[0].startswith("The figures in note.md were not checked: it is too large")
