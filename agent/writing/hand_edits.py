"""What a person changed in a document, and putting it back after a model has rewritten that document.

The unit is a sentence, a heading or a table row, so that mending one word does not freeze a whole paragraph.
"""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from agent.run.documents import HandEdits

ALIKE = 0.55  # the share of words at which a sentence counts as another's rewording
MARKER = r"[ \t]*(?:[-*+][ \t]+|\d+[.)][ \t]+|>[ \t]*)*"
_WHOLE_LINE = r"[ \t]*(?:#{1,6} |\||```|!\[)"
_BLOCK = re.compile(
    rf"^{_WHOLE_LINE}.*|^({MARKER})(\S.*(?:\n(?!{_WHOLE_LINE}|[ \t]*(?:[-*+] |\d+[.)] |>))[ \t]*\S.*)*)", re.MULTILINE
)
_SENTENCE = re.compile(r"\S.*?(?:[.!?][\"”’)*_]*(?=\s+[^\sa-z])|\Z)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class _Unit:
    text: str  # with single spaces, so that wrapping the lines anew is no edit
    start: int
    end: int
    block: tuple[int, int]
    marker: str | None  # what opens its paragraph or list item; None for a heading, a row or an image

    @property
    def is_heading(self) -> bool:
        return self.marker is None and self.text.startswith("#")


def _units(text: str) -> list[_Unit]:
    units: list[_Unit] = []
    for block in _BLOCK.finditer(text):
        start, end = block.span(0 if block[2] is None else 2)
        end = start + len(text[start:end].rstrip())
        spans = [(start, end)] if block[2] is None else [m.span() for m in _SENTENCE.finditer(text, start, end)]
        units += (_Unit(" ".join(text[a:b].split()), a, b, (block.start(), end), block[1]) for a, b in spans)
    return [unit for unit in units if re.search(r"\w", unit.text)]


def find(generated: str, now: str, earlier: HandEdits | None = None) -> HandEdits:
    """The difference between two versions, with the `earlier` edits that still stand."""
    earlier = earlier or HandEdits()
    before = dict.fromkeys(unit.text for unit in _units(generated))
    after = dict.fromkeys(unit.text for unit in _units(now))
    return HandEdits(
        written=[text for text in after if text not in before or text in earlier.written],
        deleted=[text for text in dict.fromkeys([*earlier.deleted, *before]) if text not in after],
    )


def restore(revised: str, edited: str, edits: HandEdits) -> str:
    """`revised` with each sentence that the person wrote in `edited`, and none that they deleted."""
    originals = _units(edited)
    theirs = {unit.text for unit in originals}
    for index, own in enumerate(originals):
        if own.text not in edits.written or own.text in {unit.text for unit in _units(revised)}:
            continue
        wording = edited[own.start : own.end]
        candidates = [unit for unit in _units(revised) if unit.text not in theirs]
        twin = max(candidates, key=lambda unit: _likeness(own, unit), default=None)
        if twin and _likeness(own, twin) >= ALIKE:
            revised = revised[: twin.start] + wording + revised[twin.end :]
        else:
            revised = _insert(revised, wording, own, originals[:index])
    while unwanted := next((unit for unit in _units(revised) if unit.text in edits.deleted), None):
        revised = _delete(revised, unwanted)
    return revised


def _likeness(own: _Unit, other: _Unit) -> float:
    if (own.marker is None) != (other.marker is None) or (own.marker is None and own.text[0] != other.text[0]):
        return 0
    if own.text.startswith("# ") and other.text.startswith("# "):  # a document has one title
        return 1
    if own.text.startswith("|") and own.text.split("|")[1] == other.text.split("|")[1]:
        return 1
    ours, theirs = (re.findall(r"\w+", unit.text.lower()) for unit in (own, other))
    return SequenceMatcher(None, ours, theirs).ratio()


def _insert(text: str, wording: str, own: _Unit, preceding: list[_Unit]) -> str:
    """After the nearest thing that came before it and is still there."""
    present = {unit.text: unit for unit in reversed(_units(text))}
    before = next((unit for unit in reversed(preceding) if unit.text in present), None)
    if before is None:
        title = re.match(r"\s*# .*\n+", text) if preceding else None
        at = title.end() if title else 0
        return f"{text[:at]}{own.marker or ''}{wording}\n\n{text[at:]}"
    anchor = present[before.text]
    if before.block == own.block:
        return f"{text[: anchor.end]} {wording}{text[anchor.end :]}"
    at = anchor.block[1]
    rows = own.text.startswith("|") and anchor.text.startswith("|")
    if rows:  # never between a table's header and its rule
        at += len(rule[0]) if (rule := re.match(r"\s*?\n[ \t|:-]+(?=\r?\n|\Z)", text[at:])) and "-" in rule[0] else 0
    elif own.is_heading:  # it must not take over the rest of another section
        following = re.search(r"\n+#{1,6} |\s*\Z", text[at:])
        at += following.start() if following else 0
    elif anchor.text.startswith("|") and (table := re.match(r"(?:\s*?\n[ \t]*\|.*)*", text[at:])):
        at += table.end()
    gap = "\n" if rows or ((own.marker or "").strip() and (anchor.marker or "").strip()) else "\n\n"
    rest = text[at:]
    if gap == "\n\n" and re.match(r"\n[^\n]", rest) and not (own.marker or "").strip():
        rest = f"\n{rest}"
    return f"{text[:at]}{gap}{own.marker or ''}{wording}{rest}"


def _delete(text: str, unit: _Unit) -> str:
    start, end = unit.block
    left = text[start : unit.start] + text[unit.end : end].lstrip()
    if not re.fullmatch(MARKER, left):
        return text[:start] + left.rstrip() + text[end:]
    before, after = text[:start], re.sub(r"\A[ \t]*\r?\n", "", text[end:])
    return before + (after.lstrip("\r\n") if not before or before.endswith("\n\n") else after)
