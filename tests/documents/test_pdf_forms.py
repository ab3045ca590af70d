import pytest

from agent.documents.options import ReadingOptions
from agent.documents.packed import read_pdf

FONT = "<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"


def stream(text):
    return f"<</Length {len(text)}>>\nstream\n{text}\nendstream"


@pytest.fixture
def read(tmp_path):
    def read(drawn, *annotations, more=(), form=""):
        """The annotations are objects 5 and on, and `more` follow them."""
        references = " ".join(f"{5 + index} 0 R" for index in range(len(annotations)))
        objects = [
            f"<</Type/Catalog/Pages 2 0 R/AcroForm<<{form}>>>>",
            "<</Type/Pages/Kids[3 0 R]/Count 1>>",
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Annots[{references}]/Resources{FONT}>>",
            stream(f"BT /F1 12 Tf 50 700 Td {drawn} ET"),
            *annotations,
            *more,
        ]
        text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
        for number, body in enumerate(objects, 1):
            table += f"{len(text):010} 00000 n \n"
            text += f"{number} 0 obj\n{body}\nendobj\n"
        size = len(objects) + 1
        text += f"xref\n0 {size}\n{table}trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF"
        (tmp_path / "a.pdf").write_text(text)
        return read_pdf(tmp_path / "a.pdf", ReadingOptions()).partition("\n\n[Filled in")[2].split("\n")[1:]

    return read


def widget(entries, left=150, bottom=695, width=100):
    return f"<</Subtype/Widget{entries}/Rect[{left} {bottom} {left + width} {bottom + 16}]>>"


def tick(name, left, state):
    return widget(f"/FT/Btn/T({name})/V/{state}/AP<</N<</On 4 0 R/Off 4 0 R>>>>", left, width=12)


@pytest.mark.parametrize(
    ("entries", "lines"),
    [
        ("/FT/Tx/T(a)/V(4,250.00)", ["Betrag: 4,250.00 [field: a]"]),
        ("/FT/Tx/T(a)/TU(Betrag)/V<FEFF20AC0035>", ["Betrag: €5"]),
        ("/FT/Tx/T(betrag)/V(12\\r340)", ["Betrag: 12", "340"]),
        ("/FT/Ch/T(betrag)/V[(1)(3)]/Opt[[(1)(Low)][(2)(Mid)][(3)(High)]]", ["Betrag: Low; High"]),
        ("/FT/Btn/T(betrag)/V/Yes", ["☒ Betrag"]),
        ("/FT/Btn/T(betrag)/AS/Off", ["☐ Betrag"]),
        ("/FT/Sig/T(betrag)/V<</Name(Kiln Works)>>", ["Betrag: [has a digital signature, not verified] Kiln Works"]),
        ("/FT/Tx/T(blank)/DV(9)", []),
        ("/FT/Tx/T(hidden)/F 2/V(9)", []),
        ("/FT/Tx/T(password)/Ff 8192/V(9)", []),
        ("/FT/Btn/T(submit)/Ff 65536", []),
        ("/FT/Tx/T(circle)/Parent 5 0 R", []),
    ],
)
def test_a_field(read, entries, lines):
    assert read("(Betrag:) Tj", widget(entries)) == lines


@pytest.mark.parametrize(
    "drawn",
    [
        "(Net) Tj 220 0 Td (Tax) Tj",
        "(N) Tj 8 0 Td (et) Tj 212 0 Td (Tax: ) Tj",
        "(Net: ____________________________ Tax: ______) Tj",
        "100 16 Td (Net) Tj 200 0 Td (Tax) Tj",
    ],
)
def test_each_value_gets_its_own_label(read, drawn):
    fields = widget("/FT/Tx/T(b)/V(20)", 350), widget("/FT/Tx/T(a)/V(100)")
    assert read(drawn, *fields) == ["Net: 100 [field: a]", "Tax: 20 [field: b]"]


def test_a_label_that_may_be_another_field_s_is_not_taken(read):
    assert read("100 26 Td (Name) Tj 0 -42 Td (Date) Tj", widget("/FT/Tx/T(a)/V(7)")) == ["a: 7"]


@pytest.mark.parametrize("drawn", ["65 0 Td (Yes) Tj 60 0 Td (No) Tj", "25 0 Td (Yes) Tj 60 0 Td (No) Tj"])
def test_ticks_have_their_labels_on_either_side(read, drawn):
    assert read(drawn, tick("a", 100, "Off"), tick("b", 160, "On")) == ["☐ Yes [field: a]", "☒ No [field: b]"]


def test_radio_buttons_go_by_the_value_of_their_group(read):
    buttons = (widget(f"/Parent 7 0 R/AS/Off/AP<</N<</{n} 4 0 R>>>>", 100 + 50 * n, width=12) for n in (0, 1))
    group = "<</FT/Btn/Ff 32768/T(Billing)/V/1/Opt[(Monthly)(Yearly)]/Kids[5 0 R 6 0 R]>>"
    lines = read("", *buttons, more=[group], form="/Fields[7 0 R]")
    assert lines == ["☐ Billing: Monthly", "☒ Billing: Yearly"]


def test_text_that_was_typed_on_the_page(read):
    plain = "<</Subtype/FreeText/Contents(30 days)/Rect[150 695 250 711]>>"
    rich = "<</Subtype/FreeText/RC(<body><p>12</p><p>340</p></body>)/Rect[150 95 250 111]>>"
    assert read("(Notice) Tj", rich, plain) == ["Notice: 30 days", "12", "340"]


def test_values_that_are_on_no_page(read):
    assert read("(x) Tj", more=["<</FT/Tx/T(Total)/V(75)>>"], form="/Fields[5 0 R]") == ["Total: 75"]
    data = '<x:datasets xmlns:x="http://www.xfa.org/schema/xfa-data/1.0/"><x:data><f><Total>75</Total></f></x:data>'
    xfa = stream(f"{data}</x:datasets>")
    assert read("(Please wait) Tj", more=[xfa], form="/XFA[(datasets) 5 0 R]") == ["Total: 75"]


def test_a_damaged_form_is_named_and_the_page_is_still_read(read, tmp_path):
    read("(Terms) Tj", more=["<</Length 1/Filter/Unknown>>\nstream\nx\nendstream"], form="/XFA 5 0 R")
    assert read_pdf(tmp_path / "a.pdf", ReadingOptions()).startswith("Terms\n\n[A form is damaged")
