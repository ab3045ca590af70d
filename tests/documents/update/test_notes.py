from datetime import date

import pytest

from agent.documents.periods import Period
from agent.documents.update.notes import news_in
from agent.run.deliverable import Part

MARCH, Q1 = Period(date(2027, 3, 1), 1), Period(date(2027, 1, 1), 3)
LOG = "# Log\n## February\n- old\n## March\n- new\n### Asks for April\n- help us\n## Goals for April\n- later"
WRAPPED = "We moved the whole team into the new office by the river, which took\ntwo weeks.\nchurn is up"


@pytest.mark.parametrize(
    ("name", "text", "period", "expected"),
    [
        ("notes.md", "# Notes on March 2027\n- iOS app is out\n- 94% pass", MARCH, ["iOS app is out.", "94% pass."]),
        ("notes.md", "- shipped it!\n- see https://example.com/a", MARCH, ["Shipped it!", "See https://example.com/a"]),
        ("u.md", "# Acme: February 2027 update\nWe grew.\n## Goals for March\n- hire", MARCH, []),
        ("u.md", "# March 2026 update\nWe grew.", MARCH, []),
        ("February update.md", "We grew.\n## Goals for March\n- hire", MARCH, []),
        ("update_2027-02.txt", "We grew.", MARCH, []),
        ("u.txt", "Q4 update\nWe grew.", MARCH, []),
        ("February copy.md", "# March 2027\n- hired", MARCH, ["Hired."]),
        ("u.txt", "March update\n\nWe grew.\n\nGoals for March\n\n- hire", MARCH, ["We grew."]),
        ("n.md", "- new plans\n\nWe met our goals for March", MARCH, ["New plans.", "We met our goals for March."]),
        ("log.md", LOG, MARCH, ["New.", "Help us."]),
        ("log.md", LOG, Q1, ["Old.", "New.", "Help us."]),
        ("n.md", "# What we may do\n- slow since February", MARCH, ["Slow since February."]),
        ("n.txt", "lost a deal in February\nhired", MARCH, ["Lost a deal in February.", "Hired."]),
        ("n.txt", WRAPPED, MARCH, [" ".join(WRAPPED.split("\n")[:2]), "Churn is up."]),
        ("terms.md", "".join(f"- clause {number}\n" for number in range(41)), MARCH, []),
    ],
)
def test_only_the_periods_own_lines_are_news(name, text, period, expected):
    news = news_in({name: text}, period)
    assert [note.text for note in news.notes] == expected
    assert (name in news.left_out) == (not expected)


def test_a_line_keeps_the_kind_that_its_writer_gave_it():
    text = "- risk: none\n- **Asks:** intros; a lawyer\n\n## Wins\n- a deal\n\n"
    text += "Lowlights:\n- an outage\n## Team\n- ten of us"
    assert [(note.text, note.kind) for note in news_in({"notes.md": text}, MARCH).notes] == [
        ("Risk: none.", None),
        ("Intros.", Part.ASKS),
        ("A lawyer.", Part.ASKS),
        ("A deal.", Part.HIGHLIGHTS),
        ("An outage.", Part.LOWLIGHTS),
        ("Ten of us.", None),
    ]


@pytest.mark.parametrize(
    ("line", "is_an_ask"),
    [
        ("looking for intros to hospital buyers", True),
        ("We'd love referrals to payroll providers", True),
        ("we need a part-time CFO, know anyone?", True),
        ("Please share our job post", True),
        ("we need to fix onboarding", False),
        ("pleased with the launch", False),
        ("like last month, sales were slow", False),
        ("why is churn up?", False),
    ],
)
def test_a_line_that_is_worded_as_a_request_is_an_ask(line, is_an_ask):
    (note,) = news_in({"notes.md": f"- {line}"}, MARCH).notes
    assert (note.kind is Part.ASKS) == is_an_ask
