"""Footnotes or endnotes: a mark where one is referred to, and its text at the end."""

from agent.documents.word.markup import OFF, Element, attribute, children, find, integer, value
from agent.documents.word.numerals import numeral
from agent.documents.word.package import Part

USUAL_FORM = {"footnote": "decimal", "endnote": "lowerRoman"}


class Notes:
    """They are counted through the whole document, even where Word starts again on each page."""

    def __init__(self, kind: str, main: Part, section: Element | None) -> None:
        self.part = main.of_kind(f"{kind}s")
        self.cited: list[tuple[str, Element]] = []  # what goes before each note's text, and the note
        self._notes = {attribute(note, "id"): note for note in children(self.part and self.part.root, kind)}
        self._marks: dict[str | None, str] = {}
        rules = find(section, f"{kind}Pr")
        self._form = value(rules, "numFmt") or USUAL_FORM[kind]
        self._count = integer(value(rules, "numStart"), 1) - 1
        self._prefix = "" if self._form == USUAL_FORM[kind] else f"{kind} "  # so that the two kinds never share a mark

    def mark(self, reference: Element) -> str:
        """Nothing for a note with a mark of the author's own, which is in the text and in the note already."""
        note_id = attribute(reference, "id")
        if note_id in self._marks:
            return self._marks[note_id]
        mark = ""
        if attribute(reference, "customMarkFollows") in (None, *OFF):
            self._count += 1
            mark = f"[^{self._prefix}{numeral(self._count, self._form)}]"
        self._marks[note_id] = mark
        if note_id in self._notes:
            self.cited.append((f"{mark}:" if mark else "[Note]", self._notes[note_id]))
        return mark
