"""Citations: how they are anchored, and how a model's markup becomes them."""

from itertools import count

import pytest

from agent.documents.facts import Fact
from agent.documents.figures import Evidence
from agent.engine import runs
from agent.errors import StoreError
from agent.run.documents import Citation
from agent.store.files import FileLease
from agent.writing.altered import alterations_of
from agent.writing.citations import anchored, citations_of, placed
from agent.writing.markup import take_out
from tests.support.desk import calls, mends, open_desk, tool_step, writer
from use_cases.planned import SAMPLES

TEXT = """\
# Update

We won 15 customers and lost 5, or 5.2% of them.

| Metric | October | September |
| --- | --- | --- |
| Won | 15 | 15 |

## Team

It was 9.

## Starter

It was 9.
"""


def cited(text, *marked):
    """Each is what stands before a figure, the figure, and its formula."""
    spans = [(text.index(before + figure) + len(before), figure, formula) for before, figure, formula in marked]
    return [Citation(start, start + len(figure), formula) for start, figure, formula in spans]


def test_a_citation_follows_its_sentence_and_ends_with_its_figure_or_its_words():
    marked = [("lost ", "5", "lost"), ("| 15 | ", "15", "won@2026-09")]
    marked += [("Team\n\nIt was ", "9", "team"), ("Starter\n\nIt was ", "9", "starter")]
    kept = anchored(TEXT, cited(TEXT, *marked))

    moved = TEXT.replace("We won 15 customers", "Hello.\n\nWe won **16**\ncustomers")
    assert placed(moved, kept) == cited(moved, *marked)
    for old, new in [("lost 5", "lost 6"), ("and lost", "and kept")]:
        assert "lost" not in [citation.formula for citation in placed(TEXT.replace(old, new), kept)]
    assert len(placed(TEXT.replace("September", "August"), kept)) == 3


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("MRR was [$?K](=mrr@2026-10).", "MRR was $159.7K."),
        ("MRR was [**$?**](=mrr@2026-10).", "MRR was **$159,726**."),
        ("ARR was [$?M](=mrr@2026-10 * 12).", "ARR was $1.92M."),
        ("MRR rose [0.0%](=(mrr@2026-10 - mrr@2026-09) / abs(mrr@2026-09)).", "MRR rose 2.9%."),
        ("MRR rose [?.??%](=mrr@2026-10 / mrr@2026-09 - 1).", "MRR rose 2.94%."),
        ("MRR was [$192K](=mrr@2026-10).", "MRR was $160K."),
        ("MRR was over [$150K](=mrr@2026-10).", "MRR was over $150K."),
        ("We lost [?](=lost@2026-10[plan=Basic (old]) (sadly).", "We lost 14 (sadly)."),
        ("A [14-day](=proposed) trial, [here](https://a.example).", "A 14-day trial, [here](https://a.example)."),
        ("It was [$?K](=nothing) or [5](=1 / (0).", "It was $?K or 5."),
        ("Type `[5](=a)`.\n\n```python\nx[1](=b)\n```\n", None),
    ],
)
def test_markup_is_taken_out_and_its_value_is_written_in_the_writers_style(written, left):
    evidence = Evidence()
    facts = [Fact("mrr", "2026-10", 159_726.0, "USD", name="MRR"), Fact("mrr", "2026-09", 155_166.0, "USD", name="MRR")]
    evidence.add_facts([*facts, Fact("lost", "2026-10", 14.0, "", labels={"plan": "Basic (old"})], origin="a test")
    assert take_out(written, lambda text: evidence).text == (left or written)


CASH = tool_step("cash", "measure", {"metric": "cash", "period": "2026-09"})
BANK = [SAMPLES / "company" / "bank.csv"]


def closing_cash(month):
    return float([row for row in BANK[0].read_text().splitlines() if row.startswith(month)][-1].split(",")[-1])


async def formulas(desk, name="note.md"):
    return [one.formula for one in placed(desk.text(name), citations_of(await desk.state())[name])]


async def test_a_writer_cites_months_that_it_was_not_shown_and_mends_only_what_is_flagged(tmp_path, monkeypatch):
    note = "# Note\n\nThanks.\n\nCash was [$?](=cash@2026-05) in May. It was [$?K](=csah@2026-09) in September.\n"
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script(
            calls("write_file", path="note.md", content=note),
            calls("edit_file", path="note.md", old="(=cash@2026-05) in May.", new="(=cash@2026-06) in June."),
            calls("run_shell", command="cat note.md"),
            "Saved. Cash was [$?K](=cash@2026-09) in September.",
            mends("Cash was [$?K](=cash@2026-09) in September."),
        )
        run = await desk.start(CASH, writer(depends_on=["cash"]), inputs=BANK)
        june, september = f"${closing_cash('2026-06'):,.0f}", f"${closing_cash('2026-09') / 1e3:.1f}K"
        assert f"Cash was {june} in June. Cash was {september} in September.\n" in desk.text()
        assert (desk.flagged, run.steps["note"].output) == ([], f"Saved. Cash was {september} in September.")
        assert await formulas(desk) == ["cash@2026-06", "cash@2026-09"]
        assert [(one.old, one.new) for one in alterations_of(await desk.state())] == [("$?", june), ("$?K", september)]

        *_, after_script, mending = desk.server.requests
        assert june in after_script.results[-1]
        assert "Did you mean 'cash@2026-09'" in mending.text
        assert not mending.tools and "Thanks" not in mending.text and "June" not in mending.text


async def test_no_crash_loses_a_citation(tmp_path, monkeypatch):
    append, writes = FileLease.append, []

    async def failing(lease, lines):
        """Counts from the model's reply on."""
        if writes or any("effect_finished" in line for line in lines):
            writes.append(lines)
        if len(writes) == fatal + 1:
            raise StoreError("The disk is gone.")
        return await append(lease, lines)

    monkeypatch.setattr(FileLease, "append", failing)
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script("Offer a trial of [45 days](=proposed).")
        for fatal in count():  # noqa: B007
            writes.clear()
            try:
                await desk.start(writer(), review=False)
                break
            except StoreError:
                desk.run, _ = await desk.runner.resume((await runs.list_runs(desk.runner.store, 1))[0].run_id)
            assert desk.text().startswith("Offer a trial of 45 days") and await formulas(desk) == ["proposed"]
    assert fatal > 2
