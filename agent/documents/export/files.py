"""Writes the copies of one document."""

from collections.abc import Sequence
from pathlib import Path

from agent.documents.figures import Figure, strip
from agent.documents.figures.editing import verify
from agent.documents.figures.marks import flag
from agent.engine.files import write_atomically
from agent.errors import InputError, nearest

FORMATS = ("md", "html", "docx")


def export(
    document: Path, figures: Sequence[Figure], destination: Path, formats: Sequence[str] = FORMATS
) -> list[Path]:
    """Write NAME.md, NAME.html and NAME.docx to the folder `destination`, and NAME-evidence.html, which comes last.

    `figures` are those of `strip(text)`. The Markdown copy's charts are copied beside it.
    """
    from agent.documents.export import html, source

    for name in formats:
        if name not in FORMATS:
            raise InputError(f"There is no export format '{name}'.{nearest(name, FORMATS)}")
    if destination.resolve() == document.parent.resolve():
        raise InputError(f"Exporting to {destination} would replace the run's own files. Choose another folder.")
    text = _read(document, figures)
    clean = flag(text, figures).replace("\r\n", "\n").lstrip("\ufeff")
    tokens = source.parse(clean, document.parent)
    title = source.title_of(tokens) or _encoded(document.stem).decode()
    copies: dict[str, bytes] = {}
    charts: dict[str, bytes] = {}
    if "md" in formats:
        markdown, images = source.safe_markdown(clean, document.parent)
        copies[f"{document.stem}.md"] = _encoded(markdown)
        charts = {image.name: image.content for image in images}
    if "html" in formats:
        copies[f"{document.stem}.html"] = _encoded(html.clean_page(tokens, title))
    if "docx" in formats:
        from agent.documents.export.word import word_file

        copies[f"{document.stem}.docx"] = word_file(tokens, title)
    copies[f"{document.stem}-evidence.html"] = _encoded(html.evidence_page(text, figures, document))
    try:
        for name, content in (charts | copies).items():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(destination / name, content)
    except OSError as error:
        raise InputError(f"Cannot write to {destination}: {error.strerror}. Choose another folder.") from error
    return [destination / name for name in copies]


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # the name of the document, or of an input, may not be valid UTF-8


def _read(document: Path, figures: Sequence[Figure]) -> str:
    try:
        content = document.read_bytes().decode()
    except OSError as error:
        raise InputError(f"Cannot read {document}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{document} is not UTF-8 text. Save it as UTF-8 and export again.") from error
    # Positions depend on whether the reader kept a Windows editor's line endings and byte order mark.
    unix = content.replace("\r\n", "\n")
    readings = [strip(text) for text in (content, unix, content.lstrip("\ufeff"), unix.lstrip("\ufeff"))]
    text = next((text for text in readings if all(text[f.start : f.end] == f.text for f in figures)), readings[0])
    verify(text, figures)
    return text
