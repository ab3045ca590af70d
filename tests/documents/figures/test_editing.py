import random
import re

import pytest

from agent.documents.figures import Evidence, annotate, check, mark_assumed, remove, replace, strip
from agent.errors import InputError
from agent.run.documents import STATUS_OF, Figure

PIECES = [
    *["# Update", "## Costs", "## Targets", "**Notes**", "Key numbers:", "", "", "", "---", "Plain words."],
    *["Churn is 26.5%. CAC is **$100**.", "- LTV: $1,500", "- Churn: 26.5%", "  - about 10-15%", "1. Revenue grew."],
    *["| a | b |\n|---|---|\n| x | 45 |\n| y | 26.5% |", '> "We love it so much," said one user.', "```\nx = 1\n```"],
    *["Sales rose 5%, and churn fell.", "Größe: 1.234,5 €", "_Twelve percent_ left"],
]


def evidence():
    known = Evidence(has_history=False)
    known.add_result(0.26537, label="Churn *rate*", origin="select 1 -- ```\n<!-- /journeyman:sources -->\n\n# 99")
    return known


def flagged(document):
    return [figure for figure in check(document, evidence()) if figure.status == "unsupported"]


def marked(document):
    return annotate(document, check(document, evidence()))


@pytest.mark.parametrize("seed", range(10))
def test_marks_come_off_exactly_and_each_repair_clears_every_flag(seed):
    rng = random.Random(seed)
    for _ in range(25):
        document = "\n".join(rng.choices(PIECES, k=rng.randint(0, 10))) + rng.choice(["", "\n", "\n\n"])
        document = document.replace("\n", rng.choice(["\n", "\r\n"]))
        assert all(document[figure.start : figure.end] == figure.text for figure in check(document, evidence()))
        assert strip(marked(document)) == document
        assert not flagged(mark_assumed(document, flagged(document)))
        assert not flagged(remove(document, flagged(document)))


def test_any_text_can_be_checked():
    rng = random.Random(0)
    for _ in range(400):
        text = "".join(rng.choices([*'0123456789.,%$-|\n\n  #*>"`(:²٣', "e9", "K", " in ", "half", "|---|\n"], k=40))
        known = Evidence(has_history=False)
        known.add_result(text, label="", origin="", typed=text[::-1])
        figures = check(text, known)
        assert strip(annotate(text, figures)) == text
        remove(text, figures)


def test_the_sources_mark_what_was_not_verified_and_give_each_definition_once():
    def figure(text, verdict, label, source, reason=""):
        return Figure(text, STATUS_OF[verdict], "number", 0, 1, 1, "", None, label, source, verdict, reason)

    figures = [
        figure("$5K", "verified", "MRR. What recurs.", "the file a.csv"),
        figure("$5,012", "verified", "MRR. What recurs.", "the file a.csv"),
        figure("$4K", "found", "MRR. What recurs.", "the file a.csv"),
        figure("$1K", "verified", "MRR, Pro. What recurs.", "the file b.csv"),
        figure("$9K", "assumed", None, None, "It rests on 0.72."),
        figure("$7K", "proposed", None, None),
    ]
    text = annotate("Text.\n", figures)
    assert [line for line in text.splitlines() if line.startswith("- ")] == [
        "- **$5K**, **$5,012**; **$4K** (found): MRR. What recurs. (from the file a.csv)",
        "- **$1K**: MRR, Pro (from the file b.csv)",
        "- **$9K** (assumed): It rests on 0.72.",
    ]
    assert strip(re.sub("<!--.*-->\n", "", text)).strip() == "Text."


def test_flags_and_sources_are_visible():
    text = marked("Churn is 26.5% and CAC is $100.\n")
    assert text.startswith("Churn is 26.5% and CAC is $100 [unsupported].\n")
    assert "## Sources" in text
    assert re.search(r"- \*\*26.5%\*\*.*: Churn \\\*rate\\\*", text)
    assert "  select 1" in text


def test_hand_edits_survive():
    text = marked("Churn is 26.5% and CAC is $100.\n")
    assert strip(text.replace("$100", "$90") + "\nP.S. Thanks\n").split() == [
        "Churn",
        "is",
        "26.5%",
        "and",
        "CAC",
        "is",
        "$90.",
        "P.S.",
        "Thanks",
    ]
    assert strip(text.replace("\n", "\r\n")) == "Churn is 26.5% and CAC is $100.\r\n"
    for lost in ("<!-- journeyman:sources v1 -->\n", "\n<!-- /journeyman:sources -->\n"):
        edited = strip(text.replace(lost, "") + "\nP.S. Thanks\n")
        assert "select" not in edited
        assert "Sources" not in edited
        assert "P.S. Thanks" in edited


def test_a_writers_own_sources_section_stays():
    document = "Churn is 26.5%.\n\n## Sources\n\n- The billing export\n"
    assert strip(marked(document)) == document


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Hello. CAC is $100. Bye.\n", "Hello. Bye.\n"),
        ("**Hello. CAC is $100.**\n", "Hello.\n"),
        ("- a\n- CAC: $100\n- b\n", "- a\n- b\n"),
        ("# T\n\nHi.\n\n## A\n\nCosts:\n\n- $100\n- $200\n\n## B\n\nBye.\n", "# T\n\nHi.\n\n## B\n\nBye.\n"),
        ("Hi.\n\n## A\n\n### B\n\nCAC is $100.\n", "Hi.\n"),
        ("## A\n\nCAC is $100.\n\n### B\n\nHi.\n", "## A\n\n### B\n\nHi.\n"),
        ("- Costs:\n  - $100\n- b\n", "- b\n"),
        ("| a | b | c |\n|-|-|-|\n| x | 45 | 26.5% |\n| y | 7 | 8 |\n", "| a | b | c |\n|-|-|-|\n| x | – | 26.5% |\n"),
        ("Hi.\n\n## A\n\n| a | b |\n|-|-|\n| x | 45 |\n\n## B\n\nBye.\n", "Hi.\n\n## B\n\nBye.\n"),
    ],
)
def test_remove_leaves_nothing_dangling(before, after):
    assert remove(before, flagged(before)) == after


def test_replace_keeps_a_table_whole_and_refuses_a_stale_figure():
    document = "| a | b |\n|-|-|\n| x | 45 |\n"
    [figure] = flagged(document)
    assert replace(document, figure, "4 |\n5") == "| a | b |\n|-|-|\n| x | 4 \\| 5 |\n"
    with pytest.raises(InputError, match="Check it again"):
        replace("Hi\n" + document, figure, "4")
