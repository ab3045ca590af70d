import random
import re
import zipfile

import pytest

from agent.documents.options import ReadingOptions
from agent.documents.packed import read_word
from agent.documents.word.numerals import numeral
from agent.errors import InputError

TRANSITIONAL = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
STRICT = "http://purl.oclc.org/ooxml/wordprocessingml/main"
UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'


@pytest.fixture(params=[TRANSITIONAL, STRICT], ids=["transitional", "strict"])
def read(request, tmp_path):
    spaces = f'xmlns:w="{request.param}" ' + " ".join(
        f'xmlns:{x}="urn:{x}"' for x in ("v", "mc", "w14", "m", "wp", "r")
    )

    def links(**targets):
        each = (f'<Relationship Id="{k}" Type="urn:x/{k.rstrip("12")}" Target="{v}"/>' for k, v in targets.items())
        return f"<Relationships>{''.join(each)}</Relationships>"

    def read(body, **parts):
        with zipfile.ZipFile(tmp_path / "a.docx", "w") as archive:
            archive.writestr("_rels/.rels", links(officeDocument="/word/main.xml"))
            archive.writestr("word/_rels/main.xml.rels", links(**{name: f"{name}.xml" for name in parts}))
            for name, xml in (parts | {"main": f"<w:body>{body}</w:body>"}).items():
                archive.writestr(f"word/{name}.xml", f"<w:root {spaces}>{xml}</w:root>")
        return read_word(tmp_path / "a.docx", ReadingOptions())

    return read


def w(tag, *inside, **attributes):
    named = "".join(f' w:{name}="{value}"' for name, value in attributes.items())
    return f"<w:{tag}{named}>{''.join(inside)}</w:{tag}>"


def r(text, look=""):
    return w("r", w("rPr", look), text if text.startswith("<") else w("t", text))


def p(*runs, properties=""):
    return w("p", w("pPr", properties), *(run if run.startswith("<") else r(run) for run in runs))


def box(*lines, floats=False):
    content = w("txbxContent", *map(p, lines))
    new = w("drawing", f"<wp:anchor>{content}</wp:anchor>" if floats else f"<wp:inline>{content}</wp:inline>")
    old = w("pict", f"<v:shape>{content}</v:shape>")
    return r(f"<mc:AlternateContent><mc:Choice>{new}</mc:Choice><mc:Fallback>{old}</mc:Fallback></mc:AlternateContent>")


def field(instruction, result="", form=""):
    begin = r(w("fldChar", w("ffData", form) if form else "", fldCharType="begin"))
    shown = r(w("fldChar", fldCharType="separate")) + r(result) if result else ""
    code = instruction if instruction.startswith("<") else r(w("instrText", instruction))
    return begin + code + shown + r(w("fldChar", fldCharType="end"))


def control(properties, *content):
    return w("sdt", w("sdtPr", properties), w("sdtContent", *content))


def checkbox(state):
    return f'<w14:checkbox><w14:checked w14:val="{state}"/></w14:checkbox>'


def table(*rows):
    return w("tbl", *(row if isinstance(row, str) else w("tr", *row) for row in rows))


def cell(*blocks, properties=""):
    return w("tc", w("tcPr", properties), *(block if block.startswith("<") else p(block) for block in blocks))


def half():
    return "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>"


