"""Puts each fitted page on a slide."""

from copy import deepcopy
from dataclasses import replace
from io import BytesIO
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE
from pptx.util import Pt

from agent.documents.charts.chart import as_label
from agent.documents.export.deck import measuring
from agent.documents.export.deck.charts import add_chart
from agent.documents.export.deck.content import Picture, Table, Text, sections_of
from agent.documents.export.deck.fitting import CAPTION, Page, Placed, Title, caption_height, pages_of
from agent.documents.export.deck.look import Look, look_of
from agent.documents.export.deck.markup import element
from agent.documents.export.deck.measuring import Box
from agent.documents.export.deck.notes import Notes, write_notes
from agent.documents.export.deck.tables import add_table
from agent.documents.export.deck.text import next_paragraph, write_in_ink, write_spans, write_text
from agent.documents.export.source import CleanDocument, Copy
from agent.documents.export.spans import Span

LONGEST_PROPERTY = 255
_NUMBER = """<p:sp><p:nvSpPr><p:cNvPr id="{id}" name="Slide number"/><p:cNvSpPr><a:spLocks noGrp="1"/></p:cNvSpPr>
<p:nvPr/></p:nvSpPr><p:spPr/><p:txBody><a:bodyPr/><a:p>
<a:fld id="{{C1FF6DA9-008F-8B48-92A6-B652298478BF}}" type="slidenum"><a:t>{number}</a:t></a:fld>
</a:p></p:txBody></p:sp>"""


def write(document: CleanDocument) -> Copy:
    look, notes, warnings = look_of(document.templates.get("pptx")), Notes(document.figures), set()
    for number, page in enumerate(pages_of(sections_of(document.tokens, document.title), look), start=1):
        slide = _add_slide(look, page)
        if number > 1:
            _add_number(slide, number)
        if not (lines := notes.lines(page)):
            continue
        if (frame := slide.notes_slide.notes_text_frame) is None:
            warnings.add("The template's notes master has no place for notes, so the slides do not list their sources.")
        else:
            write_notes(frame, lines)
    properties = look.deck.core_properties
    properties.title, properties.last_modified_by = as_label(document.title)[:LONGEST_PROPERTY], ""
    content = BytesIO()
    look.deck.save(content)
    return Copy(content.getvalue(), warnings=list(warnings))


def _add_slide(look: Look, page: Page) -> Any:
    slide = look.deck.slides.add_slide(page.layout.source)
    holders = {holder.placeholder_format.idx: holder for holder in slide.placeholders}
    _write_title(holders.pop(page.layout.title.index).text_frame, page.title)
    for placed in page.placed:
        if isinstance(placed.item, Text):
            assert placed.area
            _write_text(holders.pop(placed.area.index), placed, placed.item, is_on_cover=len(look.deck.slides) == 1)
            continue
        shape = _add_shape(slide, placed, (placed.area or page.layout.areas[0]).ink, CAPTION * look.scale)
        if placed.area:
            _stand_in(shape.element, holders[placed.area.index])
    for holder in holders.values():
        holder.element.getparent().remove(holder.element)
    return slide


def _write_title(frame: Any, title: Title) -> None:
    frame.word_wrap, frame.auto_size = True, MSO_AUTO_SIZE.TEXT_TO_FIT_SHAPE
    if title.above:
        for font in write_spans(next_paragraph(frame, 0), title.above.spans, title.above_size):
            font.bold = False
    write_spans(next_paragraph(frame, 1 if title.above else 0), title.paragraph.spans, title.size)


def _write_text(holder: Any, placed: Placed, text: Text, is_on_cover: bool) -> None:
    assert placed.area
    frame = holder.text_frame
    frame.word_wrap, frame.auto_size = True, MSO_AUTO_SIZE.TEXT_TO_FIT_SHAPE
    if placed.box != placed.area.box:
        holder.left, holder.top, holder.width, holder.height = _lengths(placed.box)
    if not is_on_cover:
        frame.vertical_anchor = MSO_ANCHOR.TOP
    write_text(frame, text, placed.size, placed.area.has_bullets)


def _add_shape(slide: Any, placed: Placed, ink: Any, caption_size: float) -> Any:
    item, box = placed.item, placed.box
    if isinstance(item, Table):
        if item.of and item.of.image.chart:
            above, box = box.cut(caption_height(caption_size), 0)
            _add_caption(slide, as_label(item.of.image.chart.title), above, caption_size, ink)
        shape, picture = add_table(slide, item, box, placed.widths, placed.size, ink), item.of
    else:
        assert isinstance(item, Picture)
        chart, picture = item.image.chart, item
        shape = add_chart(slide, chart, box, placed.size, ink) if chart else _add_picture(slide, item, box)
    if picture:
        shape.element.xpath("./*/p:cNvPr")[0].set("descr", as_label(picture.description))
    return shape


def _add_caption(slide: Any, text: str, box: Box, size: float, ink: Any) -> None:
    frame = slide.shapes.add_textbox(*_lengths(box)).text_frame
    frame.word_wrap, frame.margin_top, frame.margin_bottom = True, 0, 0
    size = min(size, 1.8 * size * box.width / measuring.width_of([Span(text)], size, is_bold=True))
    write_in_ink(next_paragraph(frame, 0), [Span(text)], size, ink, is_bold=True)


def _add_picture(slide: Any, picture: Picture, box: Box) -> Any:
    """In the middle of its box, and no larger than a point for each pixel."""
    scale = min(box.width / picture.size[0], box.height / picture.size[1], 1)
    width, height = (length * scale for length in picture.size)
    fitted = replace(box, left=box.left + (box.width - width) / 2, width=width, height=height)
    return slide.shapes.add_picture(BytesIO(picture.image.content), *_lengths(fitted))


def _stand_in(shape: Any, holder: Any) -> None:
    """Makes it the placeholder's content, as inserting it there by hand does."""
    shape.xpath("./*/p:nvPr")[0].insert(0, deepcopy(holder.element.ph))


def _add_number(slide: Any, number: int) -> None:
    for holder in slide.slide_layout.placeholders:
        if holder.placeholder_format.type == PP_PLACEHOLDER.SLIDE_NUMBER:
            shape = element(_NUMBER.format(id=slide.shapes._next_shape_id, number=number))
            _stand_in(shape, holder)
            slide.shapes.element.insert_element_before(shape, "p:extLst")


def _lengths(box: Box) -> list[int]:
    return [Pt(length) for length in (box.left, box.top, box.width, box.height)]
