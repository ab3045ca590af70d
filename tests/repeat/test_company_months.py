"""An update by a small model: what its approval teaches, and what a corrected export then changes."""

from agent.engine.definitions import WorkflowDefinition
from agent.memory.long_term import Memory
from agent.orchestrator.assignment import Assignment
from agent.repeat.rerun import rerun
from tests.support.desk import open_desk, tool_step, writer
from tests.use_cases.test_investor_update import body, exports, last_cell

SECTIONS = {"Summary": "The figures.", "How MRR moved": "The bridge.", "Next": "List what to do next."}


async def test_approval_keeps_the_headlines_and_a_corrected_invoice_restates_them_with_no_model(tmp_path, monkeypatch):
    folder, memory = exports(tmp_path / "september"), Memory(tmp_path / "memory")
    async with open_desk(tmp_path, monkeypatch, compact=True, memory=str(tmp_path / "memory")) as desk:
        measure = tool_step("facts", "measure", {"metric": "all", "period": "{{parameters.period}}"})
        work = WorkflowDefinition(steps=[measure, writer(depends_on=["facts"], sections=SECTIONS, tools=[])])
        outline = {"sections": SECTIONS, "parts": {"Summary": "summary", "How MRR moved": "bridge"}}
        details = {"review": True, "deliverables": [{"file": "note.md", "outline": outline}]}
        desk.script("- Keep the customers close.\n- Listen to them.")
        desk.run, _ = await desk.runner.start(Assignment(work, [folder], {"period": "2026-09"}, details=details))
        await desk.answer("approve")
        kept = {entry.data["meaning"]["measure"]: entry.data["meaning"] for entry in memory.entries(["figure"])}
        assert list(kept) == ["mrr", "cash", "net_burn", "runway", "revenue", "net_income"]
        loss = last_cell(folder / "profit-and-loss.csv", "Net income")
        assert loss < 0 and [kept["net_income"][key] for key in ("value", "period", "unit")] == [loss, "2026-09", "USD"]

        before, mrr = body(desk, "note.md"), kept["mrr"]["value"]
        *rows, last = (folder / "invoices.csv").read_text().splitlines()
        cells = last.split(",")
        cells[4] = f"{float(cells[4]) + 190:.2f}"
        (folder / "invoices.csv").write_text("\n".join([*rows, ",".join(cells), ""]))
        desk.server.requests.clear()
        desk.run, _ = await desk.runner.start(rerun(await desk.state(), cache=desk.cache))
        assert desk.server.requests == []
        assert f"Restated: MRR (September 2026): ${mrr + 190:,.0f}, but ${mrr:,.0f} was approved" in desk.question.text
        assert f"| MRR at the end of September | ${mrr + 190:,.0f} |" in body(desk, "note.md")
        assert f"${mrr:,.0f}" not in body(desk, "note.md")
        assert body(desk, "note.md").partition("## Next")[2] == before.partition("## Next")[2] != ""
