"""The check of a document that Journeyman did not write, against files, with no run and no model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agent.documents import figures
from agent.documents.figures.inputs import gather
from agent.documents.formats import TableFormat, format_of
from agent.documents.options import ReadingOptions
from agent.documents.periods import parse_period
from agent.documents.pieces import Alignment, Visible
from agent.documents.text import read_visible
from agent.documents.told import Told
from agent.documents.twins import Wording
from agent.engine.files import InputFile, file_hash
from agent.errors import InputError
from agent.run.documents import Figure

LONGEST = 2 * 2**20  # characters
MOST_NAMED = 8


@dataclass(frozen=True)
class Checked:
    document: Visible
    figures: list[Figure]
    notices: list[str]

    @property
    def text(self) -> str:
        """The document as it was read, which the figures' positions refer to."""
        return self.document.text


def check_file(
    path: Path,
    inputs: Sequence[InputFile],
    cache: Path,
    reading: ReadingOptions,
    told: Told,
    parameters: Mapping[str, Any],
) -> Checked:
    """Blocking. Of the parameters it reads context, period and amounts_in."""
    document, digest = open_document(path, reading), file_hash(path)
    others = [given for given in inputs if given.sha256 != digest]
    checked = check_text(figures.strip(document.text), others, cache, reading, told, parameters)
    copies = [given.name for given in inputs if given.sha256 == digest and Path(given.path) != path.resolve()]
    notices = [f"{name} is a copy of the document, so it was not used as a source." for name in copies]
    if inputs and not others:
        notices.append("A document is never its own source, and there is no other input.")
    return Checked(document, placed_in(document, checked.figures), notices + checked.notices + unread(document))


def check_text(
    text: str,
    inputs: Sequence[InputFile],
    cache: Path,
    reading: ReadingOptions,
    told: Told,
    parameters: Mapping[str, Any],
) -> Checked:
    """Blocking."""
    period = parse_period(parameters["period"]) if parameters.get("period") else None
    context, amounts_in = str(parameters.get("context") or ""), parameters.get("amounts_in")
    twins = _twins(text, inputs, reading)
    sources = [given for given in inputs if given not in twins]
    gathered = gather(sources, cache, reading, told, context=context, period=period, amounts_in=amounts_in)
    notices = [
        f"{given.name} was not used as a source: most of its sentences with figures are the document's own."
        for given in twins
    ]
    return Checked(Visible(text), figures.check(text, gathered.evidence), notices + gathered.notices)


def open_document(path: Path, reading: ReadingOptions) -> Visible:
    """Blocking. Refuses what cannot be checked, and says why."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the document first, and give what backs it with --input.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if is_table(path):
        raise InputError(f"{path.name} is a table. Name the document first, and give tables with --input.")
    document = read_visible(path, reading)
    if not any(map(str.isalnum, document.text)):
        advice = "Text in pictures is not read, so give the original." if unread(document) else "Check the path."
        raise InputError(f"{path.name} holds no text, so there is nothing to check. {advice}")
    if len(document.text) > LONGEST:
        raise InputError(f"{path.name} has over {LONGEST >> 20} MB of text, the limit for a check. Split it.")
    return document


def placed_in(document: Visible, found: list[Figure]) -> list[Figure]:
    """Figures are found in a text without the marks of an earlier check. This gives their positions with them."""
    stripped = figures.strip(document.text)
    if document.text.startswith(stripped):
        return found
    alignment, placed = Alignment(stripped, document.text), []
    for figure in found:
        start, end = alignment.span(figure.start, figure.end) or (figure.start, figure.end)
        line = document.text.count("\n", 0, start) + 1
        placed.append(replace(figure, start=start, end=end, line=line, text=document.text[start:end]))
    return placed


def unread(document: Visible) -> list[str]:
    """A notice of what the check could not see, so that it does not pass for checked."""
    missed = list(dict.fromkeys(f"{piece.unread} ({piece.place})" for piece in document.pieces if piece.unread))
    more = f", and {len(missed) - MOST_NAMED:,} more" if missed[MOST_NAMED:] else ""
    return [f"Not read, so not checked: {', '.join(missed[:MOST_NAMED])}{more}."] if missed else []


def is_table(path: Path) -> bool:
    kind = format_of(path)
    return isinstance(kind, TableFormat) and not kind.may_be_prose


def _twins(text: str, inputs: Sequence[InputFile], reading: ReadingOptions) -> list[InputFile]:
    documents = [given for given in inputs if not is_table(Path(given.path))]
    if not documents:
        return []
    own, twins = Wording(text), []
    for given in documents:
        try:
            other = read_visible(Path(given.path), reading).text
        except InputError:  # it is no source either, and gathering the sources says why
            continue
        if len(other) <= LONGEST and own.is_twin_of(Wording(figures.strip(other))):
            twins.append(given)
    return twins
