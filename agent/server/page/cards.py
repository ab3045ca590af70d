"""Draws a card: what is to be decided, then a form with a button for each choice."""

from collections import Counter
from typing import assert_never

from agent.html import Markup
from agent.orchestrator.cards import plan_text
from agent.run.alterations import ListedAlteration
from agent.run.card import Card, ChangeBody, DocumentsBody, PlanBody, TextBody
from agent.run.questions import Flag
from agent.server.page import changes
from agent.server.page.documents import Documents
from agent.server.page.drawing import draw, key
from agent.server.page.readings import ReadingFiles
from agent.writing.altered import alteration_lines
from agent.writing.for_reviewer import compared

MOST_FLAGGED = 40
MOST_STEPS = 200


def draw_card(card: Card, run_id: str, documents: Documents, readings: ReadingFiles, refusal: str | None) -> Markup:
    """`refusal` says why the question can only be rejected here."""
    if refusal:
        card = card.without(*(choice.name for choice in card.choices if choice.name != "reject"))
    return draw("card.html", card=card, body=_body(card, run_id, documents, readings), refusal=refusal)


def _body(card: Card, run_id: str, documents: Documents, readings: ReadingFiles) -> Markup:
    match body := card.body:
        case TextBody():
            diff = changes.diff(body.diff, "the file") if body.diff else None
            return draw("card_text.html", body=body, diff=diff)
        case PlanBody():
            files = readings.of(body.readings)
            return draw("card_plan.html", card=card, body=body, yaml=plan_text(body), files=files, most=MOST_STEPS)
        case DocumentsBody():
            boxes = _correction_boxes(body.flagged[:MOST_FLAGGED])
            parts = {"documents": documents.show("review"), "alterations": draw_alterations(body.alterations)}
            return draw("card_documents.html", card=card, body=body, boxes=boxes, compared=compared, **parts)
        case ChangeBody():
            return draw("card_change.html", card=card, body=body, change=changes.change(body, run_id))
        case _:
            assert_never(body)


def draw_alterations(alterations: list[ListedAlteration]) -> Markup:
    return draw("alterations.html", lines=alteration_lines(alterations))


def _correction_boxes(flagged: list[Flag]) -> dict[str, Flag]:
    """Each figure by the id of its box.

    Numbers shift as figures are settled, and a half-typed correction must stay with its own figure.
    """
    boxes = {}
    seen: Counter[str] = Counter()
    for figure in flagged:
        name = key(f"{figure.file} {figure.text} {figure.sentence}")
        seen[name] += 1
        boxes[f"c{name}-{seen[name]}"] = figure
    return boxes
