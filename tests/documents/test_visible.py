"""Documents as the check reads them."""

from datetime import date

import docx
import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches, Pt

from agent.documents.options import ReadingOptions
from agent.documents.packed import outline_slides, outline_word
from agent.documents.pdf.typeset import page_pieces
from agent.documents.pieces import Visible
from agent.documents.text import read_text, read_visible
from agent.documents.twins import Wording
from agent.errors import InputError

READING = ReadingOptions()
TITLE_AND_LIST, TITLE_ONLY, BLANK = 1, 5, 6


def box(shapes, left, top, text, width=2.8, height=0.5):
    shape = shapes.add_textbox(*map(Inches, (left, top, width, height)))
    shape.text_frame.text = text
    return shape


def slide_of(deck, title, layout=TITLE_ONLY):
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    slide.shapes.title.text = title
    return slide


def read_deck(deck, folder):
    deck.save(folder / "deck.pptx")
    return Visible.of(outline_slides(folder / "deck.pptx", READING))


def place(document, text):
    return document.place_of(document.text.index(text))


@pytest.mark.parametrize(
    ("boxes", "statements"),
    [
        ([(1, 2, "$48K\nMRR")], ["MRR: $48K"]),
        ([(1, 2, "Runway\v19 months\n▲ 1 since August")], ["Runway: 19 months, up 1 since August"]),
        ([(1, 2, "Cash"), (3.9, 2, "$777K"), (1, 2.8, "Burn"), (3.9, 2.8, "$62K")], ["Cash: $777K", "Burn: $62K"]),
        (
            [(1, 2, "$48K"), (4, 2, "-$66K"), (1, 2.5, "MRR"), (4, 2.5, "Net income")],
            ["MRR: $48K", "Net income: -$66K"],
        ),
        ([(1, 2, "MRR"), (1, 2.5, "$48K"), (1, 3, "Customers"), (1, 3.5, "101")], ["MRR: $48K", "Customers: 101"]),
        ([(1, 2, "$48K"), (1, 2.6, "MRR"), (1, 3.1, "+1.3%")], ["MRR: $48K, +1.3%"]),
        ([(1, 2, "$48K"), (1, 5, "Thank you")], ["$48K", "Thank you"]),
        (
            [(6, 2.6, "Reach it."), (1, 2, "Done"), (6, 2, "Next"), (1, 2.6, "Won.")],
            ["Done", "Won.", "Next", "Reach it."],
        ),
    ],
)
def test_a_number_takes_its_own_label_and_a_column_is_read_to_its_end(tmp_path, boxes, statements):
    deck = Presentation()
    slide = slide_of(deck, "September")
    for left, top, text in boxes:
        box(slide.shapes, left, top, text)
    assert read_deck(deck, tmp_path).text.split("\n\n") == ["# September", *statements]


def test_a_deck_has_titles_lists_groups_tables_charts_and_notes(tmp_path):
    deck = Presentation()
    first = slide_of(deck, "Update", TITLE_AND_LIST)
    first.placeholders[1].text = "Won\n8 clinics\nHired a CFO"
    first.placeholders[1].text_frame.paragraphs[1].level = 1
    first.notes_slide.notes_text_frame.text = "Churn was 7.9%."
    shapes = deck.slides.add_slide(deck.slide_layouts[BLANK]).shapes
    box(shapes, 1, 0.2, "Money").text_frame.paragraphs[0].runs[0].font.size = Pt(32)
    group = shapes.add_group_shape()
    box(group.shapes, 8, 7, "82.8%")
    group.left, group.top = Inches(1), Inches(1.5)  # its child keeps the position that it had within it
    box(shapes, 1, 2, "Gross margin")
    table = shapes.add_table(2, 2, *map(Inches, (1, 3, 6, 1))).table
    table.cell(0, 1).text, table.cell(1, 0).text, table.cell(1, 1).text = "Sep", "Cash | bank", "$777K"
    data = CategoryChartData(number_format="0.0%")
    data.categories = [date(2026, 8, 1), date(2026, 9, 1)]
    data.add_series("Churn", (7 / 101, 8 / 101))
    shapes.add_chart(XL_CHART_TYPE.LINE, *map(Inches, (1, 5, 6, 2)), data)

    document = read_deck(deck, tmp_path)
    assert document.text.split("\n\n") == [
        *("# Update", "- Won", "  - 8 clinics", "- Hired a CFO", "### Notes", "Churn was 7.9%."),
        *("## Money", "Gross margin: 82.8%"),
        "|  | Sep |\n| --- | --- |\n| Cash \\| bank | $777K |",
        "|  | Churn |\n| --- | --- |\n| Aug 2026 | 6.93% |\n| Sep 2026 | 7.92% |",
    ]
    assert [place(document, text) for text in ("7.9%", "$777K", "7.92%")] == [
        "slide 1, notes",
        "slide 2",
        "slide 2, chart",
    ]
    assert read_text(tmp_path / "deck.pptx", READING) == document.text


