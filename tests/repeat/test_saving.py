import re

import pytest

from agent.engine.definitions import WorkflowDefinition
from agent.errors import InputError
from agent.orchestrator.assignment import Assignment
from tests.support.desk import calls, tool_step, writer
from tests.support.monthly import BY_SQL, QUERIED_PLAN, TASK, payments, reporter
from tests.support.providers import Say


@pytest.fixture
async def saved(office, tmp_path):
    details = {"use_case": "update"}
    run = await office.start(Assignment(TASK, [payments(tmp_path / "payments-2026-09.csv")], details=details))
    assert run.status == "completed" and "Revenue was 4,117." in office.text()
    return await office.save()


async def test_a_models_analysis_is_done_again_without_it(office, tmp_path):
    queries = ["SELECT * FROM payments_2026_09 LIMIT 5", "SELECT nothing FROM payments_2026_09", BY_SQL]
    office.server.respond = reporter(QUERIED_PLAN, queries)
    await office.start(Assignment(TASK, [payments(tmp_path / "payments-2026-09.csv")], {"assumptions": ["A guess"]}))
    assert "4117" in office.text("note-2026-09.md")
    workflow = await office.save()
    assert [(step.type, step.tool) for step in workflow.steps] == [("tool", "query_data"), ("llm", None)]
    assert list(workflow.inputs) == ["payments"] and "A guess" not in office.saved
    assert not re.search(r"2026|sep", f"{workflow.steps} {workflow.description} {workflow.name}", re.IGNORECASE)

    run = await office.again(workflow, payments(tmp_path / "export (3).csv", through=10))
    assert run.status == "completed" and len(office.prompts) == 1
    assert "revenue note for October 2026" in office.prompts[0]
    assert [(f["file"], f["text"], f["status"]) for f in run.figures] == [("note-2026-10.md", "5241", "sourced")]
    assert "payments: export (3).csv, 9 rows, 2026-08-02 to 2026-10-29" in run.notices
    assert any("the period is October 2026, not September 2026" in notice for notice in run.notices)


async def test_a_query_with_a_result_typed_into_it_stays_with_the_model(office, tmp_path):
    typed = "SELECT max(amount) / 4117 FROM payments_2026_09"
    office.server.respond = reporter(QUERIED_PLAN, [BY_SQL, typed])
    await office.start(Assignment(TASK, [payments(tmp_path / "payments-2026-09.csv")]))
    workflow = await office.save()
    assert "4117" not in office.saved
    assert [(step.id, step.tools) for step in workflow.steps[1:2]] == [("analyse", ["query_data"])]


async def test_code_and_charts_follow_the_file_and_the_period(office, tmp_path):
    code = (
        "import csv\nrows = csv.DictReader(open('sep.csv'))\n"
        "print(sum(int(r['amount']) for r in rows if r['status'] == 'paid' and r['created'].startswith('2026-09')))"
    )
    chart = {"sql": "SELECT status, count(*) FROM sep GROUP BY 1", "path": "c.png", "title": "Up to September 2026"}
    office.desk.script(
        calls("run_python", code=code), calls("make_chart", **chart), "# Note\n\nAs computed.\n\n![](c.png)"
    )
    step = writer(tools=["run_python", "make_chart"])
    await office.flow(step, inputs=[payments(tmp_path / "sep.csv")], parameters={"period": "September 2026"})
    workflow = await office.save()
    office.desk.script("<2>As computed.</2>")
    run = await office.again(workflow, payments(tmp_path / "oct.csv", through=10))
    assert run.steps["run_python"].output == "5241\n" and len(office.prompts) == 1
    (drawn,) = (await office.state()).steps["make_chart"].effects()
    assert drawn.intent.request["title"] == "Up to October 2026" and "](c.png)" in office.text()


async def test_a_chart_that_a_person_deleted_is_not_added_again(office, tmp_path):
    chart = tool_step(
        "chart", "make_chart", {"sql": "SELECT status, count(*) FROM sep GROUP BY 1", "path": "c.png", "title": "All"}
    )
    office.desk.script("# Note\n\nAs computed.")
    await office.flow(chart, writer(depends_on=["chart"]), inputs=[payments(tmp_path / "sep.csv")])
    office.desk.edit("![All](c.png)", "")
    await office.again(await office.save(), payments(tmp_path / "oct.csv", through=10))
    assert len(office.prompts) == 1 and "c.png" not in office.text()


