import io
import random
import re
import zipfile
from itertools import combinations

import openpyxl
import pptx
import pytest
from PIL import Image
from pptx.dml.color import RGBColor
from pptx.util import Inches

from agent.documents import figures
from agent.documents.charts.carrying import with_chart
from agent.documents.charts.chart import Chart, Kind
from agent.documents.export.deck import fitting, measuring
from agent.documents.export.files import export
from agent.documents.export.spans import Span
from agent.documents.options import ReadingOptions
from agent.documents.text import read_visible
from agent.errors import InputError

HOSTILE = '=HYPERLINK("file:///etc/passwd") </a:t><b x="1"/> &amp #read("x")'
MONTHS = ["2026-08", "2026-09", "2026-10"]
BRIDGE = Chart(
    Kind.WATERFALL, "Bridge", ["Open", "New", "Lost", "Close"], {"MRR": [100, 30, -20, 110]}, "USD", "", [0, 3]
)


def picture(size=(300, 200)):
    content = io.BytesIO()
    Image.new("RGB", size, "navy").save(content, "png")
    return content.getvalue()


def saved(deck):
    content = io.BytesIO()
    deck.save(content)
    return content.getvalue()


@pytest.fixture
def make(tmp_path):
    def make(text, chart=None, found=(), template=None):
        (tmp_path / "note.md").write_text(text)
        (tmp_path / "a.png").write_bytes(with_chart(picture(), chart) if chart else picture())
        templates = {"pptx": template} if template else {}
        (path,) = export(
            tmp_path / "note.md", found, tmp_path / "x", ["pptx"], with_evidence=False, templates=templates
        )
        make.path = path
        return pptx.Presentation(path)

    return make


def frames(slide):
    for shape in slide.shapes:
        if shape.has_text_frame and shape.name != "Slide number":
            yield shape.text_frame
        elif getattr(shape, "has_table", False):
            yield from (cell.text_frame for row in shape.table.rows for cell in row.cells)


def said(slide):
    return [frame.text for frame in frames(slide)]


def the(slide, kind):
    (shape,) = [shape for shape in slide.shapes if getattr(shape, f"has_{kind}", False)]
    return shape


def test_sections_become_slides_whose_content_is_in_placeholders(make):
    deck = make(
        "# Pack\n\n> Made-up data.\n\n## Sales\n\n### Sales rose\n\n![Bridge](a.png)\n\n|Step|MRR|\n|-|-|\n|New|30|\n\n"
        "## Asks\n\n3. Hire\n   - soon\n4. Meet\n\n## Empty\n",
        BRIDGE,
    )
    cover, sales, asks, empty = deck.slides
    assert [slide.slide_layout.name for slide in deck.slides] == [
        "Title Slide",
        "Two Content",
        *["Title and Content"] * 2,
    ]
    assert (said(cover), said(empty)) == (["Pack", "Made-up data."], ["Empty"])
    assert said(sales) == ["Sales\nSales rose", "Step", "MRR", "New", "30"]
    assert all(shape.is_placeholder for slide in deck.slides for shape in slide.shapes)
    assert [one.level for one in asks.placeholders[1].text_frame.paragraphs] == [0, 1, 0]
    assert asks.element.xpath("//a:buAutoNum/@startAt") == ["3", "3"]
    assert the(sales, "chart").element.xpath(".//p:cNvPr/@descr")[0].startswith("Waterfall chart: Bridge")


def test_a_waterfall_floats_and_is_read_back_without_its_unseen_bars(make):
    chart = the(make("## A\n\n![b](a.png)", BRIDGE).slides[1], "chart").chart
    assert [series.values for series in chart.plots[0].series][:2] == [(None, 100, 110, None), (100, 30, 20, 110)]
    read = read_visible(make.path, ReadingOptions()).text
    assert "Base" not in read and "$30" in read


