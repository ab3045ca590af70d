"""Which kind of annotated copy a file's name asks for, and where one may be written."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from agent.documents.findings import Findings
from agent.documents.text import WEB_PAGES
from agent.engine.files import write_atomically
from agent.errors import InputError

WORD = ".docx"


def suggested_name(document: Path) -> Path:
    return Path(f"{document.stem}-checked{WORD if _is_word(document) else '.html'}")


def refuse_unfit(target: Path, document: Path, inputs: Iterable[Path]) -> None:
    """To call before the check, so that no work is lost to a slip in the name."""
    advice = f"Give --annotate a name such as {suggested_name(document)}."
    if target.is_dir():
        raise InputError(f"{target} is a folder. {advice}")
    if target.exists() and target.samefile(document):
        raise InputError(f"{target} is the document itself, which is never overwritten. {advice}")
    if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{target} is one of the inputs, which are never overwritten. Move it, or give another name.")
    if _is_word(target) and not _is_word(document):
        raise InputError(f"Only a Word document can get Word comments, and {document.name} is not one. {advice}")
    if not _is_word(target) and target.suffix.lower() not in WEB_PAGES:
        raise InputError(f"An annotated copy is an .html page, or a .docx copy of a Word document. {advice}")
    if not target.absolute().parent.is_dir():
        raise InputError(f"There is no folder {target.parent} to write {target.name} in. Make it first.")


def write_annotated(target: Path, document: Path, findings: Findings, notices: Sequence[str]) -> None:
    """Blocking."""
    if _is_word(target):
        from agent.documents.annotated.comments import with_comments  # each kind's libraries are slow to import

        content = with_comments(document, findings, notices)
    else:
        from agent.documents.annotated.page import page

        content = page(document, findings, notices)
    try:
        write_atomically(target, content)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror or error}.") from error


def _is_word(path: Path) -> bool:
    return path.suffix.lower() == WORD