async def test_a_period_that_is_given_wins_and_the_safeguards_stay(office, saved, tmp_path):
    office.server.respond = lambda seen: Say("# Note\n\nWe launch on March 3.")
    saved.steps[1].prompt = "Write it, with the launch."
    run = await office.again(saved, f"payments={payments(tmp_path / 'new.csv', through=10)}", period="2026-08")
    assert run.steps["revenue"].output["statement"] == "Revenue (August 2026): 3,333"
    assert any(notice.startswith("To confirm") and "March 3" in notice for notice in run.notices)


async def test_a_use_case_with_no_data_still_says_so(office):
    details = {"use_case": "update", "deliverables": [{"file": "note.md", "reports_metrics": True}]}
    await office.start(Assignment(WorkflowDefinition(steps=[writer()]), details=details))
    first = office.text()
    await office.again(await office.save())
    assert "baseline is unknown" in first and office.text() == first


async def test_old_data_is_not_used_without_asking(office, saved):
    run = await office.again(saved)
    assert run.status == "waiting" and office.prompts == [] and run.steps["revenue"].status == "pending"
    assert "2026-08-02 to 2026-09-29" in run.questions[0].text and "--input payments=PATH" in run.questions[0].text
    assert (await office.answer("reject")).steps["revenue"].status == "blocked"
    assert (await office.rerun()).status == "waiting"
    await office.again(saved)
    assert (await office.answer("approve")).status == "completed" and "4,117" in office.text()
    await office.rerun()
    assert office.desk.run.status == "completed" and office.prompts == []


async def test_data_that_ends_inside_the_next_period_is_a_question(office, saved, tmp_path):
    run = await office.again(saved, payments(tmp_path / "new.csv", more="p,2026-10-12,5,paid\n"))
    assert run.status == "waiting" and '--set period="October 2026"' in run.questions[0].text


async def test_inputs_that_fill_no_role_are_refused(office, saved, tmp_path):
    with pytest.raises(InputError, match=r"no input 'payment'.*--input payments=new\.csv"):
        await office.again(saved, f"payment={payments(tmp_path / 'new.csv')}")
    (tmp_path / "payments-2026-09.csv").unlink()
    with pytest.raises(InputError, match="needs --input payments=PATH"):
        await office.again(saved)


async def test_nothing_of_a_sample_is_saved(office, tmp_path):
    inputs, details = [payments(tmp_path / "payments.csv")], {"notice": "Made up."}
    await office.start(Assignment(TASK, inputs, {"context": "Sample Company"}, details=details))
    workflow = await office.save()
    assert workflow.inputs["payments"].last_used is None and "Sample Company" not in office.saved
    await office.again(workflow, payments(tmp_path / "ours.csv", through=10))
    assert "5,241" in office.text() and "Made up." not in office.text()


@pytest.mark.parametrize(
    ("header", "rename"),
    [
        ("payment_id,created,Gross Amount,status", "'Gross Amount' for 'amount'"),
        ("payment_id,paid_on,amount,status", "'paid_on' for 'created'"),
    ],
)
async def test_a_renamed_column_is_repaired_once_approved(office, saved, tmp_path, header, rename):
    run = await office.again(saved, payments(tmp_path / "new.csv", through=10, header=header))
    assert run.status == "waiting" and office.prompts == []
    assert "Step 'revenue' uses" in run.questions[0].text and rename in run.questions[0].text
    assert (await office.answer("approve")).status == "completed" and "5,241" in office.text()
    assert (await office.again(await office.save(), tmp_path / "new.csv")).status == "completed"


async def test_a_status_under_another_name_still_leaves_failed_payments_out(office, saved, tmp_path):
    await office.again(saved, payments(tmp_path / "new.csv", through=10, header="payment_id,created,amount,result"))
    assert (await office.answer("approve")).status == "completed" and "5,241" in office.text()


async def test_failed_payments_are_never_counted_for_want_of_a_status(office, saved, tmp_path):
    header = "payment_id,created,amount,currency"
    run = await office.again(saved, payments(tmp_path / "new.csv", through=10, header=header))
    assert run.status == "failed" and "rename 'currency' to 'status'" in run.steps["revenue"].error
    run = await office.rerun(payments(tmp_path / "newer.csv", 10, header, more="p,2026-10-30,0,paid\n"))
    assert "rename 'currency' to 'status'" in run.steps["revenue"].error
    await office.rerun(payments(tmp_path / "mended.csv", through=10))
    assert "5,241" in office.text()


