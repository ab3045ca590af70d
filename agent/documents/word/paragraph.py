"""What one paragraph holds: its runs, fields, marks of notes, and the shapes that are anchored in it."""

from dataclasses import dataclass

from agent.documents.word.equations import linear
from agent.documents.word.markup import Element, attribute, children, find, integer, is_on, name_of, value
from agent.documents.word.notes import Notes
from agent.documents.word.spans import GAP, Form, Span
from agent.documents.word.styles import Look, Styles
from agent.documents.word.symbols import as_drawn, symbol, tick

CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
PROPERTIES = ("pPr", "rPr", "sdtPr", "sdtEndPr", "rubyPr")
SHAPES = ("drawing", "pict", "object")
PAGE_FIELDS = ("PAGE", "NUMPAGES", "SECTIONPAGES")
ANY_PAGE = Span("#")


@dataclass
class Field:
    """Between its beginning and its end, a field has an instruction and then the result that is shown."""

    form: Element | None  # the state of a tick box or a drop-down list
    instruction: str = ""
    is_shown: bool = False


class Paragraph:
    def __init__(self, element: Element, styles: Styles, notes: dict[str, Notes], *, on_every_page: bool) -> None:
        self.spans: list[Span] = []
        self.shapes: list[Element] = []
        self._styles, self._notes, self._on_every_page = styles, notes, on_every_page
        self._style = value(element, "pPr", "pStyle")
        self._fields: list[Field] = []
        self._read_all(element, Look())

    def _read_all(self, parent: Element, look: Look) -> None:
        for element in parent:
            name = name_of(element)
            if name == "r":
                self._read_all(element, self._styles.look_of(element, self._style))
            elif name == "fldChar":
                self._field_mark(element, look)
            elif name == "instrText" and self._fields:
                self._fields[-1].instruction += element.text or ""
            elif name not in PROPERTIES and not look.is_hidden and all(one.is_shown for one in self._fields):
                self._read(element, name, look)

    def _read(self, element: Element, name: str, look: Look) -> None:
        if name == "t":
            self.spans.append(Span(as_drawn(element.text or "", look.font), Form.of(look)))
        elif name in CHARACTERS:
            self.spans.append(Span(CHARACTERS[name]))
        elif name == "sym":
            self.spans.append(Span(symbol(attribute(element, "char"), attribute(element, "font")), Form.of(look)))
        elif name in ("footnoteReference", "endnoteReference"):
            mark = self._notes[name.removesuffix("Reference")].mark(element)
            self.spans.append(Span(mark) if mark else GAP)
        elif name in SHAPES:
            self.shapes.append(element)
            if not _floats(element):
                self.spans.append(GAP)
        elif name in ("oMath", "oMathPara"):
            self.spans += [GAP, Span(linear(element)), GAP]
        elif name == "ruby":
            self._read_ruby(element, look)
        elif name == "fldSimple" and self._counts_pages(attribute(element, "instr") or ""):
            self.spans.append(ANY_PAGE)
        elif name == "p":  # misplaced, as some programs write it
            self.spans.append(Span("\n"))
            self._read_all(element, look)
            self.spans.append(Span("\n"))
        else:
            self._read_all(element, look)

    def _read_ruby(self, ruby: Element, look: Look) -> None:
        """Small text above a word, which says how to read it."""
        for base in children(ruby, "rubyBase"):
            self._read_all(base, look)
        for above in children(ruby, "rt"):
            self.spans.append(Span("("))
            self._read_all(above, look)
            self.spans.append(Span(")"))

    def _field_mark(self, mark: Element, look: Look) -> None:
        kind = attribute(mark, "fldCharType")
        if kind == "begin":
            self._fields.append(Field(find(mark, "ffData")))
        elif kind == "separate" and self._fields:
            field = self._fields[-1]
            field.is_shown = self._stands_for(field) is None
        elif kind == "end" and self._fields:
            span = self._stands_for(self._fields.pop())
            if span and not look.is_hidden and all(one.is_shown for one in self._fields):
                self.spans += [GAP, span, GAP]

    def _stands_for(self, field: Field) -> Span | None:
        """What a field shows, where its stored result does not say."""
        if (box := find(field.form, "checkBox")) is not None:
            state = find(box, "checked")
            return Span(tick(is_on(find(box, "default") if state is None else state)))
        if (choices := find(field.form, "ddList")) is not None:
            entries = dict(enumerate(map(attribute, children(choices, "listEntry"))))
            return Span(entries.get(integer(value(choices, "result") or value(choices, "default"), 0)) or "")
        return ANY_PAGE if self._counts_pages(field.instruction) else None

    def _counts_pages(self, instruction: str) -> bool:
        """In a header, the stored result is the number of whichever page was drawn last."""
        return self._on_every_page and instruction.strip().upper().partition(" ")[0] in PAGE_FIELDS


def _floats(shape: Element) -> bool:
    """Such a shape takes no room in the line, so its anchor may sit in the middle of a word or a number."""
    return any(name_of(one) == "anchor" or "position:absolute" in one.get("style", "") for one in shape)
