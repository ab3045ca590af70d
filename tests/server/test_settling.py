"""What the page's buttons at a figure rest on: a correction's unit, and taking an edit back."""

import pytest

from agent.run.documents import Figure
from agent.writing.corrections import with_its_unit
from tests.support.desk import open_desk, writer

NOTE = "# The year\n\nOur margin is 61.3% this year.\n\n## Support\n\nIt took 4.7 days to answer.\n"


@pytest.mark.parametrize(
    ("old", "typed", "new"),
    [
        ("61.3%", "58.9", "58.9%"),
        ("61,3 %", "58,9", "58,9 %"),
        ("$155.2K", "159.7", "$159.7K"),
        ("$155.2K", "159,726", "$159,726"),
        ("€1.2 million", "1.4", "€1.4 million"),
        ("€1.2 million", "950000", "€950000"),
        ("$107K", "-98", "-$98K"),
        ("-5.2%", "4", "4%"),
        ("61.3%", "$58", "$58"),
        ("61.3%", "about half", "about half"),
        ("10-20%", "15", "15"),
        ("twelve", "13", "13"),
    ],
)
def test_a_bare_number_takes_the_figures_unit(old, typed, new):
    assert with_its_unit(typed, Figure(old, "unsupported", "number", 0, len(old), 1, old)) == new


async def test_edits_are_undone_last_first_but_not_over_a_hand_edit(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script(NOTE)
        await desk.start(writer())
        original = desk.text()
        assert "undo" not in desk.question.choices
        await desk.answer("remove", "2")
        await desk.answer("correct", "1=58.9")
        assert "58.9%" in desk.text() and "Support" not in desk.text()
        await desk.answer("undo")
        assert desk.flagged == ["61.3%"] and "Support" not in desk.text()
        await desk.answer("undo")
        assert desk.text() == original and "undo" not in desk.question.choices

        await desk.answer("remove", "2")
        await desk.answer("confirm", "1")
        desk.edit("The year", "Our year")
        await desk.answer("undo")
        assert "Nothing was undone" in desk.question.text and "Our year" in desk.text()