async def test_a_period_keeps_the_spelling_that_a_query_compares_it_with(office, tmp_path):
    sql = "SELECT max(amount) FROM payments WHERE strftime(created, '%Y-%m') = $month"
    query = tool_step("top", "query_data", {"sql": sql, "params": {"month": "{{parameters.period}}"}})
    await office.flow(query, inputs=[payments(tmp_path / "payments.csv")], parameters={"period": "2026-09"})
    workflow, newer = await office.save(), payments(tmp_path / "new.csv", through=10)
    assert (await office.rerun(newer)).steps["top"].output["rows"] == [[3341]]
    assert (await office.again(workflow, newer)).steps["top"].output["rows"] == [[3341]]


async def test_a_repair_can_be_declined_and_a_lost_column_is_named(office, tmp_path):
    query = tool_step("total", "query_data", {"sql": "SELECT sum(amount) FROM payments WHERE status <> 'amount'"})
    await office.flow(query, inputs=[payments(tmp_path / "payments.csv")])
    workflow = await office.save()
    await office.again(workflow, payments(tmp_path / "new.csv", header="payment_id,created,net,status"))
    assert "+ SELECT sum(net) FROM payments WHERE status <> 'amount'" in office.desk.question.text
    assert (await office.answer("reject")).steps["total"].status == "rejected"
    (tmp_path / "thin.csv").write_text("payment_id,created,status\np,2026-10-01,paid\n")
    run = await office.again(workflow, tmp_path / "thin.csv")
    assert "uses 'amount', which thin.csv no longer has" in run.steps["total"].error


async def saved_step(office, path, tool, arguments):
    await office.flow(tool_step("total", tool, arguments), inputs=[path])
    return await office.save()


async def test_a_repair_leaves_a_type_a_table_and_an_alias_of_the_same_name(office, tmp_path):
    sql = "SELECT CAST(date AS date) AS date, sum(sales) AS sales FROM sales GROUP BY 1 ORDER BY sales DESC LIMIT 1"
    old = payments(tmp_path / "sales.csv", header="id,date,sales,status")
    workflow = await saved_step(office, old, "query_data", {"sql": sql})
    await office.again(workflow, payments(tmp_path / "new.csv", through=10, header="id,paid_on,net_sales,status"))
    repaired = "SELECT CAST(paid_on AS date) AS date, sum(net_sales) AS sales FROM sales GROUP BY 1 ORDER BY sales DESC"
    assert f"+ {repaired}" in office.desk.question.text
    output = (await office.answer("approve")).steps["total"].output
    assert (output["columns"], output["rows"]) == (["date", "sales"], [["2026-10-29", 3341]])


async def test_a_lost_column_that_a_query_does_not_use_needs_no_repair(office, tmp_path):
    sql = "SELECT count(*) AS amount FROM payments ORDER BY amount"
    workflow = await saved_step(office, payments(tmp_path / "payments.csv"), "query_data", {"sql": sql})
    run = await office.again(workflow, payments(tmp_path / "new.csv", header="payment_id,created,net,status"))
    assert run.steps["total"].output["rows"] == [[6]]


async def test_no_repair_is_offered_that_would_change_a_querys_meaning(office, tmp_path):
    sql = "SELECT payment_id AS net FROM payments ORDER BY amount"
    workflow = await saved_step(office, payments(tmp_path / "payments.csv"), "query_data", {"sql": sql})
    run = await office.again(workflow, payments(tmp_path / "new.csv", header="payment_id,created,net,status"))
    assert "Put that name back, or edit the step" in run.steps["total"].error


@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        ({"statistic": "max", "column": "date", "period": "2026-09"}, ["2026-09-29"]),
        ({"statistic": ["count", "count_distinct"], "column": "date"}, [6, 6]),
    ],
)
async def test_a_metric_of_a_column_named_date_is_repaired(office, tmp_path, arguments, values):
    old = payments(tmp_path / "payments.csv", header="id,date,amount,status")
    workflow = await saved_step(office, old, "measure", arguments)
    await office.again(workflow, payments(tmp_path / "new.csv", header="id,paid_on,amount,status"))
    output = (await office.answer("approve")).steps["total"].output
    assert [row[len(output["groups"])] for row in output["rows"]] == values


@pytest.mark.parametrize("edited", ["text", {"columns": ["a"]}, {"columns": {"a": 1}}, {"deliverables": ["a"]}])
async def test_a_damaged_note_of_the_saved_run_is_refused(office, edited):
    with pytest.raises(InputError, match="not as `save` wrote it"):
        await office.again(WorkflowDefinition(steps=[writer()], parameters={"saved_from": edited}))
