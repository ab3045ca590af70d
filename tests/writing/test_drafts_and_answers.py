"""A draft is never its own source, and an answer is checked as a document is."""

import pytest

from agent import Memory
from agent.engine.driver import Hooks
from agent.orchestrator.assignment import Assignment
from agent.orchestrator.policy import YES, Policy
from tests.support.desk import CUSTOMERS, asking, calls, mends, open_desk, tool_step, writer
from tests.support.plans import llm, plan
from use_cases.planned import SAMPLES

BANK = SAMPLES / "company" / "bank.csv"
CASH = f"${float(BANK.read_text().split(',')[-1]):,.0f}"
DRAFT = f"# September 2026 update\n\nCash was {CASH}. Net burn was $192K.\n"


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    (tmp_path / "draft.md").write_text(DRAFT)
    async with open_desk(tmp_path, monkeypatch) as desk:
        yield desk


async def test_an_attached_draft_that_was_checked_is_no_source(desk, tmp_path):
    desk.script(
        plan(llm("look", tools=["read_file", "check_document"])),
        calls("read_file", path="draft.md"),
        calls("check_document", path="draft.md"),
        "All is well: net burn was $192K.",
    )
    desk.runner.hooks = Hooks(policy=Policy(YES, "a flag"))
    desk.run, _ = await desk.runner.start(
        Assignment("Check this draft against my files", [tmp_path / "draft.md", BANK])
    )
    assert desk.flagged == ["$192K"]
    (notice,) = [notice for notice in desk.run.notices if notice.startswith("draft.md")]
    assert "$192K" in notice and "$192K" in desk.server.requests[-1].results[-1]


@pytest.mark.parametrize(("path", "cause"), [("draft.md", "nothing to check"), ("drafts.md", "mean 'draft.md'")])
async def test_a_check_that_cannot_be_made_says_why(desk, tmp_path, path, cause):
    run = await desk.start(tool_step("check", "check_document", {"path": path}), inputs=[tmp_path / "draft.md"])
    assert cause in run.steps["check"].error


async def test_a_copy_of_an_input_is_not_sourced_from_it_or_sent_back_but_a_quotation_is_sourced(desk, tmp_path):
    desk.script(DRAFT.replace("update", "news"))
    await desk.start(writer(), inputs=[tmp_path / "draft.md"])
    assert (desk.flagged, len(desk.server.requests)) == ([CASH, "$192K"], 1)
    assert "largely a copy of draft.md" in desk.run.figures[0]["reason"]

    desk.script(f"Cash was {CASH}. Net burn was $192K.")
    run = await desk.start(writer(produces=[]), inputs=[tmp_path / "draft.md"])
    assert [figure["status"] for figure in run.figures] == ["sourced", "sourced"]


async def test_an_invented_figure_is_flagged_in_a_workflows_answer_and_in_a_follow_up(desk, tmp_path):
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    desk.script("We have 137 customers, and a margin of 61.3%.")
    await desk.start(writer(produces=[]), inputs=[tmp_path / "customers.csv"])
    assert desk.flagged == ["61.3%"]
    desk.script("We have 137 customers. They pay $912 on average.")
    await desk.resume(more=asking("How many customers do we have?", "note"))
    assert desk.flagged == ["$912"]


async def test_a_number_that_is_ruled_out_a_goal_and_a_note_on_something_else_are_no_sources(tmp_path, monkeypatch):
    Memory(tmp_path / "memory").add("A note on the office: rent is $4,200")
    async with open_desk(tmp_path, monkeypatch, memory=str(tmp_path / "memory")) as desk:
        desk.script("Churn was 41% last year. Churn is now 18%. CAC is $4,200.\n\nRent is $4,200.", mends())
        prompt = "Write a note on the office and on churn. Do not use the old 41% figure. Our goal is churn of 18%."
        await desk.start(writer(prompt=prompt))
        assert [figure["status"] for figure in desk.run.figures] == [*["unsupported"] * 3, "sourced"]
