"""The board pack on a company's exports, with a scripted model."""

import re
from collections import Counter
from datetime import date

import pptx
import pytest

from agent.documents.export.source import load_image
from agent.engine.driver import Hooks
from agent.orchestrator.policy import YES, Policy
from agent.repeat.rerun import from_workflow
from agent.repeat.saving import save_run
from agent.writing.exporting import check_document, export_run
from tests.support.desk import open_desk
from tests.support.plans import call, is_planning, llm, plan
from tests.support.providers import Say
from tests.use_cases.test_investor_update import body, exports, last_cell, small_model
from use_cases import USE_CASES

PACK = "board-pack.md"


async def start(desk, folder, period):
    desk.runner.hooks = Hooks(policy=Policy(YES, "a flag"))
    desk.run, _ = await desk.runner.start(
        USE_CASES["board-pack"].build([folder], {"period": period, "context": ""}, False)
    )


def titles(desk):
    return dict(re.findall(r"^## (.+)\n\n### (.+)", body(desk, PACK), re.MULTILINE))


def bridge(desk):
    return load_image("charts/board_bridge.png", desk.run.folder).chart


async def test_a_quarter_has_findings_for_titles_and_no_copy_has_a_worse_verdict(tmp_path, monkeypatch):
    folder = exports(tmp_path / "exports")
    async with open_desk(tmp_path, monkeypatch, compact=True) as desk:
        desk.server.respond = small_model
        await start(desk, folder, "Q3 2026")
        state, found = await desk.state(), titles(desk)
    mrr, cash = last_cell(folder / "profit-and-loss.csv", "Revenue"), last_cell(folder / "bank.csv", "2026-09-28")
    assert (desk.run.status, desk.flagged, desk.run.view.best_formats) == ("completed", [], ["pptx"])
    assert re.fullmatch(
        rf"MRR rose [\d.]+% to \${mrr / 1e3:.1f}K in Q3, and runway was [\d.]+ months", found["Summary"]
    )
    assert re.fullmatch(r"Revenue was [\d.]+% (above|below) plan in Q3", found["Against plan"])
    assert found["Cash and runway"].startswith(f"Cash of ${cash / 1e3:.1f}K gives a runway of")
    *steps, closing = bridge(desk).series["MRR"]
    assert sum(steps) == closing == pytest.approx(mrr, rel=1e-3)

    source = Counter((one.text, one.verdict) for one in check_document(state, desk.cache, PACK))
    *copies, _ = export_run(state, desk.cache, formats=["html", "docx", "pdf", "pptx"]).files
    for copy in copies:
        verdicts = Counter((one.text, one.verdict) for one in check_document(state, desk.cache, copy))
        assert not source - verdicts, copy.name
        assert {verdict for _, verdict in verdicts - source} <= {"verified"}, copy.name  # a chart's own values
    slides = pptx.Presentation(copies[-1]).slides
    assert sum(getattr(shape, "has_chart", False) for slide in slides for shape in slide.shapes) == 4
    assert "bank.csv" in slides[1].notes_slide.notes_text_frame.text


@pytest.mark.parametrize(
    ("export", "period", "opening"),
    [
        ("profit-and-loss.csv", "August 2026", "### Revenue rose"),
        ("invoices.csv", "Q3 2026", "- The data for Q3 is not complete"),
    ],
)
async def test_one_export_or_part_of_a_quarter_gives_what_it_can(tmp_path, monkeypatch, export, period, opening):
    folder = exports(tmp_path / "exports", date(2026, 8, 31))
    async with open_desk(tmp_path, monkeypatch, compact=True) as desk:
        desk.server.respond = small_model
        await start(desk, folder / export, period)
    assert (desk.flagged, "## Cash" in body(desk, PACK)) == ([], False)
    assert body(desk, PACK).split("\n\n")[2].startswith(opening)


async def test_a_capable_model_names_the_slides_and_next_month_draws_them_again(tmp_path, monkeypatch):
    def capable_model(seen):
        if is_planning(seen):
            measure = call("facts", "measure", {"metric": "all", "period": "{{parameters.period}}"})
            return plan(measure, llm("write", produces=[PACK], depends_on=["facts"]))
        if "<document>" in seen.text:
            return Say("<1>Board pack</1>")
        draft = re.search(r"^## Summary.*?(?=^## Highlights)", seen.text, re.MULTILINE | re.DOTALL)
        return Say(f"# Board pack\n\n{draft[0]}")

    september, october = exports(tmp_path / "september"), exports(tmp_path / "october", date(2026, 10, 31))
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.server.respond = capable_model
        await start(desk, september, "September 2026")
        assert (desk.flagged, bridge(desk).x[-1]) == ([], "September 2026")
        saved = save_run(await desk.state(), cache=desk.cache)
        desk.run, _ = await desk.runner.start(from_workflow(saved, [october], cache=desk.cache))
        assert (desk.run.status, desk.flagged, bridge(desk).x[-1]) == ("completed", [], "October 2026")
        assert re.match(r"Net new MRR was \S+ in October, against \S+ in September", titles(desk)["MRR bridge"])
        assert "![MRR bridge, October 2026](charts/board_bridge.png)" in body(desk, PACK)
