"""Work whose task does not spell its period out, when the next month's data comes."""

import json
from datetime import date

import pytest

from agent.documents.periods import parse_period
from agent.engine.expressions import render
from agent.orchestrator.assignment import Assignment
from agent.repeat.period_rewriting import PeriodRewriter
from agent.repeat.periods import spellings
from tests.support.desk import tool_step, writer
from tests.support.monthly import REVENUE, open_office, payments, plan_of, redone, reporter
from tests.support.providers import Say
from use_cases.samples import make

TYPED = REVENUE | {"period": "2026-09"}


def measuring(arguments, *writers):
    return plan_of({"id": "facts", "type": "tool", "tool": "measure", "arguments": json.dumps(arguments)}, *writers)


def writes(id, prompt="Write it."):
    return {"id": id, "type": "llm", "prompt": prompt, "produces": [f"{id}.md"], "depends_on": ["facts"], "tools": []}


@pytest.fixture
async def office(tmp_path, monkeypatch):
    async with open_office(tmp_path, monkeypatch, memory=str(tmp_path / "storage")) as office:
        office.say_yes()
        yield office


async def test_a_month_with_no_year_moves_on_and_a_correction_does_not_move_it(office, tmp_path):
    office.server.respond = reporter(measuring(TYPED, writes("note", "Write about September.")))
    path = payments(tmp_path / "payments.csv")
    await office.start(Assignment("Write the September revenue note", [path]))
    workflow = await office.save()
    assert redone(await office.rerun(period="2026-09")) == []

    path.write_text(path.read_text().replace("2617", "2600"))
    await office.rerun()
    assert office.prompts == [] and "Revenue was 4,100" in office.text()

    later = payments(tmp_path / "later.csv", through=10)
    assert (await office.rerun(later)).view.name == "Write the October revenue note"
    assert "Revenue was 5,241" in office.text()

    workflow.steps[1].prompt += " Be brief."
    await office.again(workflow, later)
    assert "Write the October revenue note" in office.prompts[0] and "Write about October." in office.prompts[0]
    assert "Revenue was 5,241" in office.text()


async def test_the_plan_for_last_month_is_not_offered_a_month_later(office, tmp_path):
    for month in (9, 10):
        office.server.respond = reporter(measuring(REVENUE | {"period": f"2026-{month:02}"}, writes("note")))
        await office.start(Assignment("Write last month's revenue note", [payments(tmp_path / "p.csv", month)]))
    assert "Revenue was 5,241" in office.text()


async def test_dates_that_stay_fixed_are_named_when_the_data_moves_on(office, tmp_path):
    path = payments(tmp_path / "payments.csv")
    await office.flow(tool_step("facts", "measure", TYPED), writer(depends_on=["facts"]), inputs=[path])
    workflow = await office.save()
    path.write_text(path.read_text().replace("2617", "2600"))
    assert not any("fixed" in notice for notice in (await office.rerun()).notices)
    payments(path, through=10)
    for run in (await office.rerun(), await office.again(workflow, path)):
        assert any("are fixed: step 'facts' has 2026-09" in notice for notice in run.notices)


async def test_a_report_on_no_named_month_moves_on_and_each_writer_gets_the_goals(office, tmp_path):
    update = "## August goals\n\n- Hire a designer\n\n## Goals for September\n\n- Get 47 clinics on the beta\n"
    plan = measuring({"metric": "all"}, writes("memo", "Write the memo."), writes("update", "Write the update."))
    texts = {"Write the memo": "# Memo\n\nAll is well.", "Write the update": update}
    office.server.respond = lambda seen: plan if seen.schema else Say(next(texts[k] for k in texts if k in seen.text))
    make.write_company(tmp_path / "august", date(2026, 8, 31))
    make.write_company(tmp_path / "september")
    await office.start(Assignment("Report on the company", [tmp_path / "august" / "bank.csv"]))
    assert "runway: Cash over the mean burn" in office.prompts[-1] and "cash: " not in office.prompts[-1]
    workflow = await office.save()
    assert workflow.steps[0].inputs["period"] == "{{parameters.period}}"

    workflow.steps[2].prompt = "Write the update, briefly."
    texts = {"Write the memo": "<2>Our goal was to get 47 clinics on the beta.</2>", "Write the update": "# Update"}
    await office.again(workflow, tmp_path / "september" / "bank.csv")
    assert (await office.state()).steps["facts"].output["period"] == "September 2026"
    memo, afresh = (next(prompt for prompt in office.prompts if asked in prompt) for asked in texts)
    assert "Get 47 clinics on the beta (update.md)" in memo and "designer" not in memo
    assert "update.md, as written for August 2026" in afresh and "designer" in afresh
    assert "47 clinics" in office.text("memo.md") and office.desk.flagged == []


@pytest.mark.parametrize(
    ("period", "task", "moved"),
    [
        ("2026-10", "our october update, and a memo on Oct", "our November update, and a memo on November"),
        ("2026-10", "the call of 3 Oct, with Jan", None),
        ("2026-05", "what may change", None),
        ("2026-Q3", "our Q3 update", "our Q4 update"),
    ],
)
def test_a_period_is_found_however_a_task_spells_it(period, task, moved):
    before = parse_period(period)
    following = spellings(parse_period(spellings(before)["next_period"]))
    assert render(PeriodRewriter(before).text(task), lambda name: following) == (moved or task)
