import random

import pytest

from agent.run.documents import HandEdits
from agent.writing.hand_edits import find, restore

DRAFT = """\
# Update

Sales were good. Costs fell a little. We moved office.

## Plans

- Hire a designer.
- Open in Spain.

| Metric | Value |
| --- | ---: |
| Churn | 5% |
| Seats | 417 |
"""


def revised(edited, by_model):
    return restore(by_model, edited, find(DRAFT, edited))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Costs fell a little.", "Costs rose a little."),
        ("Costs fell a little. ", ""),
        ("We moved office.", "We moved office. Thanks to all who helped."),
        ("We moved office.\n", "We moved office.\n\nA word of warning: cash is short.\n"),
        ("- Hire a designer.\n", ""),
        ("- Hire a designer.\n", "- Hire a designer.\n- Close the beta\n"),
        ("# Update", "# Letter to investors"),
        ("| Churn | 5% |", "| Churn | 6.5% |"),
        ("| Churn | 5% |\n", ""),
        ("| Churn", "| Cash | $9M |\n| Churn"),
        ("## Plans", "## Asks\n\n- Introductions to buyers.\n\n## Plans"),
    ],
)
def test_an_edit_comes_back_when_the_model_returns_to_its_draft(old, new):
    edited = DRAFT.replace(old, new)
    assert revised(edited, DRAFT) == edited
    assert revised(edited, edited) == edited


def test_the_rest_of_an_edited_paragraph_may_still_change():
    edited = DRAFT.replace("Costs fell a little.", "Costs rose a little.")
    assert revised(edited, "# Update\n\nSales were good. Costs rose.\n") == (
        "# Update\n\nSales were good. Costs rose a little.\n"
    )


def test_wrapping_the_lines_is_no_edit():
    assert find(DRAFT, DRAFT.replace("fell a", "fell\na").replace("\n", "\r\n")) == HandEdits(written=[], deleted=[])


def test_edits_survive_any_rewrite_and_restoring_twice_changes_nothing():
    chance = random.Random(5)
    words = ["cash", "team", "plan", "risk", "sales", "grew", "fell", "is", "the"]

    def line():
        sentences = (" ".join(chance.choices(words, k=4)).capitalize() + "." for _ in range(chance.randint(1, 3)))
        return chance.choice(["", "", "- ", "1. ", "> ", "## ", "| "]) + " ".join(sentences)

    def changed(text):
        lines = [own for own in text.split("\n\n") if chance.random() < 0.7]
        for _ in range(chance.randint(0, 3)):
            lines.insert(chance.randint(0, len(lines)), line())
        return "\n\n".join(lines)

    for _ in range(300):
        draft = "\n\n".join(line() for _ in range(6))
        edited = changed(draft)
        edits = find(draft, edited)
        result = restore(changed(chance.choice([draft, edited])), edited, edits)
        assert all(sentence in result for sentence in edits.written)
        assert not {*edits.deleted} & {*find("", result).written}
        assert restore(result, edited, edits) == result


@pytest.mark.parametrize(
    ("draft", "old", "new"),
    [
        ("Update\n======\n\nAll is well.\n", "Update", "Letter"),
        ("Metric | Value\n--- | ---\nChurn | 5%\nSeats | 417\n", "5%", "6.5%"),
        ("Metric | Value\n--- | ---\nSeats | 417\n", "Seats", "Cash | $9M\nSeats"),
        ("Run this.\n\n~~~sh\n# first\nmake all\n~~~\n", "make all", "make test"),
        ("Run this.\n", "this.\n", "this.\n\n~~~sh\n# first\nmake all\n~~~\n"),
    ],
)
def test_edits_come_back_in_every_kind_of_block(draft, old, new):
    edited = draft.replace(old, new)
    assert restore(draft, edited, find(draft, edited)) == edited
