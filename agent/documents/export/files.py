"""Writes the copies of one document."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path

from agent.documents.export import html
from agent.documents.export.formats import FORMATS, formats_named
from agent.documents.export.source import CleanDocument, Copy, encoded, parse, title_of
from agent.documents.figures import Figure, strip
from agent.documents.figures.editing import verify
from agent.documents.figures.marks import flag
from agent.engine.files import write_atomically
from agent.errors import InputError, nearest


def export(
    document: Path,
    figures: Sequence[Figure],
    destination: Path,
    formats: Iterable[str] = (),
    *,
    with_evidence: bool = True,
    warn: Callable[[str], None] = lambda warning: None,
    templates: Mapping[str, bytes] | None = None,
) -> list[Path]:
    """Write a copy in each format to the folder `destination`, and NAME-evidence.html, which comes last.

    `figures` are those of `strip(text)`. With no `formats`, it writes the usual ones.
    """
    formats = list(formats) or formats_named([])
    for name in formats:
        if name not in FORMATS:
            raise InputError(f"There is no export format '{name}'.{nearest(name, FORMATS)}")
        if FORMATS[name].is_of_run:
            raise InputError(
                f"The {FORMATS[name].label} file is of a whole run. Use: journeyman export --format {name}"
            )
    refuse_own_folder(destination, document.parent)
    text = _read(document, figures)
    clean = flag(text, figures).replace("\r\n", "\n").lstrip("\ufeff")
    copies = {
        f"{document.stem}.{suffix}": _copy(document, clean, suffix, figures, templates or {})
        for suffix in FORMATS
        if suffix in formats
    }
    if with_evidence:
        copies[f"{document.stem}-evidence.html"] = Copy(encoded(html.evidence_page(text, figures, document)))
    save(copies, destination)
    for name, copy in copies.items():
        for warning in copy.warnings:
            warn(f"{name}: {warning}")
    return [destination / name for name in copies]


def _copy(document: Path, text: str, suffix: str, figures: Sequence[Figure], templates: Mapping[str, bytes]) -> Copy:
    tokens = parse(text, document.parent)
    title = title_of(tokens) or encoded(document.stem).decode()
    writer = import_module(f"{__package__}.{FORMATS[suffix].module}")
    copy: Copy = writer.write(CleanDocument(text, tokens, title, document.parent, figures, templates))
    return copy


def refuse_own_folder(destination: Path, own: Path) -> None:
    if destination.resolve() == own.resolve():
        raise InputError(f"Exporting to {destination} would replace the run's own files. Choose another folder.")


def save(copies: dict[str, Copy], destination: Path) -> None:
    files = {name: content for copy in copies.values() for name, content in copy.beside.items()}
    files |= {name: copy.content for name, copy in copies.items()}
    try:
        for name, content in files.items():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(destination / name, content)
    except OSError as error:
        raise InputError(f"Cannot write to {destination}: {error.strerror}. Choose another folder.") from error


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
