"""A task's tables are read before its plan, shown with it, and confirmed by a person's yes."""

import json

import pytest

from agent.documents.readings import by_model
from agent.documents.readings.propose import Decided, read_tables
from agent.orchestrator.assignment import Assignment
from agent.repeat.rerun import rerun
from agent.run.deliverable import Deliverable
from agent.run.details import Details
from tests.support.desk import open_desk
from tests.support.exports import invoices, tables_of
from tests.support.plans import call, is_planning, llm, plan
from tests.support.providers import Say

ESCROW = "x1,2026-10-20,c11,month,50.00,USD,escrow"
FINNISH = "Nro,Pvm,Asiakas,Jakso,Hinta,Valuutta,Tila"
CANCELLED = "x,2026-10-20,c1,kk,70.00,USD,peruttu"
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


async def test_an_interval_that_the_bills_do_not_bear_out_is_not_the_models_to_give(tmp_path):
    content = invoices(CANCELLED, header=FINNISH, paid="maksettu", monthly="kk")
    (understood,) = read_tables(tables := tables_of(tmp_path, {"t.csv": content}), Decided())

    async def ask(prompt, schema):
        mistaken = {"kind": "payments", "amount": "Hinta", "date": "Pvm", "customer": "Asiakas", "interval": "Tila"}
        return {
            key: mistaken.get(key, form["enum"][-1 if key == "status" else 0])
            for key, form in schema["properties"].items()
        }

    proposal = await by_model.propose(understood, Decided(), ask)
    (read,) = read_tables(tables, Decided(proposed={"t": proposal}))
    assert ["'peruttu'" in doubt.text for doubt in read.doubts if doubt.withholds] == [True]


async def test_the_model_proposes_a_reading_for_a_report_on_an_export_that_nobody_described(desk, tmp_path):
    roles = {"amount": "Hinta", "date": "Pvm", "customer": "Asiakas", "status": "Tila", "interval": "Jakso"}
    steps = plan(MEASURE, llm("note", produces=["note.md"], depends_on=["mrr"]))

    def respond(seen):
        if is_planning(seen):
            return steps
        return Say(json.dumps({"kind": "payments"} | roles) if "exported table" in seen.system else "# Note\n\nDone.")

    desk.server.respond = respond
    content = invoices(CANCELLED, header=FINNISH, paid="maksettu", monthly="kk")
    await begin(desk, tmp_path, content, deliverables=[Deliverable("note.md", reports_metrics=True)])
    assert "as the model proposes" in desk.question.text and "amount = Hinta" in desk.question.text
    await desk.answer("approve")
    assert mrr(desk) == 1000 and "Hinta: amount" in reading_file(tmp_path).read_text()
