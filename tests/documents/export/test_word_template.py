"""The Word copy in the look of a file that someone else made."""

import docx
import pytest
from docx.enum.section import WD_ORIENT, WD_SECTION
from docx.opc.constants import RELATIONSHIP_TYPE as LINK
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.shared import Mm, Pt
from PIL import Image

from agent.documents.export.files import export
from agent.documents.figures import Evidence, check
from agent.documents.options import ReadingOptions
from agent.documents.text import read_visible
from agent.errors import InputError
from tests.support.word_templates import GREEN, letterhead, parts_of, picture, rewritten, saved, xml

UPDATE = """# Update

Margin was high.

## Detail

3. Third
   - nested

> Quoted

1. First

| Plan | Seats |
|---|---|
| Pro | few |

![MRR by month](chart.png)
"""


@pytest.fixture
def send(tmp_path):
    Image.new("RGB", (1280, 640)).save(tmp_path / "chart.png", dpi=(160, 160))

    def send(template, text=UPDATE):
        (tmp_path / "update.md").write_text(text)
        looks = {"docx": template if isinstance(template, bytes) else saved(template)} if template else {}
        send.warnings, figures = [], check(text, Evidence())
        send.path, _ = export(
            tmp_path / "update.md", figures, tmp_path / "out", ["docx"], warn=send.warnings.append, templates=looks
        )
        return docx.Document(send.path)

    return send


def styles_of(copy):
    return [paragraph.style and paragraph.style.name for paragraph in copy.paragraphs if paragraph.text]


def drop_parts(file, *kinds):
    for name, link in list(file.part.rels.items()):
        if link.reltype in kinds:
            del file.part.rels[name]


def test_styles_page_logo_and_footer_are_the_templates(send):
    copy = send(letterhead(), UPDATE + "\nWe have 873 offices.")
    [page], [chart] = copy.sections, copy.inline_shapes
    assert styles_of(copy)[:5] == ["Heading 1", "Normal", "Heading 2", "List Number", "List Bullet 2"]
    assert copy.paragraphs[0].style.font.color.rgb == GREEN
    assert (round(page.page_width.mm), page.footer.paragraphs[0].text) == (210, "Tidewell Ltd")
    assert [part.blob for part in page.header.part.related_parts.values()] == [picture("green").getvalue()]
    assert (round(chart.width.mm), round(chart.height.mm)) == (140, 70)
    assert chart._inline.docPr.get("descr") == "MRR by month"
    assert round(sum(column.width.mm for column in copy.tables[0].columns)) == 140
    assert [run.text for run in copy.paragraphs[-1].runs if run.bold and run.font.color.rgb] == ["[unsupported]"]
    assert send.warnings == []


