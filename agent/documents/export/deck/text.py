"""Paragraphs in a slide's text frame, with the size and spacing that they were measured in."""

from typing import Any

from pptx.dml.color import RGBColor
from pptx.util import Pt

from agent.documents.charts import style
from agent.documents.export.deck import measuring
from agent.documents.export.deck.content import Paragraph, Spans, Text, text_of
from agent.documents.export.deck.markup import element, in_ink
from agent.documents.export.spans import Mark, is_right_to_left

HIGHEST_START = 32_767  # of a numbered list, in the file format


def write_text(frame: Any, text: Text, size: float, has_bullets: bool) -> None:
    starts: dict[int, int] = {}  # the first number of the list that is open at each depth
    last: dict[int, int | None] = {}
    for at, paragraph in enumerate(text.paragraphs):
        target = next_paragraph(frame, at)
        target.space_before = Pt(measuring.BETWEEN * size if at else 0)
        depth, number = paragraph.depth, paragraph.number if paragraph.is_item else None
        if number is not None and last.get(depth) != number - 1:
            starts[depth] = min(max(number, 1), HIGHEST_START)
        last = {level: one for level, one in last.items() if level < depth} | {depth: number}
        _lead(target, paragraph, size, starts.get(depth, 1), has_bullets)
        write_spans(target, paragraph.spans, size)


def next_paragraph(frame: Any, at: int) -> Any:
    target = frame.add_paragraph() if at else frame.paragraphs[0]
    target.line_spacing, target.space_before, target.space_after = 1.0, Pt(0), Pt(0)
    return target


def _lead(target: Any, paragraph: Paragraph, size: float, start: int, has_bullets: bool) -> None:
    """Its indent, and its bullet or number."""
    target.level = max(paragraph.depth - 1, 0)
    indent, looks = measuring.indent_of(paragraph, size), target._pPr
    looks.set("marL", str(Pt(indent)))
    looks.set("indent", str(-Pt(indent - target.level * measuring.INDENT * size) if paragraph.is_item else 0))
    if not paragraph.is_item:
        looks.append(element("<a:buNone/>"))
    elif paragraph.number is not None:
        looks.append(element('<a:buFont typeface="+mj-lt"/>'))
        looks.append(element(f'<a:buAutoNum type="arabicPeriod" startAt="{start}"/>'))
    elif not has_bullets:
        looks.extend([element('<a:buFont typeface="Arial"/>'), element('<a:buChar char="•"/>')])


def write_spans(target: Any, spans: Spans, size: float) -> list[Any]:
    """It gives the font of each piece that has no colour of its own."""
    if is_right_to_left(text_of(spans)):
        target._pPr.attrib.update({"rtl": "1", "algn": "r"})
    fonts = []
    for span in spans:
        if Mark.BREAK in span.marks:
            target.add_line_break()
            target._p[-1].get_or_add_rPr().set("sz", str(round(size * 100)))
            continue
        run = target.add_run()
        run.text, font = span.text, run.font
        font.size = Pt(size)
        font.bold = bool(span.marks & {Mark.STRONG, Mark.FLAG}) or None
        font.italic = Mark.EMPHASIS in span.marks or None
        if Mark.STRUCK in span.marks:
            font._rPr.set("strike", "sngStrike")
        if Mark.FLAG in span.marks:
            font.color.rgb = RGBColor.from_string(style.LOSS)
        else:
            fonts.append(font)
        if Mark.CODE in span.marks:
            font.name = "Consolas"
        if span.link:
            run.hyperlink.address = span.link
    target._p.get_or_add_endParaRPr().set("sz", str(round(size * 100)))
    return fonts


def write_in_ink(target: Any, spans: Spans, size: float, ink: Any, *, is_bold: bool = False) -> None:
    for font in write_spans(target, [span.marked(Mark.STRONG) for span in spans] if is_bold else spans, size):
        in_ink(font, ink)
