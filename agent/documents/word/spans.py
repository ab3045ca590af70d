"""Joins the pieces of a paragraph. Where only formatting or a picture kept two numbers apart, plain text must too."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby

from agent.documents.word.styles import Look

ENDS_IN_NUMBER = re.compile(r"\d[.,'’]?[^\S\t\n]*\Z")
STARTS_WITH_NUMBER = re.compile(r"[^\S\t\n]*[.,]?\d")
NEARBY = 8  # characters that are looked at on each side of a join


class Form(Enum):
    PLAIN = auto()
    SUPERSCRIPT = auto()
    SUBSCRIPT = auto()
    RAISED = auto()
    LOWERED = auto()
    STRUCK = auto()
    GAP = auto()  # something with no text, such as a picture

    @classmethod
    def of(cls, look: Look) -> "Form":
        if look.is_struck:
            return cls.STRUCK
        if look.script:
            return cls.SUBSCRIPT if look.script == "subscript" else cls.SUPERSCRIPT
        return {1: cls.RAISED, -1: cls.LOWERED}.get(look.shift, cls.PLAIN)


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    form: Form = Form.PLAIN


GAP = Span("", Form.GAP)


def joined(spans: list[Span]) -> str:
    filled = (span for span in spans if span.text or span is GAP)
    merged = [Span("".join(one.text for one in alike), form) for form, alike in groupby(filled, lambda one: one.form)]
    pieces, before = [], ""
    for index, span in enumerate(merged):
        after = merged[index + 1].text[:NEARBY] if index + 1 < len(merged) else ""
        pieces.append(_written(span, before, after))
        before = (before + pieces[-1])[-NEARBY:]
    return "".join(pieces).strip()


def _separator(before: str, after: str) -> str:
    """A space would not do between numbers, since "12 340" is one number in much of the world."""
    if ENDS_IN_NUMBER.search(before[-NEARBY:]) and STARTS_WITH_NUMBER.match(after):
        return "\t"
    return " " if before[-1:].strip() and (after[:1].isalnum() or after[:1] == "(") else ""


def _written(span: Span, before: str, after: str) -> str:
    if span.form is Form.GAP:
        return _separator(before, after)
    core = span.text.strip()
    if span.form is Form.PLAIN or not core:
        return span.text
    left, _, right = span.text.partition(core)
    return left + _marked(core, span.form, before + left, right + after) + right


def _marked(text: str, form: Form, before: str, after: str) -> str:
    if form is Form.STRUCK:
        return f"~~{text}~~"
    follows_number = bool(ENDS_IN_NUMBER.search(before))
    meets_number = bool(STARTS_WITH_NUMBER.match(after))
    would_join = (follows_number and text[0].isdigit()) or (meets_number and text[-1].isdigit())
    if form in (Form.RAISED, Form.LOWERED) and not would_join:  # converters shift whole lines
        return text
    if form in (Form.SUBSCRIPT, Form.LOWERED):
        return text if before[-1:].isalpha() and not would_join else f"_({text})"  # CO2 is known as it is
    # "4th" and "®" read well as they are. One letter after a number would read as a scale, as in "120b".
    if not any(map(str.isdigit, text)) and not (follows_number and len(text) == 1 and text.isalpha()):
        return text
    return f"^{text}" if text.isalnum() and not (meets_number or after[:1].isalnum()) else f"^({text})"