CHOICES = w("listEntry", val="30 days") + w("listEntry", val="60 days")
DELETED = w("del", w("r", w("delText", "2")))


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (["1", "2", "0 seats"], "120 seats"),
        (["12", box("340", "56"), "7"], "12\t7\n\n340\n\n56"),
        (["1", box("340", floats=True), "20"], "120\n\n340"),
        (["120", r("1", UP), r(",2", UP), " and 5 m", r("2", UP)], "120^(1,2) and 5 m^2"),
        (["10", r("2", UP), "5"], "10^(2)5"),
        (["4", r("th", UP), " of 120", r("b", UP)], "4th of 120^b"),
        (["CO", r("2", DOWN), " or 101", r("2", DOWN)], "CO2 or 101_(2)"),
        (["120", r("3", w("position", val=8))], "120^3"),
        ([r("1", w("position", val=8)), r("20", w("position", val=8))], "120"),
        ([r("100", w("strike")), "120"], "~~100~~120"),
        (["12", r("9", w("vanish")), r("0", w("vanish", val=0))], "120"),
        (["1", r(w("tab")), "2", r(w("ptab")), "3", r(w("br")), "4", r(w("noBreakHyphen")), "5"], "1\t2\t3\n4-5"),
        (["1", DELETED, w("ins", r("5")), w("moveFrom", r("7")), w("moveTo", r("0"))], "150"),
        ([r("12", w("rPrChange", w("rPr", UP))), "0"], "120"),
        (["3", half()], "3 (1)/(2)"),
        (["Due ", field(field("MERGEFIELD n", "7"), "40"), w("fldSimple", r(" days"), instr="REF a")], "Due 40 days"),
        ([field("FORMCHECKBOX", form=w("checkBox", w("default", val=1))), "Yes"], "☒ Yes"),
        ([field("FORMCHECKBOX", form=w("checkBox", w("default", val=1), w("checked", val=0))), " No"], "☐ No"),
        (["Net ", field("FORMDROPDOWN", form=w("ddList", w("result", val=1), CHOICES))], "Net 60 days"),
        (["2", field("FORMDROPDOWN", "old", form=w("ddList", CHOICES))], "2\t30 days"),
        ([control(checkbox(1), r("☐")), control(checkbox(0), r(w("sym", font="Wingdings", char="F0FE")))], "☒☐"),
        ([control(w("showingPlcHdr"), r("Enter "), r("100"))], "[not filled in: Enter 100]"),
        ([control(w("dropDownList", w("listItem", value="y", displayText="Yearly"), lastValue="y"))], "Yearly"),
        ([r(w("sym", font="Wingdings 2", char="0052")), r("ü", w("rFonts", ascii="Wingdings"))], "☑✓"),
        (["5", r(w("sym", font="Symbol", char="F0B1")), "2 ", r("m", w("rFonts", ascii="Symbol")), "g"], "5±2 μg"),
        (["12", r("4", w("rFonts", ascii="Webdings"))], "12\ufffd"),
    ],
)
def test_a_paragraph(read, runs, text):
    assert read(p(*runs)) == text


def test_no_two_numbers_are_joined(read):
    chance = random.Random(1)
    apart = [
        lambda n: r(n, UP),
        lambda n: r(n, DOWN),
        lambda n: r(n, w("strike")),
        lambda n: box(n),
        lambda n: r(w("drawing")) + r(n) + r(w("pict")),
        lambda n: field("FORMDROPDOWN", form=w("ddList", w("listEntry", val=n))),
    ]
    numbers = [str(number) for number in range(100, 900)]
    paragraphs = [
        p(numbers[at], chance.choice(apart)(numbers[at + 1]), numbers[at + 2], chance.choice(apart)(numbers[at + 3]))
        for at in range(0, 800, 4)
    ]
    text = read("".join(paragraphs[:100]) + table([cell(*paragraphs[100:150], table([cell(*paragraphs[150:])]))]))
    assert sorted(re.findall(r"\d+(?:[ ,.]\d+)*", text)) == numbers


def test_cells_keep_their_columns(read):
    first, again = w("vMerge", val="restart"), w("vMerge")
    inner = table([cell("1"), cell("200")], [cell("3"), cell("400")])
    text = read(
        table(
            [cell("Sales", properties=w("gridSpan", val=2)), cell("a|b")],
            [cell("North", properties=first), cell("12", "340"), cell("50", properties=first)],
            [cell("", properties=again), control("", cell(inner)), cell("", properties=again)],
            w("tr", w("trPr", w("del")), cell("gone")),
            w("tr", w("trPr", w("gridBefore", val=2)), cell("9")),
        )
    )
    assert text.split("\n") == [
        "| Sales |  | a\\|b |",
        "| North | 12 <br> 340 | 50 |",
        "| North | 1; 200 <br> 3; 400 | [merged with the cell above] |",
        "|  |  | 9 |",
    ]


def level(depth, form, pattern, *more):
    return w("lvl", w("start", val=1), w("numFmt", val=form), w("lvlText", val=pattern), *more, ilvl=depth)


def numbered(list_id, depth=None):
    return w("numPr", "" if depth is None else w("ilvl", val=depth), w("numId", val=list_id))


def instance(list_id, definition, *overrides):
    return w("num", w("abstractNumId", val=definition), *overrides, numId=list_id)


