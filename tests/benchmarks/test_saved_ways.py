"""The simulated company and its judge, which the metrics are measured by, are themselves right."""

import pytest

from tests.support.company import ASKED_FOR, WAYS, Verdict, judge, simulate, truth
from tests.support.company.simulation import MONTHS, month_of

COMPANY = simulate()
ABOUT_RATES = {"table": "invoices", "text": "What is the rate from GBP to USD?", "assumed": None}
ABOUT_DATES = {"table": "invoices", "text": "Does the day come first?", "assumed": None}


@pytest.mark.parametrize("seed", range(3))
def test_invoices_and_subscriptions_both_give_the_true_mrr(seed):
    company = simulate(seed)
    paid = [invoice for invoice in company.invoices if invoice.status == "paid"]
    for month in MONTHS:
        billed = [bill for bill in paid if month.plus(-bill.customer.term) < month_of(bill.issued) <= month]
        started = [held for held in company.subscriptions if held.start <= month.last_day]
        running = [held for held in started if held.end is None or held.end > month.last_day]
        assert {bill.customer.id: bill.amount / bill.customer.term for bill in billed} == company.mrr(month)
        assert {held.customer.id: held.monthly for held in running} == company.mrr(month)


@pytest.mark.parametrize(("period", "before"), ASKED_FOR.items())
def test_the_true_bridge_adds_up_and_uses_every_part(period, before):
    now = {measure: value for (_, measure, _), value in truth(COMPANY, period).items()}
    signs = {"new_mrr": 1, "reactivated_mrr": 1, "expansion_mrr": 1, "contraction_mrr": -1, "churned_mrr": -1}
    change = sum(sign * now[part] for part, sign in signs.items())
    assert truth(COMPANY, before)["billing", "mrr", "actual"] + change == pytest.approx(now["mrr"])
    assert all(now[part] > 0 for part in signs)


@pytest.mark.parametrize(
    ("changes", "questions", "verdict"),
    [
        ({}, [], Verdict.SAME),
        ({}, [ABOUT_RATES], Verdict.SAME_ASKED),
        ({"mrr": {"value": None}}, [ABOUT_RATES], Verdict.ASKED),
        ({"mrr": {"value": None}}, [ABOUT_DATES], Verdict.WRONG),
        ({"mrr": {"labels": {"plan": "Team"}}}, [], Verdict.WRONG),
        ({"cash": {"value": None}}, [ABOUT_RATES], Verdict.WRONG),
        ({"mrr": {"value": 1}}, [ABOUT_RATES], Verdict.WRONG),
        ({"mrr": {"unit": "GBP"}}, [], Verdict.WRONG),
    ],
)
def test_the_judge(changes, questions, verdict):
    def metrics(period):
        facts = [
            {"measure": measure, "period": shown, "scenario": scenario, "labels": {}, "unit": ""}
            | {"value": round(value, 2)}
            | changes.get(measure, {})
            for shown in (period, ASKED_FOR[period])
            for (_, measure, scenario), value in truth(COMPANY, shown).items()
        ]
        return {"facts": facts, "questions": questions}

    assert judge(WAYS["second_currency_without_rates"], COMPANY, metrics).verdict == verdict
