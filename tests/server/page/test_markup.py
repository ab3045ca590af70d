"""Text from people, files and models stays text, in every field that the page draws."""

import json
from dataclasses import fields, replace
from functools import partial
from types import SimpleNamespace

import pytest
from bs4 import BeautifulSoup

from agent.html import Markup
from agent.run.alterations import ListedAlteration, Unconfirmed
from agent.run.card import Card, ChangeBody, Choice, DocumentsBody, PlanBody, PlannedStep, TextBody
from agent.run.questions import CheckRow, Correction, FileDiff, Flag, Replacement, RevisedPassage, TableReading
from agent.run.view import CheckedFigure, Cost, RunData, RunView
from agent.server.page.cards import draw_card
from agent.server.page.drawing import draw, finished
from agent.server.page.prose import Prose
from agent.server.page.readings import ReadingFile
from agent.server.reference import reference_page

ODD = "\"' onclick=x><marquee>&amp;</textarea></pre></h2>{{ 6 * 7 }}"
DIFF = f"@@ -1 +1 @@ {ODD}\n-{ODD}\n+{ODD}\n"
NO_DOCUMENTS = SimpleNamespace(show=lambda place: Markup())
READINGS = SimpleNamespace(of=lambda readings: {ODD: ReadingFile(ODD, is_confirmed=False)})


def odd(kind, /, **given):
    """An instance with markup in every field of text that is not given."""
    for field in fields(kind):
        if field.type in (str, str | None):
            given.setdefault(field.name, ODD)
        elif field.type == list[str]:
            given.setdefault(field.name, [ODD, ODD])
    return kind(**given)


def times_shown(html):
    """Fails if any of it became an element or an attribute, or was escaped twice."""
    page = BeautifulSoup(finished(html), "lxml")
    assert not page.select("marquee, [onclick]")
    texts = [page.text]
    for element in page.select("*"):
        texts += [value if isinstance(value, str) else " ".join(value) for value in element.attrs.values()]
    shown = "\n".join(texts)
    assert shown.count("marquee") == shown.count(ODD)
    return shown.count(ODD)


CHANGE = odd(ChangeBody, changes=[odd(FileDiff, path="<marquee>.py", diff=DIFF)], checks=[odd(CheckRow)])
BODIES = [
    odd(TextBody, diff=DIFF),
    odd(TextBody, is_exact=True),
    odd(
        PlanBody,
        steps=[odd(PlannedStep, exact={ODD: ODD}), odd(PlannedStep, exact=None)],
        workflow={},
        readings=[odd(TableReading)],
    ),
    odd(
        DocumentsBody,
        flagged=[odd(Flag, number=number) for number in (1, 2)],
        corrections=[Correction(numbers=[1], places=[odd(Replacement, line=1, start=0)] * 2, is_own=False)],
        alterations=[odd(ListedAlteration)],
        unconfirmed=[odd(Unconfirmed)],
        revised=[odd(RevisedPassage)],
        undoable=[odd(RevisedPassage, new="")],
    ),
    odd(ChangeBody, changes=[odd(FileDiff, path="a.py", diff=DIFF)], checks=[odd(CheckRow)]),
]


@pytest.mark.parametrize("body", BODIES, ids=lambda body: body.type)
@pytest.mark.parametrize("refusal", [None, ODD])
def test_a_card(body, refusal):
    in_body = [
        odd(Choice, name=name, in_body=True) for name in ("edit", "accept", "confirm", "remove", "correct", "undo")
    ]
    decisions = [odd(Choice, name=name, text="required") for name in ("approve", "reject", ODD)]
    card = odd(Card, kind="review", body=body, choices=in_body + decisions)
    html = draw_card(card, "run", NO_DOCUMENTS, READINGS, refusal)
    assert times_shown(html) >= 8
    offered = {button["value"] for button in BeautifulSoup(html, "lxml").select("button[value]")}
    assert offered == {"reject"} if refusal else {"approve", "reject", ODD} <= offered


def test_a_changed_files_name():
    card = odd(Card, kind="review", body=CHANGE)
    page = BeautifulSoup(draw_card(card, "run", NO_DOCUMENTS, READINGS, None), "lxml")
    assert not page.select("marquee") and page.select_one("summary b").text == "<marquee>.py"
    assert page.select_one("[data-download]")["data-name"] == "before-<marquee>.py"


RUN = odd(
    RunView,
    run_id="run",
    created=0.0,
    steps={},
    cards=[],
    may_resume=True,
    answer_format="lines",
    files=["<marquee> #1?.md"],
    figures=[odd(CheckedFigure, file=None, status="unsupported", verdict="unsupported", start=0, end=1, line=1)],
    alterations=[],
    review="applied",
    change=None,
    seconds=1.0,
    cost=Cost(0, 0, 0, None),
)


def test_a_runs_heading_and_progress():
    trace = SimpleNamespace(models=[ODD], errors=Markup)
    assert times_shown(draw("heading.html", run=replace(RUN, task=f"{ODD}."), title=ODD)) == 5
    progress = partial(draw, "progress.html", trace=trace, is_rejected=False, request={"task": ODD})
    assert times_shown(progress(run=replace(RUN, doing=[ODD]))) == 7
    ended = BeautifulSoup(progress(run=replace(RUN, status="cancelled", may_resume=False, review="none")), "lxml")
    assert json.loads(ended.select_one("#again")["data-request"]) == {"task": ODD}


@pytest.mark.parametrize("answer_format", ["markdown", "lines", "exact"])
def test_an_answer(answer_format):
    run, prose = replace(RUN, answer_format=answer_format), Prose(Markup(), has_sources=False)
    assert times_shown(draw("answer.html", run=run, text=ODD, prose=prose)) == (2 if answer_format == "markdown" else 1)


def test_a_doubt_stands_under_the_value():
    run = replace(RUN, answer_format="exact", data=RunData(1, ODD))
    assert times_shown(draw("answer.html", run=run, text="1", prose=None)) == 1


def test_a_files_name_is_text_and_is_quoted_in_its_address():
    page = BeautifulSoup(draw("files.html", run=RUN, most=5, edited=[], has_workbook=False), "lxml")
    assert page.button.text == "↓ <marquee> #1?.md"
    assert page.button["data-download"] == "/runs/run/files/%3Cmarquee%3E%20%231%3F.md"


def test_the_reference():
    about = {"description": f"{ODD} `{ODD}`"}
    route = about | {
        "parameters": [about | {"in": "query", "name": ODD, "schema": {"items": {"type": ODD}}}],
        "responses": {"200": {"content": {"": {"schema": {}}}}, "404": about},
    }
    schemas = {ODD: about | {"properties": {ODD: about}}}
    page = reference_page({"info": about, "paths": {ODD: {"get": route}}, "components": {"schemas": schemas}})
    assert times_shown(page) == 18