NUMBERING = (
    w(
        "abstractNum",
        level(0, "upperRoman", "Artikel %1"),
        level(1, "decimal", "%1.%2", w("isLgl"), w("pStyle", val="Clause")),
        level(2, "lowerLetter", "(%3)"),
        level(3, "lowerRoman", "%4.", w("lvlRestart", val=0)),
        abstractNumId=1,
    )
    + w("abstractNum", level(0, "bullet", "\uf0b7"), level(1, "bullet", "☑"), abstractNumId=2)
    + w("abstractNum", w("numStyleLink", val="Clause"), abstractNumId=3)
    + instance(1, 1)
    + instance(2, 1)
    + instance(3, 1, w("lvlOverride", w("startOverride", val=9), ilvl=0))
    + instance(4, 2)
    + instance(5, 3)
)
STYLES = (
    w("style", w("pPr", numbered(1)), styleId="Clause")
    + w("style", w("basedOn", val="Clause"), styleId="Plain")
    + w("style", w("basedOn", val="Mark"), w("rPr", UP), styleId="Mark")
)


@pytest.mark.parametrize(
    ("items", "labels"),
    [
        ([(1, 0), (1, 1), (1, 2), (1, 2), (1, 1), (1, 2)], ["Artikel I", "1.1", "(a)", "(b)", "1.2", "(a)"]),
        ([(1, 0), (1, 3), (1, 0), (1, 3)], ["Artikel I", "i.", "Artikel II", "ii."]),
        ([(1, 0), (4, 0), (4, 1), (2, 0), (5, 0)], ["Artikel I", "-", "☑", "Artikel II", "Artikel III"]),
        ([(1, 0), (3, 0), (3, 1), (3, 0)], ["Artikel I", "Artikel IX", "9.1", "Artikel X"]),
        ([(1, 1), (1, 0), (0, 0), (77, 0), (1, 8)], ["1.1", "Artikel II", "", "", ""]),
        ([(1, 0), "Clause", "Plain"], ["Artikel I", "1.1", "1.2"]),
    ],
)
def test_lists_are_numbered_as_word_prints_them(read, items, labels):
    looks = (w("pStyle", val=item) if isinstance(item, str) else numbered(*item) for item in items)
    text = read("".join(p("x", properties=look) for look in looks), numbering=NUMBERING, styles=STYLES)
    assert text.split("\n\n") == [f"{label} x".strip() for label in labels]


def test_a_deleted_item_takes_no_number_and_a_number_is_apart_from_its_text(read):
    gone = p(DELETED, properties=numbered(1, 1) + w("rPr", w("del")))
    body = gone + p("340 seats", r("7", w("rStyle", val="Mark")), properties=numbered(1, 1))
    assert read(body, numbering=NUMBERING, styles=STYLES) == "1.1\t340 seats^7"


@pytest.mark.parametrize(
    ("count", "form", "text"),
    [(28, "lowerLetter", "bb"), (1994, "upperRoman", "MCMXCIV"), (7, "decimalZero", "07"), (112, "ordinal", "112th")],
)
def test_numerals(count, form, text):
    assert numeral(count, form) == text
    assert numeral(10**12, form) == str(10**12)


def test_notes_are_numbered_in_the_order_of_their_marks(read):
    def mark(kind, note_id):
        return r(w(f"{kind}Reference", id=note_id))

    footnotes = w("footnote", p("Of 30."), id=5) + w("footnote", p("Net."), id=9) + w("footnote", p("Gone."), id=7)
    body = p("12", mark("footnote", 9), "0", w("del", mark("footnote", 7)), mark("footnote", 5), mark("endnote", 5))
    text = read(body, footnotes=footnotes, endnotes=w("endnote", p("Audited."), id=5))
    assert text == "12[^1]0[^2][^i]\n\n[^1]: Net.\n\n[^2]: Of 30.\n\n[^i]: Audited."


def test_each_header_and_footer_that_is_printed_is_read_once(read):
    def section(**links):
        return w("sectPr", *(f'<w:{k[:-1]}Reference w:type="{v}" r:id="{k}"/>' for k, v in links.items()))

    body = p("Body", properties=section(header1="default", header2="first")) + section(footer1="default")
    footer = p("Page ", field(" PAGE ", "7"), ", in €000")
    text = read(body, header1=p("Draft"), header2=p("Switched off"), footer1=footer)
    assert text == "[Page header]\nDraft\n\nBody\n\n[Page footer]\nPage #, in €000"


def test_an_archive_with_no_document_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as archive:
        archive.writestr("notes.txt", "words")
    with pytest.raises(InputError, match="not a Word file"):
        read_word(tmp_path / "a.docx", ReadingOptions())