def test_nothing_but_the_look_is_sent_on(send):
    file = letterhead()
    header, change = file.sections[0].header, 'w:id="1" w:author="SECRET"'

    def attach(holder, kind, name):
        return holder.relate_to(Part(PackURI(name), "application/octet-stream", b"SECRET", holder.package), kind)

    file.add_comment(file.add_paragraph("SECRET").runs, "SECRET", author="SECRET")
    file.add_table(1, 1).cell(0, 0).text = "SECRET"
    file.add_picture(picture("red"))
    file.part.relate_to("https://example.com/SECRET", LINK.HYPERLINK, is_external=True)
    for number, kind in enumerate([LINK.FOOTNOTES, LINK.ENDNOTES, LINK.PACKAGE, LINK.GLOSSARY_DOCUMENT, "urn:new"]):
        attach(file.part, kind, f"/word/part{number}.bin")
    properties = Part(PackURI("/docProps/custom.xml"), "application/xml", b"<SECRET/>", file.part.package)
    file.part.package.relate_to(properties, LINK.CUSTOM_PROPERTIES)
    file.core_properties.subject = file.core_properties.keywords = file.core_properties.author = "SECRET"
    file.settings.element.append(xml('<w:docVars><w:docVar w:name="deal" w:val="SECRET"/></w:docVars>'))
    file.part.part_related_by(LINK.SETTINGS).relate_to("file:///SECRET.dotx", LINK.OFFICE_DOCUMENT, is_external=True)
    file.styles["Heading 1"].element.rPr.append(xml(f"<w:rPrChange {change}><w:rPr/></w:rPrChange>"))
    file.sections[0]._sectPr.append(xml(f"<w:sectPrChange {change}><w:sectPr/></w:sectPrChange>"))
    file.sections[0].first_page_header.paragraphs[0].text = "SECRET, and switched off"
    file.sections[0].even_page_footer.paragraphs[0].text = "SECRET, and switched off"
    embedded = attach(header.part, LINK.OLE_OBJECT, "/word/embeddings/logo.bin")
    header._element.append(
        xml(f"""<w:p><w:del {change}><w:r><w:delText>SECRET</w:delText></w:r></w:del>
        <w:ins {change}><w:r><w:t>Private</w:t></w:r></w:ins><w:r><w:rPr><w:vanish/></w:rPr><w:t>SECRET</w:t></w:r>
        <w:fldSimple w:instr="REF deal"><w:r><w:t>SECRET</w:t></w:r></w:fldSimple>
        <w:r><w:object><o:OLEObject r:id="{embedded}"/></w:object></w:r></w:p>""")
    )
    copy = send(file)
    parts = parts_of(send.path.read_bytes())
    assert [name for name, part in parts.items() if b"SECRET" in part or b"Last month" in part] == []
    assert picture("red").getvalue() not in parts.values()
    assert [name for name in parts if "thumbnail" in name or "customXml" in name or "app.xml" in name] == []
    assert copy.sections[0].header.paragraphs[1].text == "Private"
    assert embedded not in copy.sections[0].header._element.xpath("//@r:id")


def test_a_header_that_showed_the_templates_title_shows_the_documents(send):
    def field(code, shown):
        mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
        code = f"<w:r><w:instrText>{code}</w:instrText></w:r>"
        return f"{mark('begin')}{code}{mark('separate')}<w:r><w:t>{shown}</w:t></w:r>{mark('end')}"

    file = letterhead()
    bound = '<w:sdtPr><w:dataBinding w:xpath="/ns1:coreProperties[1]/ns0:title[1]"/></w:sdtPr>'
    for line in (
        field('STYLEREF "Heading 1"', "Old"),
        '<w:fldSimple w:instr=" TITLE "><w:r><w:t>Old</w:t></w:r></w:fldSimple>',
        f"<w:sdt>{bound}<w:sdtContent><w:r><w:t>Old</w:t></w:r></w:sdtContent></w:sdt>",
        field("DOCPROPERTY Company", "Tidewell"),
        field("PAGE", "1"),
    ):
        file.sections[0].header._element.append(xml(f"<w:p>{line}</w:p>"))
    header = send(file).sections[0].header._element
    assert header.xpath("//w:t/text()") == ["Update", "Update", "Update", "Tidewell", "1"]
    assert header.xpath("//w:instrText/text() | //w:fldSimple | //w:dataBinding") == ["PAGE"]
    assert len(header.xpath("//w:fldChar")) == 3


def test_of_a_cover_a_body_and_an_appendix_the_body_gives_the_page(send):
    file = letterhead()
    file.add_section().top_margin = Mm(50)
    file.sections[1].footer.is_linked_to_previous = False
    file.sections[1].footer.paragraphs[0].text = "Body"
    file.add_paragraph("The longest text of the three sections.")
    appendix = file.add_section()
    appendix.orientation, appendix.page_width, appendix.page_height = WD_ORIENT.LANDSCAPE, Mm(297), Mm(210)
    [page] = send(file).sections
    assert (round(page.page_width.mm), round(page.top_margin.mm), page.footer.paragraphs[0].text) == (210, 50, "Body")
    assert page.header._element.xpath("//a:blip")


