"""Word files to use as templates."""

import io
import zipfile

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, RGBColor
from PIL import Image

GREEN = RGBColor(0, 0x66, 0x44)


def xml(markup):
    """An element from markup that leaves out the namespaces."""
    namespaces = f"{nsdecls('w', 'r')} xmlns:o='urn:schemas-microsoft-com:office:office'"
    return parse_xml(f"<w:body {namespaces}>{markup}</w:body>")[0]


def picture(colour, size=(120, 40)):
    content = io.BytesIO()
    Image.new("RGB", size, colour).save(content, "png")
    return content


def letterhead():
    """A4, with green headings, a logo and a footer."""
    file = docx.Document()
    file.styles["Heading 1"].font.color.rgb = GREEN
    page = file.sections[0]
    page.page_width, page.page_height, page.left_margin, page.right_margin = Mm(210), Mm(297), Mm(40), Mm(30)
    page.header.paragraphs[0].add_run().add_picture(picture("green"))
    page.footer.paragraphs[0].text = "Tidewell Ltd"
    file.add_heading("Last month", 1)
    return file


def saved(file):
    content = io.BytesIO()
    file.save(content)
    return content.getvalue()


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(content, old, new):
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        for name, part in parts_of(content).items():
            archive.writestr(name, part.replace(old, new))
    return result.getvalue()
