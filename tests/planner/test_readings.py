"""A task's tables are read before its plan, shown with it, and confirmed by a person's yes."""

import json

import pytest

from agent.orchestrator.assignment import Assignment
from agent.repeat.rerun import rerun
from agent.run.deliverable import Deliverable
from agent.run.details import Details
from tests.support.desk import open_desk
from tests.support.exports import invoices
from tests.support.plans import call, is_planning, llm, plan
from tests.support.providers import Say

ESCROW = "x1,2026-10-20,c11,month,50.00,USD,escrow"
MEASURE = call("mrr", "measure", {"metric": "mrr", "period": "2026-10"})


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as opened:
        opened.script(plan(MEASURE))
        yield opened


async def begin(desk, folder, content, **details):
    (folder / "invoices.csv").write_text(content)
    assignment = Assignment("Give the figure.", [folder / "invoices.csv"], details=Details(**details).stored())
    desk.run, _ = await desk.runner.start(assignment)


def mrr(desk):
    return next(fact["value"] for fact in desk.run.steps["mrr"].output["facts"] if fact["id"] == "mrr@2026-10")


def reading_file(folder):
    return folder / "storage" / "workspaces" / "default" / "readings" / "invoices.yaml"


async def test_a_person_is_asked_once(desk, tmp_path):
    await begin(desk, tmp_path, invoices(ESCROW), is_attended=True)
    assert "'escrow'" in desk.question.text and desk.question.choices[:2] == ["counts", "left out"]
    await desk.answer("counts")
    assert "Status - counted: paid, escrow" in desk.question.text
    await desk.answer("approve")
    assert mrr(desk) == 1050

    await begin(desk, tmp_path, invoices(ESCROW, months=range(4, 11)), is_attended=True)
    assert desk.question.kind == "plan" and "as you confirmed" in desk.question.text


async def test_a_script_meets_no_new_question_and_is_told_the_assumption(desk, tmp_path):
    await begin(desk, tmp_path, invoices(ESCROW))
    assert desk.question.kind == "plan" and "Assumed: left out" in desk.question.text
    await desk.answer("approve")
    assert mrr(desk) == 1000 and any("'escrow'" in notice for notice in desk.run.notices)


async def test_an_edit_counts_while_the_plan_waits_and_makes_a_rerun_measure_again(desk, tmp_path):
    await begin(desk, tmp_path, invoices(ESCROW))
    path = reading_file(tmp_path)
    path.write_text(path.read_text().replace("paid: counts", "paid: counts\n    escrow: counts"))
    await desk.answer("approve")
    assert mrr(desk) == 1050

    path.write_text(path.read_text().replace("escrow: counts", "escrow: left out"))
    earlier = await desk.state()
    desk.run, _ = await desk.runner.start(rerun(earlier, [], {}), earlier)
    assert mrr(desk) == 1000


async def test_the_model_proposes_a_reading_for_a_report_on_an_export_that_nobody_described(desk, tmp_path):
    roles = {"amount": "Hinta", "date": "Pvm", "customer": "Asiakas", "status": "Tila", "interval": "Jakso"}
    steps = plan(MEASURE, llm("note", produces=["note.md"], depends_on=["mrr"]))

    def respond(seen):
        if is_planning(seen):
            return steps
        return Say(json.dumps({"kind": "payments"} | roles) if "exported table" in seen.system else "# Note\n\nDone.")

    desk.server.respond = respond
    content = invoices(header="Nro,Pvm,Asiakas,Jakso,Hinta,Valuutta,Tila", paid="maksettu", monthly="kk")
    await begin(desk, tmp_path, content, deliverables=[Deliverable("note.md", reports_metrics=True)])
    assert "as the model proposes" in desk.question.text and "amount = Hinta" in desk.question.text
    await desk.answer("approve")
    assert mrr(desk) == 1000 and "Hinta: amount" in reading_file(tmp_path).read_text()
