"""Documents that are brought up to date from an earlier run, on payments that are corrected or go on."""

import json
import re

import pytest

from agent.engine.definitions import WorkflowDefinition
from agent.orchestrator.assignment import Assignment
from agent.writing.altered import alterations_of, unconfirmed_in
from tests.support.desk import calls, revising, tool_step, writer
from tests.support.monthly import BY_SQL, REVENUE, payments
from tests.support.providers import BadKey, Say

NOTE = """\
# Revenue note, September 2026

Revenue was 4,117 in September. Revenue rose 23.5% from August. \
Our new pricing page did that.

## News

- We opened an office in Leeds.
- Dana joined us.

Thank you.
"""
SEPTEMBER = {"period": "September 2026", "period_start": "2026-09-01"}


@pytest.fixture
async def first(office, tmp_path):
    (tmp_path / "notes.md").write_text("- opened an office in Leeds\n- Dana joined\n")
    office.desk.script(NOTE)
    steps = [tool_step("revenue", "measure", REVENUE), writer(depends_on=["revenue"])]
    inputs = [payments(tmp_path / "payments.csv"), tmp_path / "notes.md"]
    return await office.start(Assignment(WorkflowDefinition(steps=steps), inputs, SEPTEMBER, details={"review": True}))


def correct(path, old, new):
    path.write_text(path.read_text().replace(f",{old},", f",{new},"))


def body(office):
    return office.text().partition("<!-- journeyman:sources")[0]


async def test_corrected_data_needs_no_model_and_keeps_revisions_and_edits(office, first, tmp_path):
    office.desk.script(body(office).replace("Dana joined us.", "Dana has joined."))
    await office.desk.resume(more=revising("Revise the line on Dana"))
    office.desk.edit("Thank you.", "Thanks for the 4,117, all.")
    office.desk.edit("Our new pricing page did that.", "I put that down to pricing.")
    before = body(office)
    correct(tmp_path / "payments.csv", 2617, 2917)
    run = await office.rerun()
    assert (run.status, office.prompts) == ("completed", [])
    refreshed = before.replace("was 4,117", "was 4,417").replace("23.5%", "32.5%")
    assert body(office) == refreshed.replace("the 4,117", "the 4,117 [unsupported]")
    changes = [(one.old, one.new) for one in alterations_of(await office.state())]
    assert changes == [("4,117", "4,417"), ("23.5%", "32.5%")]

    correct(tmp_path / "payments.csv", 2917, 2617)
    await office.rerun()
    assert office.prompts == [] and body(office) == before


async def test_only_a_sentence_that_is_no_longer_true_goes_to_the_writer(office, first, tmp_path):
    fell = "Revenue fell 10.0% from August."
    office.desk.script(json.dumps({"sentences": [{"number": 1, "text": fell}]}))
    correct(tmp_path / "payments.csv", 2617, 1500)
    mend, office.server.respond = office.server.respond, lambda seen: BadKey()
    assert (await office.rerun()).status == "failed"
    office.server.respond = mend
    await office.desk.resume()
    request = office.server.requests[-1]
    assert "Revenue rose" in request.text and not request.tools
    assert not re.search("Revenue was|pricing|Leeds", request.text)
    assert "Revenue was 3,000 in September. Revenue fell 10.0% from August. Our new" in body(office)
    assert "Revenue fell 10.0% from August." in [one.new for one in alterations_of(await office.state())]
    assert office.desk.flagged == []


async def test_the_next_month_carries_figures_over_and_no_news(office, first, tmp_path):
    workflow = await office.save()
    (tmp_path / "notes.md").write_text("- launched in Spain\n")
    (tmp_path / "last.md").write_text("# September 2026 update\n\nWe signed a reseller.\n")
    office.desk.script("<4>- We launched in Spain.</4>\n<5>=</5>")
    await office.again(workflow, payments(tmp_path / "new.csv", through=10), *tmp_path.glob("*.md"))
    (request,) = office.server.requests
    assert not request.tools and "launched in Spain" in request.text and "reseller" not in request.text
    assert "<2>Our new pricing page did that.</2>" in request.text
    assert body(office).strip().split("\n\n") == [
        "# Revenue note, October 2026",
        "Revenue was 5,241 in October. Revenue rose 27.3% from September.",
        "## News",
        "- We launched in Spain.",
        "Thank you.",
    ]
    assert [one.sentence for one in unconfirmed_in(await office.state())] == ["Thank you."]

    workflow.steps[1].prompt = "Write it as a poem."
    office.desk.script("# A poem\n\nRoses are red.")
    await office.again(workflow, tmp_path / "new.csv", tmp_path / "notes.md")
    assert "<document>" not in office.prompts[0] and body(office).startswith("# A poem")
    assert "Leeds" in office.prompts[0].partition("note.md, as written for September 2026")[2]


async def test_changed_notes_have_the_document_written_afresh(office, first, tmp_path):
    office.desk.edit("Thank you.", "Cheers.")
    (tmp_path / "notes.md").write_text("- closed the office in Leeds\n")
    office.desk.script("# Note\n\nWe closed it.")
    run = await office.rerun()
    assert body(office).startswith("# Note\n\nWe closed it.")
    assert any("What you changed in note.md stays" in notice and "notes.md has" in notice for notice in run.notices)


async def test_a_cost_that_was_written_as_a_deduction_stays_one(office, tmp_path):
    table = "| | Amount |\n| --- | --- |\n| Churned MRR | {} |"
    office.desk.script(table.format("-4,117"))
    steps = [tool_step("churn", "measure", REVENUE | {"name": "Churned MRR"}), writer(depends_on=["churn"])]
    await office.flow(*steps, inputs=[payments(tmp_path / "payments.csv")], parameters=SEPTEMBER)
    correct(tmp_path / "payments.csv", 2617, 2917)
    await office.rerun()
    assert body(office).strip() == table.format("-4,417")


async def test_a_models_own_query_is_made_again_for_each_period(office, tmp_path):
    query = BY_SQL.replace("revenue_sep_2026", "revenue")
    office.desk.script(calls("query_data", sql=query), Say("Revenue was 4,117 in September."))
    path = payments(tmp_path / "payments-2026-09.csv")
    await office.flow(writer(tools=["query_data"]), inputs=[path], parameters=SEPTEMBER)
    correct(path, 2617, 2600)
    await office.rerun()
    assert office.prompts == [] and body(office).startswith("Revenue was 4,100 in September.")
    await office.rerun(payments(path, through=10))
    assert office.prompts == [] and body(office).startswith("Revenue was 5,241 in October.")
