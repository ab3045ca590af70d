"""Copies with each finding in place."""

import re

import docx
from bs4 import BeautifulSoup
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn

from agent.documents.annotated.copy import write_annotated
from agent.documents.findings import Findings
from agent.documents.options import ReadingOptions
from agent.documents.text import read_text, read_visible
from agent.run.documents import STATUS_OF, Figure

READING = ReadingOptions()
WRONG_MONTH = {"reason": "That is August's.", "expected": "$48,265", "facts": ["mrr@2026-09"], "value": 47658}


def figure(document, text, verdict="contradicted", nth=0, **more):
    start, end = [found.span() for found in re.finditer(re.escape(text), document.text)][nth]
    return Figure(text, STATUS_OF[verdict], "number", start, end, 1, f"It is {text}.", verdict=verdict, **more)


def anchored(copy):
    """Each comment's text, by its number, with the text that it is anchored on."""
    spans, opened = {}, set()
    for element in copy.element.body.iter():
        if element.tag == qn("w:commentRangeStart"):
            opened.add(int(element.get(qn("w:id"))))
        elif element.tag == qn("w:commentRangeEnd"):
            opened.remove(int(element.get(qn("w:id"))))
        elif element.tag == qn("w:t"):
            spans |= {number: spans.get(number, "") + element.text for number in opened}
    return [(spans[comment.comment_id], comment.text) for comment in copy.comments]


def test_word_comments_sit_on_the_flags_and_nothing_else_changes(tmp_path):
    memo, path = docx.Document(), tmp_path / "memo.docx"
    memo.add_heading("Memo")
    paragraph = memo.add_paragraph("August's was $47,658.\tNow it is ")
    paragraph._p.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>$47,658</w:delText></w:r></w:del>"))
    paragraph.add_run("about $47").bold = True
    memo.add_comment(paragraph.add_run(",658 a month, or $579K a year."), "Sure?", author="Ann")
    rows = [["", "Aug", "Sep"], ["MRR", "$47,658", "$47,658"]]
    for row, texts in zip(memo.add_table(2, 3).rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    memo.sections[0].footer.paragraphs[0].text = "Used by 900 clinics"
    memo.save(path)
    document = read_visible(path, READING)
    figures = [
        figure(document, "$47,658", nth=1, **WRONG_MONTH),
        figure(document, "$579K", "found", facts=["mrr@2026-09"]),
        figure(document, "$47,658", nth=3, **WRONG_MONTH),
        figure(document, "900", "unsupported"),
    ]
    write_annotated(tmp_path / "copy.docx", path, Findings(document, figures), ["A \x1b notice"])

    copy = docx.Document(tmp_path / "copy.docx")
    own, summary, in_text, in_table, in_footer = anchored(copy)
    assert own == (",658 a month, or $579K a year.", "Sure?")
    assert summary[1].startswith("Checked: 1 found, 2 contradicted, 1 unsupported.\nFound: $579K (paragraph 2).")
    assert in_text == (
        "$47,658",
        "Contradicted: $47,658\nThat is August's.\nChange $47,658 to $48,265.\nThe same fact is used elsewhere: "
        "paragraph 2 ($579K, found); table 1, row 2 ($47,658, contradicted).",
    )
    assert in_table[0] == "$47,658"
    assert [bool(cell._tc.xpath(".//w:commentReference")) for cell in copy.tables[0].rows[1].cells] == [0, 0, 1]
    assert in_footer[0] == "Memo" and in_footer[1].endswith("Page footer: It is 900.")
    assert [run.text for run in copy.paragraphs[1].runs if run.bold] == ["about ", "$47"]
    assert read_text(tmp_path / "copy.docx", READING) == read_text(path, READING)


def test_the_page_marks_each_figure_keeps_text_as_text_and_reads_as_the_document(tmp_path):
    path = tmp_path / "update.md"
    path.write_text("MRR is **$47,658** <script>x</script>\n\n- We have 101 [customers](javascript:y).\n\n[a]: 77\n")
    document = read_visible(path, READING)
    figures = [
        figure(document, "$47,658", **WRONG_MONTH | {"reason": "<img src=x> is August's."}),
        figure(document, "101", "verified", source="<b>crm.csv</b>"),
        figure(document, "77", "unsupported"),
    ]
    write_annotated(tmp_path / "copy.html", path, Findings(document, figures), ["<i>assumed</i>"])

    page = BeautifulSoup((tmp_path / "copy.html").read_text(), "lxml")
    assert [(mark.text, mark["class"][1]) for mark in page.select("a.mark")] == [
        ("$47,658", "contradicted"),
        ("101", "verified"),
    ]
    assert page.select("script, img, b, i, [href^=javascript]") == []
    wrong, right, unseen = (note.get_text(" ", strip=True) for note in page.select("details"))
    assert "line 1 <img src=x> is August's. Change $47,658 to $48,265." in wrong
    assert "<b>crm.csv</b>" in right and "It is 77." in unseen
    assert "August" not in read_visible(tmp_path / "copy.html", READING).text


def test_one_wrong_value_of_one_fact_is_one_correction(tmp_path):
    (tmp_path / "a.md").write_text("$47,658 $47,658 $40,000 9 9")
    document = read_visible(tmp_path / "a.md", READING)
    same = [figure(document, "$47,658", nth=nth, **WRONG_MONTH) for nth in (0, 1)]
    other = figure(document, "$40,000", **WRONG_MONTH | {"value": 40000})
    unbacked = [figure(document, "9", "unsupported", nth=nth, value=9) for nth in (0, 1)]
    findings = Findings(document, [*same, other, *unbacked])
    assert findings.corrections() == [same, [other], unbacked[:1], unbacked[1:]]
    assert findings.other_uses(same) == "The same fact is used elsewhere: line 1 ($40,000, contradicted)."
