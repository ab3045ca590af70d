"""An investor update by a small model: what its approval teaches, and what a corrected export then changes."""

from agent.engine.driver import Hooks
from agent.memory.long_term import Memory
from agent.orchestrator.policy import AUTO_PLAN, Policy
from agent.repeat.rerun import rerun
from tests.support.desk import open_desk
from tests.use_cases.test_investor_update import body, exports, last_cell, small_model
from use_cases import USE_CASES


async def test_approval_keeps_the_headlines_and_a_corrected_invoice_restates_them_with_no_model(tmp_path, monkeypatch):
    folder, memory = exports(tmp_path / "september"), Memory(tmp_path / "memory")
    async with open_desk(tmp_path, monkeypatch, compact=True, memory=str(tmp_path / "memory")) as desk:
        desk.server.respond = small_model
        desk.runner.hooks = Hooks(policy=Policy(AUTO_PLAN, "a flag"))
        work = USE_CASES["investor-update"].build([folder], {"context": "", "period": "2026-09"}, False)
        del work.details["deliverables"][:-1]  # the update alone
        desk.run, _ = await desk.runner.start(work)
        await desk.answer("approve")
        kept = {entry.data["meaning"]["measure"]: entry.data["meaning"] for entry in memory.entries(["figure"])}
        assert list(kept) == ["mrr", "cash", "net_burn", "runway", "revenue", "net_income"]
        loss = last_cell(folder / "profit-and-loss.csv", "Net income")
        assert loss < 0 and [kept["net_income"][key] for key in ("value", "period", "unit")] == [loss, "2026-09", "USD"]

        before, mrr = body(desk), kept["mrr"]["value"]
        *rows, last = (folder / "invoices.csv").read_text().splitlines()
        cells = last.split(",")
        cells[4] = f"{float(cells[4]) + 190:.2f}"
        (folder / "invoices.csv").write_text("\n".join([*rows, ",".join(cells), ""]))
        desk.server.requests.clear()
        desk.run, _ = await desk.runner.start(rerun(await desk.state(), cache=desk.cache))
        assert desk.server.requests == []
        assert f"Restated: MRR (September 2026): ${mrr + 190:,.0f}, but ${mrr:,.0f} was approved" in desk.question.text
        assert f"| MRR at the end of September | ${mrr + 190:,.0f} |" in body(desk)
        assert f"${mrr:,.0f}" not in body(desk)
        assert body(desk).partition("## Highlights")[2] == before.partition("## Highlights")[2] != ""
