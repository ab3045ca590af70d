"""A document stays as its writer laid it out, and whatever is put into it is listed."""

import pytest

from agent import WorkflowDefinition
from agent.documents.figures import strip
from agent.orchestrator.assignment import Assignment
from tests.support.desk import open_desk, tool_step, writer

PAYMENTS = "created,amount,status\n2026-04-01,1000.25,paid\n2026-07-02,4117.50,paid\n2026-09-30,90.25,failed\n"
REVENUE = {"name": "Revenue", "table": "payments", "statistic": "sum", "column": "amount", "period": "Q3 2026"}
COUNT = {"name": "Payments", "table": "payments", "statistic": "count"}
CHART = REVENUE | {"name": "Payments", "by": "status", "chart": "status.png"}
LETTER = "# Update\n\nDear all,\n\nAll is well.\n\nBest,\nDana\n"
OWN_TABLE = (
    "# Update\n\n## Summary\n\nRevenue was 4,117.50.\n\n## Numbers\n\n"
    "| Metric | Q3 |\n|---|---|\n| Revenue | 4.1K |\n\n## Next\n\nMore of it.\n\nBest,\nDana\n"
)
NOTICE = "Made from sample data."


@pytest.fixture
def compact():
    return False


@pytest.fixture
async def desk(tmp_path, monkeypatch, compact):
    (tmp_path / "payments.csv").write_text(PAYMENTS)
    async with open_desk(tmp_path, monkeypatch, compact=compact) as desk:

        async def write(text, details=None, **metrics):
            desk.script(text)
            steps = [tool_step(name, "measure", spec) for name, spec in metrics.items()]
            flow = WorkflowDefinition(steps=[*steps, writer(depends_on=[*metrics], tools=[])])
            details = {"use_case": "update", "review": True} | (details or {})
            work = Assignment(flow, [tmp_path / "payments.csv"], {"context": "Dana runs sales."}, details=details)
            desk.run, _ = await desk.runner.start(work)
            return strip(desk.text())

        desk.write = write
        yield desk


def added(desk):
    return [one["new"].splitlines()[0] for one in desk.run.to_json()["alterations"]]


@pytest.mark.parametrize("compact", [False, True])
async def test_a_document_with_its_own_table_stays_as_written(desk):
    assert await desk.write(OWN_TABLE, revenue=REVENUE, count=COUNT) == OWN_TABLE
    assert added(desk) == [] and "Changed" not in desk.question.text
    assert desk.text().partition("## Sources")[2].count("Left out: rows where status is failed") == 1


async def test_a_capable_model_gets_no_key_figures_and_a_chart_that_it_left_out_is_listed(desk):
    text = await desk.write(LETTER, revenue=REVENUE, chart=CHART)
    assert text == LETTER.replace("well.\n", "well.\n\n![Payments](status.png)\n")
    assert added(desk) == ["![Payments](status.png)"]
    assert 'note.md: added "![Payments](status.png)". The plan made this chart' in desk.question.text
    assert desk.run.view.cards[0].body.alterations == desk.run.view.alterations


@pytest.mark.parametrize("compact", [True])
async def test_what_a_person_deleted_does_not_come_back_in_a_revision(desk):
    text = await desk.write(LETTER, {"notice": NOTICE}, revenue=REVENUE, chart=CHART)
    assert added(desk) == ["## Key figures", "![Payments](status.png)", f"> {NOTICE}"]
    assert text.endswith("Best,\nDana\n")

    desk.edit(text[text.index("## Key figures") : text.index("![")], "")
    desk.edit(f"> {NOTICE}\n\n", "")
    desk.script(LETTER.replace("well", "very well"))
    await desk.answer("revise", "Be warmer")
    assert strip(desk.text()) == LETTER.replace("well.\n", "very well.\n\n![Payments](status.png)\n")
    assert added(desk) == ["![Payments](status.png)"]


async def test_a_checked_box_a_proposed_date_and_made_up_names_are_left_as_they_are(desk):
    fair = (
        "- [x] Schema migrated\n- [ ] Docs\n\nThe data starts on April 1. Proposed review date: November 15. "
        "Owner: Dana. Owner: Product Marketing."
    )
    invented = "We met them on April 1. We will launch on March 3. **Owner:** Sarah Chen."
    table = "| Task | Owner |\n|---|---|\n| Write Docs | Tom O'Neil |\n| Ship | Engineering |"
    document = f"# Plan\n\n{fair}\n\n{invented}\n\n{table}\n\n[Your name]\n"
    assert await desk.write(document) == document
    listed = desk.run.view.cards[0].body.unconfirmed
    assert [one.text for one in listed] == ["[Your name]", "April 1", "March 3", "Sarah Chen", "Tom O'Neil"]
    assert 'note.md: March 3 in "We will launch on March 3". Nobody gave this day.' in desk.question.text
    assert not any("March 3" in notice for notice in desk.run.notices)

    desk.edit("[Your name]", "Dana")
    desk.edit("\n\nDana", "\n\nMargin is 61.3%.\n\nDana")
    await desk.answer("approve")
    assert "[Your name]" not in desk.question.text and "Sarah Chen" in desk.question.text


async def test_with_no_review_they_are_notices(desk):
    await desk.write("# Plan\n\nWe will launch on March 3.\n", {"review": False, "notice": NOTICE})
    assert [notice for notice in desk.run.notices if "March 3" in notice] == desk.run.view.unreviewed[1:]
    assert [line.split(":")[0] for line in desk.run.view.unreviewed] == ["Changed in note.md", "To confirm in note.md"]
    assert added(desk) == [f"> {NOTICE}"]


async def test_a_figure_that_was_worked_out_again_is_listed(desk):
    text = await desk.write("# Update\n\nRevenue was [4,500](=revenue@2026-Q3).\n", revenue=REVENUE)
    (listed,) = desk.run.to_json()["alterations"]
    assert (listed["old"], text) == ("4,500", f"# Update\n\nRevenue was {listed['new']}.\n")
    assert f'note.md: "4,500" is now "{listed["new"]}".' in desk.question.text
