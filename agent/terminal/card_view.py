"""Draws a card: its title, its body, and the keys that answer it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from agent.documents.options import ReadingOptions
from agent.engine.secrets import Redactor
from agent.run.card import Card, ChangeBody, DocumentsBody, PlanBody, TextBody
from agent.run.questions import TableReading
from agent.run.stored import from_json, to_json
from agent.terminal import choices
from agent.terminal.change_view import DIFF_STYLES, show_change
from agent.terminal.document_view import Pages, change_pages, document_pages, show_messages
from agent.terminal.plan_tree import show_tree
from agent.terminal.screen import ACCENT, Screen, literal, styled
from agent.words import counted

FREE_TEXT_HINTS = {"revise": "or say what to change", "approve": "or type your answer"}
NUMBERED = re.compile(r"\s+\d+\. ")
MOST_HIGHLIGHTED = 40


def redacted(card: Card) -> Card:
    """The journal hides only the keys that were set when it was written."""
    redact = Redactor()
    body = from_json(type(card.body), redact.data(to_json(card.body)))
    return replace(card, text=redact(card.text), body=body)


def show_card(screen: Screen, card: Card) -> None:
    card = redacted(card)
    match body := card.body:
        case PlanBody():
            _show_plan(screen, card.title, body)
        case ChangeBody():
            show_change(screen, card.title, body, whole=False)
        case DocumentsBody():
            show_review(screen, card, ReadingOptions(), with_work=False)
        case TextBody():
            _show_title(screen, card)
            _show_text(screen, card.text, is_exact=body.is_exact, is_diff=bool(body.diff))
            if body.always_allows is not None:
                screen.hang("  ", (f"Always would allow: {body.always_allows}", "dim"))
    if card.deadline:
        screen.hang("  ", (card.deadline, "yellow"))


def show_review(screen: Screen, card: Card, reading: ReadingOptions, *, with_work: bool) -> Pages:
    """A review of documents. Returns what there was no room for."""
    card = redacted(card)
    body = card.body
    assert isinstance(body, DocumentsBody)
    pages = Pages(screen, [])
    _show_title(screen, card)
    if with_work:
        show_messages(screen, body)
        pages = change_pages(screen, body) if body.revised else document_pages(screen, body, reading)
        said = sum(len(message.text) // screen.console.width + 2 for message in body.messages)
        pages.show_next(beside=card.text.count("\n") + said + len(body.assumptions))
        screen.say(("⋯" if pages.left else "", "dim"))
    _show_text(screen, card.text, flagged=[figure.text for figure in body.flagged[:MOST_HIGHLIGHTED]])
    return pages


def _show_title(screen: Screen, card: Card) -> None:
    asked_by = f"  {card.asked_by}" if card.asked_by else ""
    screen.heading(("? ", "yellow"), card.title, (asked_by, "dim"))


def _show_text(
    screen: Screen, text: str, *, is_exact: bool = False, is_diff: bool = False, flagged: Sequence[str] = ()
) -> None:
    highlighted = [literal(figure) for figure in flagged]
    for line in text.split("\n"):
        style = DIFF_STYLES.get(line[:1], "") if is_diff else ""
        shown = styled((line, style))
        if highlighted and NUMBERED.match(line):
            shown.highlight_words(highlighted, "yellow")
        if is_exact or " /" in line:  # a command or a path stays whole, to be copied
            screen.say("  ", shown)
        else:
            indent = min(len(line) - len(line.lstrip()), 8)
            number = NUMBERED.match(line)
            opening = number.end() if number else indent
            screen.hang(styled("  ", shown[:opening]), shown[opening:])


def _show_plan(screen: Screen, title: str, plan: PlanBody) -> None:
    screen.heading((f"{title}  ", f"bold {ACCENT}"), plan.goal)
    show_tree(screen, plan.steps)
    _show_readings(screen, plan.readings)
    for note in plan.notes:
        screen.hang(("! ", "yellow"), note)
    if plan.problem is not None:
        screen.say()
        screen.hang(("✗ ", "red"), ("Your edit was not used. ", "bold red"), plan.problem)
        screen.hang("  ", ("It is kept: e opens it again. The plan above is unchanged.", "dim"))


def _show_readings(screen: Screen, readings: Sequence[TableReading]) -> None:
    if readings:
        screen.heading("How the files are read")
    for reading in readings:
        screen.hang("  ", reading.headline)
        for line in reading.lines:
            screen.hang("    ", (line, "dim"))
    if folder := next((PurePath(reading.file).parent for reading in readings if reading.file), None):
        screen.say(("  A yes confirms this. To change it, first edit the files in ", "dim"), str(folder))


def show_offers(screen: Screen, card: Card, lines_left: int = 0) -> None:
    parts = [styled((offer.key, f"bold {ACCENT}"), f" {offer.label}".rstrip()) for offer in choices.offers(card)]
    if lines_left:
        parts.insert(0, styled((choices.ENTER, f"bold {ACCENT}"), f" read on ({counted(lines_left, 'line')})"))
    if card.kind == "limit":
        parts.append(styled(("or type a new limit", "dim")))
    elif free := choices.free_choice(card):
        parts.append(styled((FREE_TEXT_HINTS[free], "dim")))
    screen.say()
    screen.flow(parts)
