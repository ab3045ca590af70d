"""The planned use cases on a small model that says only what its schemas allow."""

import csv
import json

import pytest

from agent.engine.driver import Hooks
from agent.errors import InputError
from agent.orchestrator.policy import AUTO_PLAN, YES, Policy
from agent.repeat.rerun import from_workflow
from agent.repeat.saving import save_run
from tests.support.desk import CUSTOMERS, open_desk
from tests.support.plans import conforming
from tests.support.providers import Say
from use_cases import USE_CASES
from use_cases.planned import SAMPLE_NOTICE, SAMPLES
from use_cases.samples import make


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch, compact=True) as desk:
        desk.extra = ""  # what the model adds to its prose

        def respond(seen):
            if seen.schema:
                return Say(json.dumps(conforming(seen.schema)))
            if "List " in seen.text:
                return Say("Here they are:\n1. Keep the customers close.\n2. **Listen** to them.\n3. Ship often")
            return Say(f"Dear all,\nThe work goes on. {desk.extra}")

        async def use_case(name, inputs=(), sample=False, answers=YES, **parameters):
            desk.runner.hooks = Hooks(policy=Policy(answers, "a flag"))
            desk.run, _ = await desk.runner.start(USE_CASES[name].build(inputs, parameters, sample))
            return desk.run

        desk.server.respond, desk.use_case = respond, use_case
        yield desk


@pytest.fixture
def payments(tmp_path):
    """With no billing interval they give none of a company's metrics, so their own columns are measured."""
    rows = list(csv.reader((SAMPLES / "payments.csv").open()))
    at = rows[0].index("interval")
    (path := tmp_path / "payments.csv").write_text("".join(",".join(row[:at] + row[at + 1 :]) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(("name", "count"), [("investor-update", 4), ("saas-launch", 5)])
async def test_the_sample_gives_labelled_documents_with_charts_and_no_flag(desk, name, count):
    run = await desk.use_case(name, sample=True)
    documents = [path.read_text() for path in run.folder.glob("*.md")]
    assert (run.status, len(documents), desk.flagged) == ("completed", count, [])
    assert all(SAMPLE_NOTICE in document for document in documents)
    assert any("![" in document for document in documents)
    assert len(list(run.folder.glob("charts/*.png"))) == 2


async def test_the_update_has_the_revenue_of_the_month_asked_for(desk, payments):
    await desk.use_case("investor-update", [payments], month="2026-08")
    rows = [r for r in csv.DictReader((SAMPLES / "payments.csv").open()) if r["created"].startswith("2026-08")]
    revenue = sum(float(r["amount"]) - float(r["amount_refunded"]) for r in rows if r["status"] == "paid")
    assert f"| Revenue collected | ${revenue:,.0f} |" in desk.text("investor-update.md")


async def test_with_no_data_the_metrics_are_a_measurement_plan(desk):
    run = await desk.use_case("investor-update", context="Acme sells anvils.", period="Q3 2026")
    assert run.status == "completed"
    assert desk.text("metrics.md").startswith("# Measurement plan")
    assert "baseline is unknown" in desk.text("investor-update.md")
    assert SAMPLE_NOTICE not in desk.text("investor-update.md")


async def test_missing_essentials_are_asked_for_once_before_any_model_call(desk, payments):
    await desk.use_case("investor-update", [payments], answers=AUTO_PLAN)
    assert ("Which quarter" in desk.question.text, desk.server.requests) == (True, [])
    await desk.answer("approve", "Acme sells anvils. Q2 2026, please.")
    assert desk.question.kind == "review"
    assert "Acme sells anvils" in desk.server.requests[-1].text
    assert "In Q2 2026, revenue collected was" in desk.text("metrics.md")


async def test_invented_figures_and_growth_do_not_get_through_and_a_date_is_named(desk, tmp_path):
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    desk.extra = "Our revenue grew steadily by 41.3% this quarter. We will launch on March 14, 2027."
    await desk.use_case("investor-update", [tmp_path / "customers.csv"], context="Acme sells anvils.")
    update = desk.text("investor-update.md")
    assert "41.3" not in update
    assert "grew" not in update
    assert any("March 14, 2027" in notice for notice in desk.run.notices)
    assert "do not show change over time" in update


async def test_a_section_that_two_documents_share_is_written_once(desk):
    await desk.use_case("investor-update", context="Acme sells anvils.")
    assert sum("main risks that" in seen.text for seen in desk.server.requests) == 1
    assert "## Risks\n\n- Keep the customers close.\n- Listen to them.\n- Ship often.\n" in desk.text(
        "investor-update.md"
    )


@pytest.mark.parametrize(("given", "calls"), [({}, 1), ({"context": "Acme now sells rockets."}, 5)])
async def test_a_saved_update_rewrites_only_what_depends_on_the_figures(desk, payments, given, calls):
    await desk.use_case("investor-update", [payments], context="Acme sells anvils.", period="2026-08")
    saved, before = save_run(await desk.state(), cache=desk.cache), len(desk.server.requests)
    assignment = from_workflow(saved, [payments], given | {"period": "2026-09"}, cache=desk.cache)
    desk.run, _ = await desk.runner.start(assignment)
    assert (desk.run.status, len(desk.server.requests) - before) == ("completed", calls)
    assert "Listen to them." in desk.text("strategy.md")
    assert any("word for word" in notice for notice in desk.run.notices) == (not given)


def test_the_sample_is_never_mixed_with_real_files(tmp_path):
    with pytest.raises(InputError, match="Leave it out"):
        USE_CASES["saas-launch"].build([tmp_path], {}, True)


def test_the_seeded_script_makes_the_shipped_samples(tmp_path):
    make.write(tmp_path)
    made, shipped = (
        {path.relative_to(folder): path.read_bytes() for path in [*folder.glob("*.csv"), *folder.glob("company/*")]}
        for folder in (tmp_path, SAMPLES)
    )
    assert made == shipped


async def test_names_and_remarks_that_look_like_templates_stay_text(desk, tmp_path):
    table = CUSTOMERS.replace("monthly", "monthly {{parameters.x}}", 1).replace("plan", "plan ${y} {{z}}", 1)
    (tmp_path / "customers.csv").write_text(table)
    parameters = {"context": "Acme sells anvils.", "period": "Q3 2026", "x": "other"}
    await desk.use_case("investor-update", [tmp_path / "customers.csv"], answers=(), **parameters)
    await desk.answer("revise", "Sign it {{name}}")
    assert "monthly {{parameters.x}}" in desk.question.text
    run = await desk.answer("approve")
    assert {step.status for name, step in run.steps.items() if name != "review"} == {"completed"}
    assert "plan ${y} {{z}}" in desk.text("metrics.md")
