"""The parts of carrying a document over that need no run."""

import pytest

from agent.documents.facts import Fact
from agent.documents.periods import parse_period
from agent.repeat.bearings import only_states_figures, turn_in
from agent.repeat.by_rule import RuleTexts, rewritten_by_rule
from agent.repeat.passages import spliced, units_of, without_emptied_sections
from agent.repeat.shifting import Shift


def shift(before, now):
    return Shift(parse_period(before), parse_period(now))


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("December's MRR, against November 2026", "January's MRR, against December 2026"),
        ("| Dec 2026 | Nov | Sept |", "| Jan 2027 | Dec | Oct |"),
        ("![MRR](mrr-2026-12.png)", "![MRR](mrr-2027-01.png)"),
        ("May we meet on 3 December, or December 4, in Q4?", "May we meet on 3 December, or December 4, in Q4?"),
    ],
)
def test_months_move_on_as_they_were_spelt(text, moved):
    assert shift("2026-12", "2027-01").text(text) == moved


def test_a_formula_moves_on_only_if_all_its_periods_can():
    assert (
        shift("2026-12", "2027-01").formula("a@2026-12:plan / b@2025-12[x=2026]")
        == "a@2027-01:plan / b@2026-01[x=2026]"
    )
    assert shift("2026-Q4", "2027-Q1").formula("a@2026-Q4 - a@2026-09") == "a@2027-Q1 - a@2026-12"
    assert shift("2026-10", "2026-11").formula("a@2026-10 / a@2026-Q3") is None


@pytest.mark.parametrize(
    ("wording", "is_carried"),
    [
        ("Monthly recurring revenue ended at , up from in .", True),
        ("MRR rose to , thanks to the launch.", False),
        ("MRR was a record .", False),
        ("That is above plan.", False),
        ("MRR was and churn fell.", False),
    ],
)
def test_only_a_plain_statement_of_figures_is_carried_into_another_period(wording, is_carried):
    assert only_states_figures(wording, [Fact("mrr", "2026-10", 1, "USD", name="MRR")]) == is_carried


def test_a_segment_that_is_no_longer_the_largest_is_noticed_in_any_words():
    def churn(**values):
        facts = [Fact("churn", "", value, "%", labels={"plan": plan}, name="churn") for plan, value in values.items()]
        return facts[0], {fact.id: fact for fact in facts}

    (old, before), (lower, after), (lowest, last) = churn(A=9, B=5), churn(A=6, B=5), churn(A=4, B=5)
    assert turn_in("A is our problem, at 9%.", old, lower, before, after) is None
    assert turn_in("A is our problem, at 9%.", old, lowest, before, last) == "A no longer has the largest churn."


def test_a_rule_writes_again_what_the_writer_kept_of_it():
    table = "| Step | MRR |\n| --- | --- |\n| New | $5 |\n{}| Churn | -$2 |"
    old = {"Summary": "MRR was $9, up 1%. Cash was $4. We lost $1.", "Bridge": table.format(""), "Risks": ""}
    new = {
        "Summary": "MRR was $8, down 2%. Cash was $3.",
        "Bridge": table.format("| Expansion | $1 |\n"),
        "Risks": "- Runway is short.",
    }
    text = (
        f"## Summary\n\nMRR was $9, up 1%. I say $4. We lost $1.\n\n## Bridge\n\n{old['Bridge']}\n\n## Asks\n\nNone.\n"
    )
    rewritten = rewritten_by_rule(text, RuleTexts(old, {}, []), RuleTexts(new, {}, [*new, "Asks"]))
    assert rewritten.text == (
        f"## Summary\n\nMRR was $8, down 2%. I say $4.\n\n## Bridge\n\n{new['Bridge']}\n\n"
        "## Risks\n\n- Runway is short.\n\n## Asks\n\nNone.\n"
    )
    assert [
        unit.text for unit in units_of(rewritten.text) if unit.kind != "heading" and unit.line not in rewritten.lines
    ] == [
        "I say $4.",
        "None.",
    ]


def test_what_is_deleted_leaves_no_bullet_gap_or_bare_heading():
    text = "# T\n\nOne. Two. Three.\n\n## News\n\n- Four.\n- Five.\n\n## End\n\n1. Six.\n2. Seven.\n"
    gone = [
        (unit.start, unit.end, "")
        for unit in units_of(text)
        if unit.text in "One. Three. Four. Five. Seven." and unit.kind == "sentence"
    ]
    assert without_emptied_sections(text, spliced(text, gone)) == "# T\n\nTwo.\n\n## End\n\n1. Six.\n"
