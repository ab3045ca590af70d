"""What a model is told of its flagged figures, and what the user is told of those that it leaves."""

from agent.documents.facts import Fact
from agent.documents.periods import parse_period
from agent.run.documents import Figure
from agent.writing.same_value import facts_with_its_value
from tests.support.desk import mends, open_desk, writer
from tests.writing.test_citations import BANK, CASH, closing_cash

FACTS = [
    Fact("new_customers", "2025-11", 3, "", name="New customers"),
    Fact("logo_churn", "2026-10", 3, "%", name="Customer churn"),
    Fact("lost_customers", "2026-10", 3, "", labels={"plan": "Growth"}, name="Lost customers"),
    Fact("lost_customers", "2026-10", 3, "", labels={"plan": "Scale"}, name="Lost customers"),
    Fact("churned_mrr", "2026-10", 3738, "USD", labels={"plan": "Scale"}, name="Churned MRR"),
]


def test_only_facts_of_its_value_unit_and_segment_are_offered():
    sentence = "Churned MRR was $3.7K, from three of them."
    text = f"Scale did badly. {sentence}"

    def offered(said, value):
        start = text.index(said)
        figure = Figure(said, "unsupported", "number", start, start + len(said), 1, sentence, value)
        return facts_with_its_value(figure, text, FACTS, parse_period("2026-10"))

    assert offered("$3.7K", 3700) == ["churned_mrr@2026-10[plan=Scale] = $3,738"]
    assert offered("three", 3) == ["lost_customers@2026-10[plan=Scale] = 3"]


async def test_a_flag_comes_with_the_fact_of_its_value_and_is_a_notice_if_nobody_reviews_it(tmp_path, monkeypatch):
    june, september = (f"${closing_cash(month):,.0f}" for month in ("2026-06", "2026-09"))
    async with open_desk(tmp_path, monkeypatch) as desk:
        for review in (False, True):
            desk.script(f"# Note\n\nCash was {june} in September.", mends())
            run = await desk.start(CASH, writer(depends_on=["cash"]), inputs=BANK, review=review)
            assert (f"note.md has 1 flag that nobody has reviewed: {june} (line 3)." in run.notices) is not review
        request = desk.server.requests[-1].text
        assert f"cite it: cash@2026-06 = {june[1:]}" in request.replace("$", "")
        assert f"Write {september} only if the check read the sentence as you meant it." in request