@pytest.mark.parametrize(
    ("kind", "plots"),
    [
        (Kind.BAR, ["clustered"]),
        (Kind.STACKED, ["stacked"]),
        (Kind.LINE, ["standard"]),
        (Kind.AGAINST_PLAN, ["clustered", "standard"]),
    ],
)
def test_a_chart_is_native_and_its_workbook_has_its_values(make, kind, plots):
    series = {"Sales": [1.5, None, 3], "Plan": [2, 2, -1]}
    chart = the(make("## A\n\n![b](a.png)", Chart(kind, "Sales", MONTHS, series)).slides[1], "chart").chart
    assert chart.element.xpath("//c:grouping/@val") == plots
    assert {one.name: list(one.values) for one in chart.series} == series
    sheet = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active
    assert list(sheet.values)[1:] == [("Aug 2026", 1.5, 2), ("Sep 2026", None, 2), ("Oct 2026", 3, -1)]


def test_a_heat_map_is_a_tinted_table(make):
    chart = Chart(Kind.HEATMAP, "Kept", MONTHS[:2], {"Month 1": [90, 80], "Month 2": [70, None]}, "%", "Cohort")
    slide = make("## A\n\n![b](a.png)", chart).slides[1]
    assert said(slide)[1:] == ["Kept", "Cohort", "Month 1", "Month 2", "Aug 2026", "90%", "70%", "Sep 2026", "80%", " "]
    deepest, lightest, between = map(int, slide.element.xpath("//a:tcPr/a:solidFill//a:alpha/@val"))
    assert deepest > between > lightest


def test_hostile_text_stays_text(make):
    label, escaped = HOSTILE[:54], HOSTILE.replace("<", "\\<")
    chart = Chart(Kind.BAR, HOSTILE, [label, "{=A1}"], {label: [1, 2]}, HOSTILE)
    deck = make(f"# {escaped}\n\n## {escaped}\n\n|a|\n|-|\n|{escaped}|\n\n## b\n\n![{escaped}](a.png)", chart)
    assert [said(slide)[-1] for slide in list(deck.slides)[:2]] == [HOSTILE, HOSTILE]
    drawn = the(deck.slides[2], "chart").chart
    assert (drawn.chart_title.text_frame.text, drawn.plots[0].categories[0]) == (HOSTILE, label)
    sheet = openpyxl.load_workbook(io.BytesIO(drawn.part.chart_workbook.xlsx_part.blob)).active
    assert [(sheet[at].data_type, sheet[at].value) for at in ("B1", "A2", "A3")] == [("s", label)] * 2 + [
        ("s", "{=A1}")
    ]
    with zipfile.ZipFile(make.path) as parts:
        assert not any(b"External" in parts.read(name) for name in parts.namelist() if name.endswith(".rels"))


def test_a_flag_is_visible_and_the_notes_give_each_slides_own_sources(make):
    text = "# Note\n\n## Sales\n\nWe have 137 customers.\n\n## Margin\n\n### Margin was 61.3%\n\nIt rose.\n"
    evidence = figures.Evidence()
    evidence.add_result({"columns": ["customers"], "rows": [[137]]}, label="Customers", origin="SELECT 4711 FROM crm")
    deck = make(text, found=figures.check(text, evidence))
    sales, margin = (slide.notes_slide.notes_text_frame for slide in list(deck.slides)[1:])
    assert re.search("137.*SELECT 4711 FROM crm", sales.text) and "61.3" not in sales.text
    assert margin.text.endswith("61.3%: no source supports it.")
    assert deck.slides[2].shapes.title.text == "Margin\nMargin was 61.3% [unsupported]"

    sales.add_paragraph().text = "Say that 12 are new."
    deck.save(make.path)
    read = read_visible(make.path, ReadingOptions()).text
    assert "## Margin\n\n### Margin was 61.3%" in read and "12 are new" in read and "4711" not in read


def a_template():
    deck = pptx.Presentation()
    deck.slide_master.placeholders[0].left = Inches(1)
    deck.slide_layouts[1].name = "Titel und Inhalt"
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = slide.notes_slide.notes_text_frame.text = deck.core_properties.subject = "SECRET"
    slide.shapes.add_picture(io.BytesIO(picture()), 0, 0)
    return deck


def test_a_template_gives_its_layouts_and_nothing_of_its_slides(make):
    deck = make("# Pack\n\n## Asks\n\n- Hire\n", template=saved(a_template()))
    assert (deck.slide_width, len(deck.slides)) == (Inches(10), 2)
    assert (deck.slides[1].slide_layout.name, deck.slides[1].shapes.title.left) == ("Titel und Inhalt", Inches(1))
    with zipfile.ZipFile(make.path) as parts:
        assert not [
            name for name in parts.namelist() if b"SECRET" in parts.read(name) or re.search("media|thumb", name)
        ]


