"""Simulated companies, with a planted cause and with none."""

import random
from collections import defaultdict
from datetime import date

import pytest

from agent.documents.facts import Fact
from agent.documents.periods import Period
from agent.documents.update.causes import find_causes
from agent.documents.update.changes import customers_of

PRICES = {"Basic": 40, "Plus": 200, "Max": 900}
CHANNELS = ("Ads", "Search", "Partners", "Events")
MONTHS = [Period(date(2026, month, 1), 1) for month in range(1, 13)]
DECEMBER, Q4 = MONTHS[-1], Period(date(2026, 10, 1), 3)
PLUS_ADS = {"plan": "Plus", "channel": "Ads"}
COMPANIES = 10


def simulate(seed, *, group=None, since=12, churn=0.02, signups=3, expansion=0.03, months=MONTHS):
    """The rates apply to `group` from the month `since`. An empty group is the whole company."""
    chance, values = random.Random(seed), defaultdict(float)
    for plan, price in PRICES.items():
        for channel in CHANNELS:
            labels, paying = {"plan": plan, "channel": channel}, [price] * chance.randint(20, 50)
            for month in months:
                is_changed = group is not None and group.items() <= labels.items() and month.start.month >= since
                leaves, joins, grows = (churn, signups, expansion) if is_changed else (0.02, 3, 0.03)
                lost = [paying.pop(at) for at in reversed(range(len(paying))) if chance.random() < leaves]
                grown = [at for at in range(len(paying)) if chance.random() < grows]
                for at in grown:
                    paying[at] += price / 2
                new = [price for _ in range(60) if chance.random() < joins / 60]
                paying += new
                found = {"customers": len(paying), "mrr": sum(paying), "expansion_mrr": len(grown) * price / 2}
                found |= {"lost_customers": len(lost), "churned_mrr": sum(lost)}
                found |= {"new_customers": len(new), "new_mrr": sum(new)}
                values |= {(measure, month.code, plan, channel): value for measure, value in found.items()}

    def facts_of(periods, measures, by):
        codes, totals = {period.code for period in periods}, defaultdict(float)
        for (measure, code, plan, channel), value in values.items():
            if code in codes and measure in measures:
                totals[measure, code, tuple((name, {"plan": plan, "channel": channel}[name]) for name in by)] += value
        return [Fact(key[0], key[1], value, "", labels=dict(key[2])) for key, value in totals.items()]

    return facts_of


def causes_in(period=DECEMBER, companies=COMPANIES, **change):
    return [find_causes(simulate(seed, **change), ("plan", "channel"), period)[0] for seed in range(companies)]


@pytest.mark.parametrize(
    "change",
    [{}, {"group": {}, "churn": 0.08}, {"group": {}, "signups": 7, "since": 11}, {"group": {}, "expansion": 0.12}],
    ids=["nothing moved", "all churn more", "all sign up more", "all expand more"],
)
def test_no_segment_is_named_when_all_behave_alike(change):
    assert not any(causes_in(**change))


@pytest.mark.parametrize(
    ("measure", "rose", "change", "period"),
    [
        ("lost_customers", True, {"group": PLUS_ADS, "churn": 0.45}, DECEMBER),
        ("lost_customers", True, {"group": PLUS_ADS, "churn": 0.3, "since": 11}, DECEMBER),
        ("lost_customers", True, {"group": {"channel": "Ads"}, "churn": 0.25}, DECEMBER),
        ("lost_customers", True, {"group": {"plan": "Basic"}, "churn": 0.15, "since": 10}, Q4),
        ("lost_customers", True, {"group": PLUS_ADS, "churn": 0.6}, Q4),
        ("new_customers", True, {"group": PLUS_ADS, "signups": 35}, DECEMBER),
        ("new_customers", False, {"group": {"plan": "Max"}, "signups": 0, "since": 10}, Q4),
        ("expansion_mrr", True, {"group": {"channel": "Events"}, "expansion": 0.6}, DECEMBER),
    ],
)
def test_a_planted_cause_is_found_no_finer_and_no_wider_than_it_is(measure, rose, change, period):
    named = [cause for causes in causes_in(period, **change) for cause in causes if cause.measure == measure]
    right = [cause for cause in named if (cause.labels, cause.rose) == (change["group"], rose)]
    assert len(right) >= 0.8 * COMPANIES
    assert len(named) - len(right) <= 1
    assert sum(cause.since == f"2026-{change.get('since', 12)}" for cause in right) >= 0.8 * len(right)


def test_too_short_a_history_names_nothing():
    assert causes_in(companies=3, group=PLUS_ADS, churn=0.6, months=MONTHS[-4:]) == [[], [], []]


def test_a_label_that_only_says_who_has_left_is_no_cause():
    plain = simulate(1, group={}, churn=0.1)

    def facts_of(periods, measures, by):
        whole = plain(periods, measures, ())
        lost = [fact for fact in whole if fact.measure == "lost_customers"]
        if not by:
            return whole
        former = [Fact(fact.measure, fact.period, fact.value, "", labels={"active": "No"}) for fact in lost]
        for fact in lost:
            to_leave = sum(later.value for later in lost if later.period > fact.period)
            former.append(Fact("customers", fact.period, to_leave, "", labels={"active": "No"}))
        return former

    assert find_causes(facts_of, ("active",), DECEMBER) == ([], [])


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ({"channel": "Paid search", "plan": "Basic"}, "Basic customers from paid search"),
        ({"lead_source": "Google Ads"}, "customers from Google Ads"),
        ({"billing_country": "Germany", "size": "Mid-market"}, "Mid-market customers in Germany"),
        ({"tier": "2"}, "customers with tier 2"),
        ({"plan": "*Pro* <b>"}, r"\*Pro\* \<b> customers"),
    ],
)
def test_a_segment_is_put_in_peoples_words(labels, words):
    assert customers_of(labels) == words
