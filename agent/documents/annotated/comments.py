"""A copy of a Word file with a comment on each flag, and one at the top that sums the check up."""

import re
from collections.abc import Sequence
from copy import deepcopy
from io import BytesIO
from pathlib import Path
from typing import Any

import docx
from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from agent.documents.findings import NO_REASON, Findings, sentence, shown
from agent.documents.pieces import Alignment
from agent.documents.word.markup import Element, name_of, within
from agent.documents.word.package import paragraphs_and_rows
from agent.errors import InputError
from agent.run.documents import Figure, tally

AUTHOR, INITIALS = "Journeyman", "J"
MOST_FOUND = 40
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_NO_ROOM = ("rPr", "lastRenderedPageBreak", "softHyphen", "commentReference")  # in the line


def with_comments(path: Path, findings: Findings, notices: Sequence[str]) -> bytes:
    try:
        document = docx.Document(str(path))
        body = document.element.body
    except Exception as error:  # Strict Open XML and templates fail in the library in several ways
        raise InputError(
            f"{path.name} is in a form of Word file that cannot take comments. "
            "Save it as a plain Word document, or give --annotate a name that ends in .html."
        ) from error
    holders = paragraphs_and_rows(document.element)
    top = next((one for one in within(body, "p") if _runs(one)), None)
    top = document.add_paragraph(" ")._p if top is None else top
    _comment(document, _runs(top), _summary(findings, notices))
    for figure in findings.figures:
        if not figure.is_unsupported:
            continue
        piece, start = findings.document.piece_at(figure.start)
        holder = top if piece.element is None else holders[piece.element]
        span = Alignment(piece.text, _text(holder)).span(start, start + len(figure.text))
        lines = [f"{figure.verdict.capitalize()}: {shown(figure)}", *findings.note(figure)]
        if span and piece.element is not None and _squeezed(_text(holder)[slice(*span)]) in _squeezed(figure.text):
            _comment(document, _runs_over(holder, *span), lines)
        else:  # Word takes no comment in a header, a text box or a chart
            _comment(document, _runs(holder) or _runs(top), [*lines, f"{piece.place.capitalize()}: {sentence(figure)}"])
    saved = BytesIO()
    document.save(saved)
    return saved.getvalue()


def _summary(findings: Findings, notices: Sequence[str]) -> list[str]:
    lines = [f"Checked: {tally(findings.figures)}."]
    for verdict in ("found", "assumed"):
        if some := [figure for figure in findings.figures if figure.verdict == verdict]:
            lines.append(f"{verdict.capitalize()}: {_listed(findings, some)}. {NO_REASON[verdict]}")
    return [*lines, *notices]


def _listed(findings: Findings, figures: list[Figure]) -> str:
    named = [f"{shown(figure)} ({findings.place(figure)})" for figure in figures[:MOST_FOUND]]
    return "; ".join(named) + (f"; and {len(figures) - MOST_FOUND:,} more" if figures[MOST_FOUND:] else "")


def _comment(document: Any, runs: list[Element], lines: list[str]) -> None:
    comment = document.comments.add_comment(_NOT_IN_XML.sub("", "\n".join(lines)), AUTHOR, INITIALS)
    runs[0].insert_comment_range_start_above(comment.comment_id)
    runs[-1].insert_comment_range_end_and_reference_below(comment.comment_id)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _runs(holder: Element) -> list[Element]:
    """Those that take room, also within links and insertions, but not what a tracked change took out."""
    return [
        run
        for run in within(holder, "r", "del", "moveFrom")
        if run.tag == qn("w:r") and any(map(_text_of, run)) and not run.xpath("w:rPr/w:vanish[not(@w:val)]")
    ]


def _text_of(child: Element) -> str:
    """A space stands for a tab, a picture and the like."""
    if name_of(child) == "t":
        return str(child.text or "")
    return "" if name_of(child) in _NO_ROOM else " "


def _run_texts(holder: Element) -> list[tuple[Element, int, str]]:
    """Each run, with its position and its text. Paragraphs are one position apart."""
    found, position, last = [], 0, None
    for run in _runs(holder):
        paragraph = next(run.iterancestors(qn("w:p")), None)
        position += last is not None and paragraph is not last
        found.append((run, position, "".join(map(_text_of, run))))
        position, last = position + len(found[-1][2]), paragraph
    return found


def _text(holder: Element) -> str:
    text = ""
    for _, position, own in _run_texts(holder):
        text = text.ljust(position) + own
    return text


def _runs_over(holder: Element, start: int, end: int) -> list[Element]:
    """The runs that hold exactly that span, after splitting those that reach beyond it."""
    for cut in (start, end):
        for run, position, text in _run_texts(holder):
            if position < cut < position + len(text):
                _split(run, cut - position)
    return [run for run, position, _ in _run_texts(holder) if start <= position < end]


def _split(run: Element, offset: int) -> None:
    """What follows the offset moves to a new run with the same formatting."""
    rest = OxmlElement("w:r")
    run.addnext(rest)
    position = 0
    for child in list(run):
        text = _text_of(child)
        if name_of(child) == "rPr":
            rest.append(deepcopy(child))
        elif position >= offset:
            rest.append(child)
        elif position + len(text) > offset:
            child.set(qn("xml:space"), "preserve")
            tail = deepcopy(child)
            child.text, tail.text = text[: offset - position], text[offset - position :]
            rest.append(tail)
        position += len(text)
