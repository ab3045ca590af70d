"""A run's workbook and its forecast, with a scripted model."""

import csv
import json

import pytest

from agent.documents.options import options_or_variables
from agent.engine.driver import Hooks
from agent.errors import InputError
from agent.orchestrator.assignment import Assignment
from agent.orchestrator.policy import YES, Policy
from agent.writing.exporting import check_document, export_run, workbook_copy
from tests.support.desk import CUSTOMERS, open_desk, tool_step, writer
from tests.support.plans import call, conforming, is_planning, llm, plan
from tests.support.providers import Say
from tests.support.workbooks import Opened
from use_cases.planned import SAMPLES

BOOKS = {row["Line"]: row for row in csv.DictReader((SAMPLES / "company" / "profit-and-loss.csv").open())}
OUTLOOK = "# Outlook\n\nIn the forecast, runway is [?.? months](=runway:forecast). We have 9,999 fans.\n"


async def do_task(desk, task, inputs=(), **details):
    desk.runner.hooks = Hooks(policy=Policy(YES, "a flag"))
    desk.run, _ = await desk.runner.start(Assignment(task, list(inputs), details=details))
    return await desk.state()


async def test_a_forecast_is_cited_as_assumed_and_exported_with_the_company_as_live_formulas(tmp_path, monkeypatch):
    def model(seen):
        if is_planning(seen):
            outlook = llm("outlook", produces=["outlook.md"], depends_on=["ahead"], tools=[])
            return plan(call("ahead", "forecast", {"revenue_growth_percent": 0, "cost_growth_percent": 0}), outlook)
        return Say(json.dumps(conforming(seen.schema)) if seen.schema else OUTLOOK)

    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.server.respond = model
        state = await do_task(desk, "Forecast our cash.", [SAMPLES / "company"], notice="Made-up data.")
    assert any("runway:forecast = " in seen.text for seen in desk.server.requests)
    runway, fans = (figure for figure in desk.run.figures if figure["file"] == "outlook.md")
    assert (runway["verdict"], fans["verdict"]) == ("assumed", "unsupported")

    exported = export_run(state, desk.cache, formats=["xlsx", "md"])
    assert [path.name for path in exported.files] == ["outlook.md", "outlook-evidence.html", "outlook.xlsx"]
    assert not any("formula" in warning for warning in exported.warnings)
    book = Opened(exported.files[-1].read_bytes())
    assert all(page["A3"].value.startswith("Made-up data. The run's documents have 1 open") for page in book.values)
    assert "We have 9,999 fans." in book.text("About")

    # With no growth, it comes to the company's own runway.
    months = book.value("Assumptions", "Runway", "Value")
    assert months == pytest.approx(book.value("Metrics", "Runway", "Sep 2026"))
    assert float(runway["text"]) == round(months, 1)
    grown = book.with_value("Assumptions", "Monthly revenue growth", "Value", 0.01)
    assert grown.value("Assumptions", "Runway", "Value") > months + 0.5

    derived = [("Metrics", "ARR"), ("Metrics", "MRR growth"), ("MRR bridge", "Closing MRR"), ("P&L", "Gross margin")]
    assert all(book.formula(*place, "Sep 2026").startswith("=") for place in derived)
    assert book.value("MRR bridge", "Difference", "Sep 2026") == 0
    result, marketing = (int(BOOKS[name]["Sep 2026"]) for name in ("Net income", "Marketing"))
    assert book.value("Summary", "Net income", "Sep 2026") == result
    thrifty = book.with_value("P&L", "Marketing", "Sep 2026", 0)
    assert thrifty.value("Summary", "Net income", "Sep 2026") == result + marketing
    assert thrifty.value("P&L", "Net income", "Q3 2026") == book.value("P&L", "Net income", "Q3 2026") + marketing


async def test_a_small_model_only_says_what_the_tasks_own_numbers_are(tmp_path, monkeypatch):
    meanings = {"$600K": "cash in the bank", "$50K": "monthly burn", "$20K": "monthly revenue", "60%": "revenue growth"}

    def model(seen):
        if "it is" in seen.schema["properties"]:
            return Say(json.dumps({"it is": meanings[seen.text.partition("What is ")[2].split()[0]]}))
        return Say(json.dumps(conforming(seen.schema)))

    task = "Give me an 18-month cash forecast: $600K in the bank, $50K burn, $20K revenue up 60% a year, and 3 staff."
    async with open_desk(tmp_path, monkeypatch, compact=True) as desk:
        desk.server.respond = model
        state = await do_task(desk, task)
    given = {"months": 18, "cash": 600_000, "net_burn": 50_000, "revenue": 20_000, "revenue_growth_percent": 3.99}
    assert state.steps["forecast"].spec.inputs == given | {"currency": "USD"}
    assert "does not use the 3 in the task" in next(iter(state.questions.values())).text
    assert desk.run.answer.startswith("Cash forecast: Forecast runway is 14.")
    assert desk.run.view.best_formats == ["xlsx"]
    with pytest.raises(InputError, match="For its numbers as a workbook, use: --format xlsx"):
        export_run(state, desk.cache)
    [file] = export_run(state, desk.cache, formats=["xlsx"]).files
    assert Opened(file.read_bytes()).values.sheetnames == ["About", "Assumptions", "Forecast", "Facts", "Definitions"]


async def test_a_run_that_only_queried_has_its_tables_and_one_that_did_nothing_has_no_workbook(tmp_path, monkeypatch):
    (table := tmp_path / "customers.csv").write_text(CUSTOMERS)
    query = "SELECT plan, count(*) AS customers FROM customers GROUP BY plan ORDER BY plan"
    async with open_desk(tmp_path, monkeypatch) as desk:
        await desk.start(
            tool_step("look", "query_data", {"sql": "SELECT * FROM customers LIMIT 5"}),
            tool_step("by_plan", "query_data", {"sql": query}),
            tool_step("sum", "measure", {"name": "Tenure", "statistic": "sum", "column": "tenure", "by": "plan"}),
            inputs=[table],
        )
        book = Opened(workbook_copy(await desk.state(), desk.cache, options_or_variables()).content)
        assert book.values.sheetnames == ["About", "Tenure", "by plan", "Facts", "Definitions"]
        assert book.value("by plan", "basic", "customers") == 46 and query in book.text("Definitions")
        assert book.value("Tenure", "Total", "Tenure") == sum(number % 29 for number in range(137))

        await desk.start(tool_step("note", "write_file", {"path": "note.md", "content": "Hello."}), review=False)
        with pytest.raises(InputError, match="has no workbook"):
            export_run(await desk.state(), desk.cache, formats=["md", "xlsx"])
        assert not (desk.run.folder / "export").exists()


async def test_an_export_judges_each_document_by_its_own_citations_as_the_review_does(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script("# A\n\nThe fee is [$731](=proposed) now.\n", "# B\n\nThe fee is [$731](=fee@2026-01) now.\n")
        await desk.start(writer("a", "a.md"), writer("b", "b.md", depends_on=["a"]))
        state = await desk.state()
    reviewed = {figure["file"]: figure["status"] for figure in desk.run.figures if figure["file"]}
    assert reviewed == {"a.md": "proposed", "b.md": "unsupported"}
    copies = {path.name: path.read_text() for path in export_run(state, desk.cache, formats=["md"]).files}
    assert ["[unsupported]" in copies[name] for name in reviewed] == [False, True]
    assert {name: check_document(state, desk.cache, name)[0].status for name in reviewed} == reviewed
