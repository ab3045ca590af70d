"""Citations: how they are anchored, and how a model's markup becomes them."""

from agent.run.documents import Citation
from agent.writing.citations import anchored, placed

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
