"""The corrections that a review offers: a fact's right value, in every place that uses that fact."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agent.documents.figures.showing import restyled
from agent.documents.figures.text.numbers import Quantity, scan
from agent.run.documents import Figure, FiguresByFile
from agent.run.questions import Correction, Replacement

_BARE_NUMBER = re.compile(r"([-−+]?)(\d(?:[\d,.]*\d)?)")
_AROUND_DIGITS = re.compile(r"(\D*)\d(?:[\d,.'’ \xa0\u202f]*\d)?(\D*)")

Placed = tuple[str, Figure]  # with its document's name


@dataclass(frozen=True)
class OwnCorrection:
    """What a person wrote in place of a figure."""

    figure: Figure
    new: str


def flagged_in(found: FiguresByFile) -> list[Placed]:
    """People count them from 1."""
    return [(name, figure) for name in found for figure in found[name] if figure.is_unsupported]


def with_its_unit(typed: str, figure: Figure) -> str:
    """A bare "58.9" for "61.3%" is "58.9%". For "$155.2K", "159.7" keeps the K and "159726" does not."""
    bare, around, old = _BARE_NUMBER.fullmatch(typed), _AROUND_DIGITS.fullmatch(figure.text), _number_in(figure.text)
    if not (bare and around and old and (new := _number_in(typed))):
        return typed
    before, after = re.sub(r"[-−–+]", "", around[1]), around[2]
    was, value = abs(old.readings[0].value), abs(new.readings[0].value)
    if old.scale > 1 and value * value * old.scale > was * was:  # it is nearer to the old value as it stands
        after = re.sub(r"^\s*[^\W\d]+", "", after)
    return f"{bare[1]}{before}{bare[2]}{after}"


def corrections_for(
    found: FiguresByFile, own: Sequence[OwnCorrection] = (), fixed: Collection[str] = ()
) -> list[Correction]:
    """Each goes by the numbers of the flags that it settles. One that settles none gets a number after theirs.

    `fixed` are the documents that cannot be rewritten.
    """
    everywhere = [(name, figure) for name in found for figure in found[name]]
    groups: list[tuple[bool, dict[Placed, str]]] = []  # whether the value is the person's own, and each new text
    taken = {place for place in everywhere if place[0] in fixed}

    def offer(is_own: bool, texts: dict[Placed, str | None]) -> None:
        changed = {place: new for place, new in texts.items() if new and new != place[1].text and place not in taken}
        taken.update(texts)
        if changed:
            groups.append((is_own, changed))

    for made in reversed(own):
        offer(True, {place: _as_corrected(place[1], made) for place in everywhere if _follows(place[1], made)})
    for place in flagged_in(found):
        if place[1].correction and place not in taken:
            alike = [other for other in everywhere if other == place or _has_same_fact(other[1], place[1])]
            right = [figure.text if figure.verdict == "verified" else figure.expected for _, figure in alike]
            wrong = [other for other in alike if other[1].is_unsupported]
            offer(False, {other: _right_text(other[1], right) for other in wrong})
    return _numbered(groups, flagged_in(found))


def _numbered(groups: list[tuple[bool, dict[Placed, str]]], flagged: list[Placed]) -> list[Correction]:
    number_of = {place: number for number, place in enumerate(flagged, start=1)}
    corrections, last = [], len(flagged)
    for is_own, texts in groups:
        numbers = [number_of[place] for place in texts if place in number_of]
        if not numbers:
            last += 1
            numbers = [last]
        places = [
            Replacement(file=name, line=old.line, start=old.start, old=old.text, new=new, sentence=old.sentence)
            for (name, old), new in texts.items()
        ]
        corrections.append(Correction(numbers=numbers, places=places, is_own=is_own))
    return sorted(corrections, key=lambda correction: correction.numbers)


def _has_same_fact(one: Figure, other: Figure) -> bool:
    if one.kind != other.kind or (one.kind != "number" and one.text != other.text):
        return False
    if one.formula or other.formula:
        return one.formula.replace(" ", "") == other.formula.replace(" ", "")
    return bool(one.facts) and one.facts == other.facts


def _follows(figure: Figure, made: OwnCorrection) -> bool:
    """Whether it is what the person corrected elsewhere. With no fact to go by, that is a flag with the same text."""
    old, new = _number_in(made.figure.text), _number_in(made.new)
    if old is None or new is None or old.readings[0].value == new.readings[0].value:  # they reworded it
        return False
    if made.figure.facts or figure.facts:
        return _has_same_fact(figure, made.figure)
    return figure.is_unsupported and figure.text == made.figure.text


def _as_corrected(figure: Figure, made: OwnCorrection) -> str | None:
    if figure.text in (made.figure.text, made.new):
        return made.new
    new = _number_in(made.new)
    return _restyled(figure, new) if new else None


def _right_text(figure: Figure, right: list[str | None]) -> str | None:
    """With no `expected` of its own it follows the others, unless it has more digits than any of them."""
    if figure.expected:
        return figure.correction
    numbers = [number for text in right if text and (number := _number_in(text))]
    own = _number_in(figure.text)
    if own is None or not numbers:
        return None
    finest = min(numbers, key=lambda number: number.readings[0].step)
    return _restyled(figure, finest) if finest.readings[0].step <= own.readings[0].step else None


def _restyled(figure: Figure, value: Quantity) -> str | None:
    own = _number_in(figure.text)
    if own is None or own.unit != value.unit or (own.signed and not value.signed):  # its sign was in other words
        return None
    return restyled(figure.text, value.readings[0].value)


def _number_in(text: str) -> Quantity | None:
    """If that is all that the text is."""
    found = scan(text, years=True)
    return found[0] if len(found) == 1 and (found[0].start, found[0].end) == (0, len(text)) else None
