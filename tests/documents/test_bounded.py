"""Files that are small on disk and huge in memory, and the process that reads them."""

import os
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docx
import openpyxl
import pytest

from agent.documents import bounded, text
from agent.documents.bounded import ReaderLimits, UnreadableError, run_bounded
from agent.documents.options import ReadingOptions
from agent.documents.tables import load_readable
from agent.errors import InputError
from tests.documents.test_text import pdf
from tests.support.tables import contents, given, load

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux only")
SMALL = ReaderLimits(seconds=5, memory=300 * 2**20)


def read_file(name):
    return Path(name).read_text()


def word_file(path, paragraphs):
    docx.Document().save(path.with_name("empty.docx"))
    with zipfile.ZipFile(path.with_name("empty.docx")) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<w:body>", b"<w:body>" + b"<w:p/>" * paragraphs))
    return path


def test_a_word_file_of_too_many_elements_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.docx is too large: it holds over 10,000,000 XML elements"):
        text.read_text(word_file(tmp_path / "a.docx", 10_000_001), ReadingOptions())


@on_linux
def test_a_word_file_that_needs_too_much_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(bounded, "BASE_MEMORY", 150 * 2**20)
    with pytest.raises(InputError, match=r"a\.docx cannot be read: it is too large.*MB of memory.*Split it"):
        text.read_text(word_file(tmp_path / "a.docx", 3_000_000), ReadingOptions())


def test_a_pdf_that_takes_too_long_is_refused_and_the_next_is_read(tmp_path, monkeypatch):
    slow = pdf(tmp_path / "slow.pdf", "a) Tj (" * 1_000_000)
    monkeypatch.setattr(text, "BASE_SECONDS", 1)
    monkeypatch.setattr(bounded, "SECONDS_PER_MB", 0)
    with pytest.raises(InputError, match=r"slow\.pdf cannot be read: it is too large: reading it takes over 1 sec"):
        text.read_text(slow, ReadingOptions())
    monkeypatch.undo()
    assert text.read_text(pdf(tmp_path / "quick.pdf", "Hello"), ReadingOptions()) == "Hello"


def test_a_stray_cell_in_the_far_corner_spoils_no_other_input(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", "b"
    book.save(tmp_path / "corner.xlsx")
    inputs = [given(tmp_path, "corner.xlsx"), given(tmp_path, "fine.csv", "a\n" + "1\n" * 9000)]
    tables, problems = load_readable(inputs, tmp_path / "cache", ReadingOptions())
    assert [(table.name, table.rows) for table in tables] == [("fine", 9000)]
    assert "too large" in problems[inputs[0]] and "stray cell" in problems[inputs[0]]


def test_a_job_does_not_wait_for_another(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (tmp_path / "plain").write_text("second")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(run_bounded, read_file, str(pipe), limits=ReaderLimits(60, 2**31), advice="")
        with pipe.open("w") as writer:
            assert (
                run_bounded(read_file, str(tmp_path / "plain"), limits=ReaderLimits(60, 2**31), advice="") == "second"
            )
            writer.write("first")
        assert first.result() == "first"


def test_the_reader_gets_no_key_and_its_crash_is_an_error(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    assert run_bounded(os.getenv, "OPENAI_API_KEY", limits=SMALL, advice="") is None
    with pytest.raises(UnreadableError, match=r"its reader failed \(exit status 3\)"):
        run_bounded(os._exit, 3, limits=SMALL, advice="")


def test_a_table_of_the_most_columns_is_within_the_limits(tmp_path):
    table = load(tmp_path, ",".join(f"c{n}" for n in range(2000)) + "\n" + "1," * 1999 + "7\n")
    assert (len(table.columns), table.columns[-1].maximum) == (2000, 7)


def test_each_column_of_a_wide_table_keeps_its_own_type_and_values(tmp_path):
    kinds = [
        ("1", "2", 1, 2),
        ("$1.50", "", 1.5, None),
        ("x", "y", "x", "y"),
        ("2026-01-31", "", "2026-01-31", None),
    ]
    columns = [(f"c{n}", *(kinds[n % 4] if n % 5 else (str(n), "0", n, 0))) for n in range(300)]
    rows = [list(row) for row in zip(*columns, strict=True)]
    table = load(tmp_path, "".join(",".join(row) + "\n" for row in rows[:3]))
    assert contents(table) == [rows[0], *rows[3:]]
    assert [column.maximum for column in table.columns] == [max(filter(None, c[3:]), default=0) for c in columns]
