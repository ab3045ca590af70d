import subprocess
import sys
from types import SimpleNamespace

import pytest

from agent.documents.export.files import export
from agent.documents.export.formats import FORMATS, Format, formats_named
from agent.documents.export.source import Copy
from agent.errors import InputError


def test_a_format_goes_by_its_suffix_or_its_label():
    assert formats_named(["Word", " .MD,html"]) == ["docx", "md", "html"]
    assert formats_named([]) == ["md", "html", "docx"]
    with pytest.raises(InputError, match=r"There is no format 'doc'.*docx"):
        formats_named(["doc"])


def test_a_line_in_the_table_and_a_module_make_a_format(tmp_path, monkeypatch):
    writer = SimpleNamespace(write=lambda document: Copy(document.title.encode(), beside={"a/b.png": b"chart"}))
    monkeypatch.setitem(sys.modules, "agent.documents.export.title_only", writer)
    monkeypatch.setitem(FORMATS, "ttl", Format("Title", "title_only"))
    (tmp_path / "note.md").write_text("# Hello\n")
    files = export(tmp_path / "note.md", [], tmp_path / "out", formats_named(["title"]), with_evidence=False)
    assert [(file.name, file.read_text()) for file in files] == [("note.ttl", "Hello")]
    assert (tmp_path / "out/a/b.png").read_text() == "chart"


def test_the_table_is_read_without_loading_any_writer():
    code = "import sys, agent.documents.export.formats; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"markdown_it", "jinja2", "docx", "agent.documents.figures"} & {*loaded}
