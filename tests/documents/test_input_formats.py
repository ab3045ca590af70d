import pytest

from agent.documents.formats import FORMATS, DocumentFormat, TableFormat, UnreadFormat, format_of, load_reader


@pytest.mark.parametrize("reader", sorted({one.reader for one in FORMATS if one.reader}))
def test_every_reader_in_the_table_exists(reader):
    assert callable(load_reader(reader))


def test_a_suffix_belongs_to_one_format():
    suffixes = [suffix for one in FORMATS for suffix in one.suffixes.split()]
    assert len(suffixes) == len(set(suffixes))
    assert all(suffix.startswith(".") and suffix == suffix.lower() for suffix in suffixes)


def test_a_file_is_known_by_its_name_in_any_letter_case():
    kinds = [type(format_of(name)) for name in ("a.XLSX", "b/a.Pdf", "a.png", "a.md")]
    assert kinds == [TableFormat, DocumentFormat, UnreadFormat, type(None)]
    assert format_of("a.rtf").refusal.endswith("Save it as PDF or .docx or .pptx")