def test_a_template_from_libreoffice_has_its_look_in_its_masters_sample_text(make):
    deck = pptx.Presentation()
    master = deck.slide_master
    master.element.remove(master.element.xpath("p:txStyles")[0])
    master.placeholders[0].text_frame.paragraphs[0].runs[0].font.color.rgb = RGBColor(255, 255, 255)
    for layout in deck.slide_layouts:
        for holder in layout.element.xpath("//p:ph"):
            holder.attrib.pop("idx", None)
    slide = make("## Asks\n\n- Hire\n", template=saved(deck)).slides[1]
    assert said(slide) == ["Asks", "Hire"]
    assert slide.slide_layout.placeholders[0].element.xpath(".//a:defRPr//a:srgbClr/@val") == ["FFFFFF"]


def test_a_template_with_no_place_for_content_is_refused(make):
    deck = pptx.Presentation()
    for layout in [layout for layout in deck.slide_layouts if layout.name != "Blank"]:
        deck.slide_layouts.remove(layout)
    with pytest.raises(InputError, match="no layout with a title and one place for content"):
        make("# Pack", template=saved(deck))


def test_too_many_slides_are_refused(make):
    with pytest.raises(InputError, match="over 500 slides"):
        make("## A\n\n" * (fitting.MOST_SLIDES + 1))


def a_document(dice, written):
    def words(*counts):
        new = [
            f"w{len(written) + at}" + dice.choice(["", "", "xxxxxx", "数据", "."]) for at in range(dice.choice(counts))
        ]
        written.extend(new)
        return " ".join(new)

    def table():
        columns = dice.choice([2, 5, 16])
        rows = ["|".join(words(1, 2) for _ in range(columns)) for _ in range(dice.choice([1, 4, 18]))]
        return "\n".join([f"|{rows[0]}|", "|-" * columns + "|", *rows[1:], f"a|{words(1, 300)}"])

    blocks = [
        lambda: words(8, 60, 700),
        lambda: "\n".join(f"{'  ' * (at % 2)}- {words(3, 25)}" for at in range(dice.choice([2, 20]))),
        lambda: f"#### {words(3)}\n\n{'W' * 300}",
        lambda: "![a](a.png)",
        table,
    ]
    sections = [f"{dice.choice(['##', '###'])} {words(2, 12, 70)}" for _ in range(3)]
    return "\n\n".join(part for one in sections for part in [one, *(block() for block in dice.sample(blocks, 3))])


def height_taken(frame, width):
    taken = 0
    for paragraph in frame.paragraphs:
        size, indent = paragraph.runs[0].font.size.pt, int(paragraph._pPr.get("marL", 0)) / 12_700
        lines = measuring.line_ends([Span(paragraph.text)], width / 12_700 - indent + 0.1, size)
        taken += len(lines) * size * 1.2 + paragraph.space_before.pt
    return taken * 12_700


@pytest.mark.parametrize("seed", range(6))
def test_whatever_the_document_nothing_overflows_overlaps_or_is_lost(make, seed):
    written = []
    deck = make(a_document(random.Random(seed), written), template=saved(a_template()) if seed % 2 else None)
    for slide in deck.slides:
        for shape in slide.shapes:
            assert (
                0 <= shape.left <= deck.slide_width - shape.width and 0 <= shape.top <= deck.slide_height - shape.height
            )
            if shape.has_text_frame and shape.name != "Slide number":
                assert height_taken(shape.text_frame, shape.width - Inches(0.2)) <= shape.height
            for row in shape.table.rows if getattr(shape, "has_table", False) else ():
                for cell, column in zip(row.cells, shape.table.columns, strict=True):
                    assert height_taken(cell.text_frame, column.width - 2 * cell.margin_left) <= row.height
        for one, other in combinations(slide.shapes, 2):
            (left, right), (upper, lower) = (
                sorted([one, other], key=lambda s: getattr(s, at)) for at in ("left", "top")
            )
            assert left.left + left.width <= right.left + 9 or upper.top + upper.height <= lower.top + 9
    assert set(written) <= {word for slide in deck.slides for text in said(slide) for word in text.split()}