def test_what_is_no_deck_is_refused(tmp_path):
    docx.Document().save(tmp_path / "memo.pptx")
    with pytest.raises(InputError, match="is not a PowerPoint file"):
        outline_slides(tmp_path / "memo.pptx", READING)


def test_word_has_real_headings_and_tables(tmp_path):
    memo = docx.Document()
    memo.add_heading("Money", 1)
    memo.add_paragraph().add_run("Targets").bold = True
    for rows in ([["", "Sep"], ["MRR", "$48K"]], [["$48K", "101"], ["MRR", "Customers"]], [["Cash", "$777K"]]):
        for row, texts in zip(memo.add_table(len(rows), 2).rows, rows, strict=True):
            row.cells[0].text, row.cells[1].text = texts
    memo.add_paragraph("Burn was $62K.")
    memo.save(tmp_path / "memo.docx")
    document = Visible.of(outline_word(tmp_path / "memo.docx", READING))
    assert document.text.split("\n\n") == [
        *("## Money", "**Targets**", "|  | Sep |\n| --- | --- |\n| MRR | $48K |"),
        *("MRR: $48K", "Customers: 101", "Cash: $777K", "Burn was $62K."),
    ]
    assert [place(document, text) for text in ("$48K", "$62K")] == ["table 1, row 2", "paragraph 3"]


FIRST_PAGE = """\
Board memo
The month was a good one, and in the course of it our recurring reve-
nue grew to       $48,265, which is 12% more than a year ago, year-
over-year.

                    September      August
MRR                 $  48,265     $47,658
Average revenue          $478        $472
per customer
Costs
                       Actual        Plan
Payroll               $85,319     $85,600

• 8 clinics joined
After the payroll and the rent had been paid, the cash in the bank was

Acme, page 1
"""
SECOND_PAGE = """\
$776,723 at the end of the month.

We won eight clinics in the          We lost seven clinics in the
north, and they pay us $2,338        south, and they paid us $2,520
a month.                             a month.

Acme, page 2
"""


def test_a_pdf_has_whole_sentences_tables_and_columns():
    document = Visible.of(page_pieces([FIRST_PAGE, SECOND_PAGE, ""]))
    assert document.text.split("\n\n") == [
        "# Board memo",
        "The month was a good one, and in the course of it our recurring revenue grew to $48,265, which is 12% more "
        "than a year ago, year-over-year.",
        "|  | September | August |\n| --- | --- | --- |\n| MRR | $ 48,265 | $47,658 |\n"
        "| Average revenue per customer | $478 | $472 |",
        "## Costs",
        "|  | Actual | Plan |\n| --- | --- | --- |\n| Payroll | $85,319 | $85,600 |",
        "- 8 clinics joined",
        "After the payroll and the rent had been paid, the cash in the bank was $776,723 at the end of the month.",
        "We won eight clinics in the north, and they pay us $2,338 a month.",
        "We lost seven clinics in the south, and they paid us $2,520 a month.",
        "Acme,",
    ]
    assert [place(document, text) for text in ("$85,319", "$776,723")] == ["page 1", "page 2"]
    assert [piece.place for piece in document.pieces if piece.unread] == ["page 3"]


def test_a_page_is_checked_as_it_shows_and_read_as_it_is(tmp_path):
    source = (
        "<script>let a = 9</script><div><b>$48K</b><div>MRR</div></div><h2>Cash</h2><p hidden>$1M</p>"
        "<p style='display: none'>$2M</p><p>It is <b>$777K</b> now.</p>"
    )
    (tmp_path / "a.html").write_text(source)
    document = read_visible(tmp_path / "a.html", READING)
    assert document.text == "MRR: $48K\n\n## Cash\n\nIt is **$777K** now."
    assert place(document, "$777K") == "under “Cash”"
    assert read_text(tmp_path / "a.html", READING) == source


UPDATE = "MRR was $48,265 in September. We won 8 clinics. Cash is $777K.\n\nRunway: 19 months"


@pytest.mark.parametrize(
    ("other", "is_twin"),
    [
        ("MRR was **$48,265** in\nSeptember. We won 8 clinics. Cash is $770K.\n\n| 19 months |\n| Runway |", True),
        ("MRR was $47,658 in August. We won 8 clinics. Cash is $839K.\n\nRunway: 18 months", False),
        ("We won 8 clinics.", False),
        (UPDATE + "".join(f"\n\nRegion {name} has 1{n} sites." for n, name in enumerate("ABCDE")), False),
    ],
    ids=["a draft", "the month before", "notes that it took in", "a report that it quotes"],
)
def test_a_draft_is_the_same_document_and_a_source_is_not(other, is_twin):
    assert Wording(UPDATE).is_twin_of(Wording(other)) is is_twin
