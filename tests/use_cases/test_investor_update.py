"""The investor update on a company's exports, with a scripted model."""

import csv
import json
import re
import shutil
from datetime import date

import pytest

from agent.engine.driver import Hooks
from agent.memory.long_term import Memory
from agent.orchestrator.policy import AUTO_PLAN, YES, Policy
from agent.repeat.rerun import from_workflow, rerun
from agent.repeat.saving import save_run
from agent.writing.citations import citations_of, placed
from tests.support.desk import open_desk
from tests.support.plans import call, conforming, is_planning, llm, plan
from tests.support.providers import Say
from use_cases import USE_CASES
from use_cases.planned import SAMPLES
from use_cases.samples import make

UPDATE = "investor-update.md"
LAST_UPDATE = "# August 2026 update\n\nWe signed a big reseller.\n\n## Goals for September\n\n- Launch in Canada\n"


def small_model(seen):
    if seen.schema and "sentiment" in seen.schema["properties"]:
        is_bad = re.search(r'wrote: "(The calendar sync slipped|Lost)', seen.text)
        return Say(json.dumps({"sentiment": "negative" if is_bad else "positive"}))
    if seen.schema:
        return Say(json.dumps(conforming(seen.schema)))
    if "Rewrite the text above" in seen.text:
        return Say(seen.text[seen.text.index("# Investor update") : seen.text.index("Rewrite the text above")])
    return Say("1. Keep the customers close.\n2. Listen to them.")


def exports(folder, last_day=make.LAST_DAY):
    make.write_company(folder, last_day)
    return folder


def body(desk, name=UPDATE):
    return desk.text(name).partition("<!-- journeyman:sources")[0]


def last_cell(path, first):
    return float(next(row for row in csv.reader(path.open()) if row[0] == first)[-1])


async def start(desk, inputs, answers=YES, **parameters):
    desk.runner.hooks = Hooks(policy=Policy(answers, "a flag"))
    desk.run, _ = await desk.runner.start(USE_CASES["investor-update"].build(inputs, parameters, False))


async def test_a_month_from_its_exports_to_memory_and_on_to_the_next(tmp_path, monkeypatch):
    september, october = exports(tmp_path / "september"), exports(tmp_path / "october", date(2026, 10, 31))
    (september / "last.md").write_text(LAST_UPDATE)
    (october / "notes.md").rename(october / "news.txt")
    memory = str(tmp_path / "memory")
    async with open_desk(tmp_path, monkeypatch, compact=True, memory=memory) as desk:
        desk.server.respond = small_model
        await start(desk, [september], AUTO_PLAN, context="", period="2026-09")
        assert desk.flagged == []
        await desk.answer("revise", "Polish the investor update")  # its table and chart are put back by rule
        await desk.answer("approve")
        update, state = body(desk), await desk.state()
        # The sample's books have its MRR as their revenue.
        mrr, loss = (last_cell(september / "profit-and-loss.csv", line) for line in ("Revenue", "Net income"))
        cash = last_cell(september / "bank.csv", "2026-09-28")
        opening = update.split("\n\n")[2]
        assert opening.startswith(f"MRR was ${mrr / 1e3:.1f}K at the end of September, up ")
        assert re.search(rf"Cash was \${cash / 1e3:.1f}K.* Net burn was .* Runway was .* below our plan", opening)
        assert "Churn rose among Starter customers from trade shows" in update
        assert "## Lowlights\n\n- The calendar sync slipped to next month.\n" in update
        assert "## Asks\n\n- Introductions to dental groups.\n- Advice on hiring a first sales lead.\n" in update
        assert not re.search(r"reseller|Canada|\.csv|Customer ID|defined|customers close|\w_\w.*\n\|", update)
        assert not any("reseller" in seen.text for seen in desk.server.requests)
        assert (update.count("| MRR | $"), update.count("![")) == (1, 1)
        opening_mrr, *steps, closing = re.findall(r"^\| [\w ]+ \| ([-+]?)\$([\d,]+) \|$", update, re.MULTILINE)
        amounts = [int(sign + digits.replace(",", "")) for sign, digits in [opening_mrr, *steps]]
        assert sum(amounts) == pytest.approx(int(closing[1].replace(",", "")), abs=2)
        assert re.search(r"\*\*Runway\*\*: Cash over.*where Status is void", body(desk, "metrics.md"), re.DOTALL)
        assert "|" not in body(desk, "strategy.md")

        cited = placed(update, citations_of(state)[UPDATE])
        assert [one.formula for one in cited[:3]] == ["mrr@2026-09", "mrr.growth@2026-09", "mrr@2026-08"]
        unbound = update.partition("## Highlights")[0]
        for one in reversed(cited):
            unbound = unbound[: one.start] + unbound[one.end :]
        assert re.findall(r"\d+", unbound) == ["2026"]  # of the title

        remembered = {entry.data["label"]: entry.data["text"] for entry in Memory(memory).entries(["figure"])}
        assert list(remembered) == ["MRR", "Cash", "Net burn", "Runway", "Revenue", "Net income"]
        assert (remembered["Cash"], remembered["Net income"]) == (f"${cash:,.0f}", f"-${-loss:,.0f}")

        desk.runner.hooks = Hooks(policy=Policy(YES, "a flag"))
        desk.run, _ = await desk.runner.start(
            from_workflow(save_run(state, cache=desk.cache), [october], cache=desk.cache)
        )
        update = body(desk)
        assert (desk.run.status, desk.flagged) == ("completed", [])
        assert (
            f"MRR was ${last_cell(october / 'profit-and-loss.csv', 'Revenue') / 1e3:.1f}K at the end of October"
            in update
        )
        assert "## Lowlights\n\n- Lost our designer to a larger company.\n" in update
        assert "dental" not in update

        (september / "notes.md").write_text("- opened an office\n")
        desk.run, _ = await desk.runner.start(rerun(state, cache=desk.cache))
        assert "## Highlights\n\n- Opened an office.\n" in body(desk)
        assert (await desk.state()).steps["company_metrics"].reused


async def test_a_capable_model_is_led_to_the_same_facts_and_shape(tmp_path, monkeypatch):
    def capable_model(seen):
        if is_planning(seen):
            files = re.findall(r"^- (\S+\.md):", seen.text, re.MULTILINE)
            documents = [llm(f"write_{at}", produces=[file], depends_on=["facts"]) for at, file in enumerate(files)]
            assert 'metric: "all"' in seen.text
            return plan(call("facts", "measure", {"metric": "all", "period": "{{parameters.period}}"}), *documents)
        draft = re.search(r"^## Summary.*?(?=^## Highlights|^## Notes on|\Z)", seen.text, re.MULTILINE | re.DOTALL)
        return Say(f"# Update\n\n{draft[0] if draft else 'The work goes on.'}")

    shutil.copytree(SAMPLES / "company", folder := tmp_path / "exports")
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.server.respond = capable_model
        await start(desk, [folder], context="Acme sells anvils.", period="September 2026")
        update, state = body(desk), await desk.state()
        (brief,) = [seen.text for seen in desk.server.requests if "Do write_3." in seen.text]
    assert (desk.run.status, desk.flagged) == ("completed", [])
    assert "- Introductions to dental groups. (asks)" in brief
    assert "## The company\n\nAcme sells anvils.\n" in update
    assert "Churn rose among Starter customers from trade shows" in update
    assert (update.count("| MRR | $"), "defined" in update) == (1, False)
    assert placed(update, citations_of(state)[UPDATE])[0].formula == "mrr@2026-09"
