import tracemalloc

import pytest

from agent.documents.decoding import MARK, MARKS, SAMPLE_BYTES, decode, decode_exactly, encoding_of, open_text
from agent.errors import InputError

TEXT = "name,price\nCafé “Noir”,£5 – €6\n"
FORMS = {"utf_8": TEXT.encode(), "cp1252": TEXT.encode("cp1252")}
FORMS |= {f"marked {name}": (MARK + TEXT).encode(name) for name in MARKS.values()}


def saved(exact):
    return (exact.mark + exact.text).encode(exact.encoding, "surrogateescape")


def streamed(path, encoding="cp1252"):
    with open_text(path, encoding_of(path, path.name, encoding)) as file:
        return file.read()


@pytest.mark.parametrize("form", FORMS)
def test_usual_encodings_are_read_unasked_in_every_way(tmp_path, form):
    (path := tmp_path / "a.csv").write_bytes(data := FORMS[form])
    exact = decode_exactly(data)
    assert decode(data, "a.csv") == streamed(path) == exact.text == TEXT
    assert saved(exact) == data


@pytest.mark.parametrize("data", [b"", *MARKS])
def test_a_mark_alone_is_an_empty_text(data):
    assert decode(data, "a") == decode_exactly(data).text == ""


@pytest.mark.parametrize(("text", "encoding"), [("имя\n", "cp1251"), ("名前、売上\n", "cp932"), ("Zoë\n", "mac_roman")])
def test_a_named_encoding_is_used_for_what_is_not_unicode(tmp_path, text, encoding):
    (path := tmp_path / "a.csv").write_bytes(data := text.encode(encoding))
    assert decode(data, "a", encoding) == streamed(path, encoding) == decode_exactly(data, encoding).text == text
    assert decode(text.encode(), "a", encoding) == text


@pytest.mark.parametrize("data", ["名前、売上。\n".encode("cp932") * 20, bytes(range(256)), TEXT.encode("utf_16_le")])
def test_nothing_is_guessed_and_nothing_is_logged(tmp_path, caplog, data):
    (path := tmp_path / "a.csv").write_bytes(data)
    for read in (lambda: decode(data, "a.csv"), lambda: streamed(path)):
        with pytest.raises(InputError, match=r"a\.csv is a binary file, or text in an unusual encoding"):
            read()
    assert not caplog.records


@pytest.mark.parametrize("end", [b"\xe9\n", b"\x81\n", "€".encode()[:2]])
def test_a_stray_byte_in_a_source_file_is_kept_and_spoils_nothing_else(end):
    exact = decode_exactly(TEXT.encode() + end)
    assert exact.text.startswith(TEXT)
    assert saved(exact) == TEXT.encode() + end


def test_a_large_file_is_judged_in_little_memory(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"plain,1\n" * 2**21 + TEXT.encode("cp1252"))
    decode(FORMS["cp1252"], "so that the library's import is not measured")
    tracemalloc.start()
    try:
        assert encoding_of(path, "a.csv") == "cp1252"
        assert tracemalloc.get_traced_memory()[1] < 8 * SAMPLE_BYTES
    finally:
        tracemalloc.stop()


def test_a_stray_byte_on_the_first_line_does_not_decide_a_source_files_encoding():
    assert decode_exactly(b"// \xa9 2001\n" + "// café, 日本\n".encode()).encoding == "utf_8"
