"""A citation does not excuse the wrong currency, and a sign that several currencies share is not wrong."""

import pytest

from agent.documents.facts import Fact
from agent.documents.figures import Evidence, check
from agent.run.documents import Citation


@pytest.mark.parametrize(
    ("written", "currency", "verdict"),
    [
        ("$58,334", "AED", "contradicted"),
        ("$58,334", "KWD", "contradicted"),
        ("$58,334", "EUR", "contradicted"),
        ("$58,334", "CAD", "verified"),
        ("$58,334", "MXN", "verified"),
        ("¥58,334", "CNY", "verified"),
    ],
)
def test_a_cited_sum_is_held_to_the_currency_of_its_facts(written, currency, verdict):
    evidence = Evidence()
    evidence.add_facts([Fact("revenue", "2026-10", 51234, currency), Fact("grants", "2026-10", 7100, currency)])
    text = f"In all we took in {written}."
    start = text.index(written)

    [figure] = check(text, evidence, [Citation(start, start + len(written), "revenue@2026-10 + grants@2026-10")])

    assert figure.verdict == verdict