@pytest.mark.parametrize(("first", "differs"), [("Letterhead", True), ("", False)])
def test_a_first_page_differs_unless_it_was_left_blank_for_a_cover(send, first, differs):
    file = letterhead()
    file.sections[0].different_first_page_header_footer = True
    file.sections[0].first_page_header.paragraphs[0].text = first
    file.add_section(WD_SECTION.CONTINUOUS).different_first_page_header_footer = False
    file.add_paragraph("The longest text, which starts on the first page.")
    [page] = send(file).sections
    assert (page.different_first_page_header_footer, page.first_page_header.paragraphs[0].text) == (differs, first)


def test_a_chart_fits_the_height_of_a_landscape_page(send):
    file = docx.Document()
    file.sections[0].page_width, file.sections[0].page_height = Mm(210), Mm(120)
    assert send(file).inline_shapes[0].height < Mm(60)


def test_a_logo_in_the_body_is_left_out_and_the_fix_is_named(send):
    file = docx.Document()
    file.add_picture(picture("green"))
    assert len(send(file).inline_shapes) == 1
    assert "move it into the template's header" in send.warnings[0]


@pytest.mark.parametrize("name", [b"heading 1", b"Heading 1", "Überschrift 1".encode()])
def test_a_heading_is_found_in_any_language(send, name):
    german = rewritten(rewritten(saved(letterhead()), b'"Heading1"', b'"berschrift1"'), b"heading 1", name)
    assert send(german).paragraphs[0].style.style_id == "berschrift1"


def test_styles_and_lists_that_are_missing_are_added_in_the_templates_colour(send):
    file = letterhead()
    for style in list(file.styles):
        if style.name != "Heading 1":
            style.delete()
    drop_parts(file, LINK.NUMBERING, LINK.SETTINGS, LINK.THEME)
    copy = send(file)
    assert styles_of(copy)[2:] == ["Heading 2", "List Number", "List Bullet", "Quote", "List Number"]
    assert copy.styles["Heading 2"].font.color.rgb == GREEN
    assert copy.tables[0]._tbl.xpath("w:tblPr/w:tblBorders")
    assert "3. Third" in read_visible(send.path, ReadingOptions()).text


def test_each_list_in_the_templates_style_counts_from_its_own_start(send):
    send(letterhead())
    text = read_visible(send.path, ReadingOptions()).text
    assert "3. Third" in text and "1. First" in text


def test_the_styles_that_the_templates_author_used_are_used(send):
    file = docx.Document()
    file.add_paragraph("Report", "Title")
    file.add_paragraph("Most of the text is set in this.", "Body Text")
    file.add_table(1, 1, "Light List Accent 2")
    copy = send(file)
    assert styles_of(copy)[:3] == ["Title", "Body Text", "Heading 1"]
    assert copy.tables[0].style.name == "Light List Accent 2"
    assert not copy.tables[0]._tbl.xpath(".//w:shd | .//w:tblBorders")


def test_paragraphs_are_parted_where_the_template_has_no_space_between_them(send):
    file = letterhead()
    file.styles["Normal"].paragraph_format.space_after = 0
    style = send(file).paragraphs[1].style
    assert (style.base_style.name, style.paragraph_format.space_after) == ("Normal", Pt(8))


@pytest.mark.parametrize(
    "page", ["", "<w:sectPr/>", '<w:sectPr><w:pgSz w:w="12240.0"/><w:pgMar w:left="1439.9999999999998"/></w:sectPr>']
)
def test_a_page_that_is_not_fully_set_up_is_letter(send, page):
    file = docx.Document()
    file.element.body[:] = [xml(page)] if page else []
    assert send(file).inline_shapes[0].width.inches == 6.5


def test_a_page_with_no_room_is_refused(send):
    card = docx.Document()
    card.sections[0].page_width = Mm(85)
    with pytest.raises(InputError, match=r"too little room.*--template none"):
        send(card)


def test_a_wide_table_is_set_smaller_and_a_narrow_one_is_not(send):
    wide = "|".join(["Plan"] * 8) + "\n" + "-|" * 8 + "\n" + "$1,876,886|" * 8
    tables = send(None, f"{wide}\n\n|a|\n|-|\n|b|").tables
    small, usual = (table.cell(1, 0).paragraphs[0].runs[0].font.size for table in tables)
    assert (small < Pt(8), usual) == (True, None)
