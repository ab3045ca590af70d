"""The user's own Word and PowerPoint files, whose look the copies take, and which a workspace remembers."""

import zipfile
from collections.abc import Iterable, Mapping
from io import BytesIO
from pathlib import Path

from agent.documents.packed import office_file
from agent.engine.files import write_atomically
from agent.errors import InputError

Templates = Mapping[str, bytes]  # by the suffix of the format that each is for

NONE = "none"  # in place of a file, it asks for the built-in look
LARGEST = 50 << 20
PROGRAMS = {"docx": "Word", "pptx": "PowerPoint"}
_FORMATS = {".docx": "docx", ".dotx": "docx", ".pptx": "pptx", ".potx": "pptx"}
# A .dotx or .potx differs from a document in this alone, and the libraries open only documents.
_KINDS = {
    b"wordprocessingml.template.main": b"wordprocessingml.document.main",
    b"presentationml.template.main": b"presentationml.presentation.main",
}


def remembered(workspace: Path) -> Templates:
    places = {suffix: _place(workspace, suffix) for suffix in PROGRAMS}
    return {suffix: place.read_bytes() for suffix, place in places.items() if place.is_file()}


def remember(workspace: Path, templates: Templates) -> None:
    """In place of all that it had."""
    try:
        for suffix in PROGRAMS:
            place = _place(workspace, suffix)
            if suffix in templates:
                place.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(place, templates[suffix])
            else:
                place.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot keep the template in {workspace}: {error.strerror}.") from error


def chosen(given: Iterable[str], earlier: Templates) -> Templates:
    """Each file takes the place of the earlier one of its kind."""
    templates = dict(earlier)
    for name in given:
        if name.lower() == NONE:
            templates.clear()
        else:
            path = Path(name).expanduser()
            templates[format_of(path)] = _read(path)
    return templates


def format_of(path: Path) -> str:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(
            f"{path.name} cannot be a template. Give a Word or PowerPoint file ({', '.join(_FORMATS)}), "
            f"or '{NONE}' for the built-in look."
        )
    return _FORMATS[path.suffix.lower()]


def _place(workspace: Path, suffix: str) -> Path:
    return workspace / "templates" / f"template.{suffix}"


def _read(path: Path) -> bytes:
    import docx

    from agent.documents.export.deck.look import look_of

    suffix = format_of(path)
    if not path.is_file():
        raise InputError(f"There is no template {path}. Check the path.")
    if path.stat().st_size > LARGEST:
        raise InputError(f"{path.name} is over {LARGEST >> 20} MB. Save a copy without its slides or pages.")
    with office_file(path, PROGRAMS[suffix]):
        content = _as_document(path)
        if suffix == "docx":
            docx.Document(BytesIO(content))
        else:
            look_of(content)
    return content


def _as_document(path: Path) -> bytes:
    result = BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as copy:
        for member in source.infolist():
            part = source.read(member)
            if member.filename == "[Content_Types].xml":
                for template, document in _KINDS.items():
                    part = part.replace(template, document)
            copy.writestr(member, part)
    return result.getvalue()
