"""`check` against files, as a script and a person meet it."""

import docx
import pytest

from tests.documents.test_text import pdf
from tests.support.exports import invoices
from tests.support.terminal import terminal

DRAFT = "# October 2026\r\n\r\nWe have 873 [unsupported] offices.\r\n\r\nMRR was $1,000 in October.\r\n"


@pytest.fixture
def exports(tmp_path):
    (tmp_path / "exports").mkdir()
    (tmp_path / "exports/notes.md").write_text("MRR was $1,000 in October 2026.")
    (tmp_path / "exports/draft.md").write_bytes(DRAFT.encode())
    return tmp_path / "exports"


def test_positions_are_the_files_own_and_no_form_of_the_document_backs_it(journeyman, exports):
    (exports / "backup.md").write_bytes(DRAFT.encode())
    memo = docx.Document()
    memo.add_paragraph("We have 873 offices. MRR was $1,000 in October. We have 4 dogs.")
    memo.save(exports / "earlier.docx")
    first = journeyman("check", "exports/draft.md", "--input", "exports", "--annotate", "exports/checked.html")
    assert first.status == 1
    assert first.out.index("line 3  We have 873 offices.") < first.out.index("draft.md: 1 to fix. 2 claims")

    printed = journeyman("check", "exports/draft.md", "--input", "exports", "--json").json
    assert [(DRAFT[one["start"] : one["end"]], one["place"], one["status"]) for one in printed["figures"]] == [
        ("873", "line 3", "unsupported"),
        ("$1,000", "line 5", "sourced"),
    ]
    left_out = [notice.split()[0] for notice in printed["notices"] if "not used as a source" in notice]
    assert left_out == ["backup.md", "checked.html", "earlier.docx"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.md --input exports", "There is no file absent.md"),
        ("exports/draft.md", "no input and no run"),
        ("exports/draft.md --set period=2026-10", "describe inputs, and there are none"),
        ("exports/draft.md --input exports --run last", "but not both"),
        ("sales.csv --input exports", "is a table. Name the document first"),
        ("empty.md --input exports", "holds no text"),
        ("scan.pdf --input exports", "is a scanned PDF"),
        ("exports/draft.md --input exports --set perod=2026-10", "Did you mean 'period'"),
        ("exports/draft.md --input exports --annotate copy.docx", "Only a Word document"),
        ("exports/draft.md --input exports --annotate copy.pdf", "draft-checked.html"),
        ("page.html --input exports --annotate ./page.html", "the document itself"),
        ("exports/draft.md --input exports page.html --annotate page.html", "one of the inputs"),
    ],
)
def test_a_slip_is_named(journeyman, tmp_path, exports, words, message):
    (tmp_path / "empty.md").write_text("\n")
    (tmp_path / "sales.csv").write_text("amount\n5\n")
    pdf(tmp_path / "scan.pdf", "")
    (tmp_path / "page.html").write_text("<p>MRR was $5.</p>")
    ended = journeyman("check", *words.split())
    assert (ended.status, message in ended.err) == (2, True), ended.err
    assert (tmp_path / "page.html").read_text() == "<p>MRR was $5.</p>"


def test_a_person_tries_the_sample_and_then_settles_a_doubt_about_their_own_exports(tmp_path, exports):
    (exports / "notes.md").unlink()
    (exports / "invoices.csv").write_text(invoices("x1,2026-10-20,c11,month,50.00,USD,escrow"))
    pdf(tmp_path / "my update.pdf", "MRR was $1,050 in October.")
    with terminal(tmp_path) as person:
        person.type("", "d")
        person.type("document", "s")
        person.see("draft-update.md: 3 to fix")
        assert "$47,658 → $48,265  contradicted, in 2 places" in person.text
        person.type("", "d")
        person.type("document", "my update.pdf")
        person.type("files", "exports")
        person.type("answer", "1")
        person.type("readings", "n")
        person.see("my update.pdf: no flags")
        person.see("/check 'my update.pdf' --input exports --annotate")
