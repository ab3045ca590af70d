"""A run's documents as they are now, since a person may edit them during a review, with each figure's source."""

import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.documents.export import html
from agent.documents.export.files import export
from agent.documents.export.formats import FORMATS
from agent.documents.export.source import parse
from agent.documents.options import ReadingOptions
from agent.engine.files import file_hash
from agent.engine.secrets import Redactor
from agent.engine.state import RunState
from agent.errors import InputError
from agent.html import Markup
from agent.run.details import RunKind
from agent.run.documents import ANSWER, Figure
from agent.server.page.drawing import draw, key
from agent.writing import checking
from agent.writing.evidence import checker

MOST_SHOWN = 20
COPIES = {suffix: FORMATS[suffix].label for suffix in reversed(FORMATS)}


@dataclass(frozen=True)
class Prose:
    html: Markup
    has_sources: bool  # its figures are marked, and their sources stand beside it


class Documents:
    """Blocking. `folder` holds the run's files."""

    def __init__(self, state: RunState, folder: Path, cache: Path, reading: ReadingOptions) -> None:
        self._state, self._folder, self._cache, self._reading = state, folder, cache, reading
        self._checked = checking.checked_documents(state)
        self._names = [name for name in state.files if self._is_shown(name)]

    def _is_shown(self, name: str) -> bool:
        kind = self._state.created.kind
        if kind == RunKind.CODE:
            return False
        # What a graph's own code wrote has not been checked, because the journal cannot see into that code.
        return name in self._checked or (kind == RunKind.GRAPH and checking.is_document(name))

    def show(self, place: str) -> Markup:
        """Each `place` remembers by itself which documents are open, so that a review starts with all in sight."""
        names = self._names[:MOST_SHOWN]
        # The last is usually the result, and when it is open it hides no other's name.
        documents = [self._document(name, place, is_open=name == names[-1]) for name in names]
        return draw("documents.html", documents=documents, more=len(self._names) - len(names))

    def answer(self, text: str) -> Prose:
        """The run's answer, with the sources of its figures if it is the text that was checked."""
        figures = checking.figures_of(self._state).get(ANSWER, [])
        return _prose(text, figures if _are_in(figures, text) else [], self._folder, "answer-")

    def copy(self, name: str, suffix: str) -> bytes:
        """What `export` would write."""
        if suffix not in FORMATS:
            raise InputError(f"There is no format {suffix[:100]!r}. Ask for one of: {', '.join(FORMATS)}.")
        _, figures = self._read(name)
        if not checking.is_document(name):
            raise InputError(f"{name} is not Markdown or text. Download it from the list of files.")
        with TemporaryDirectory() as scratch:
            return export(self._folder / name, figures, Path(scratch), [suffix])[0].read_bytes()

    def edited(self) -> list[str]:
        """Those that a person has changed since the run wrote them."""
        return [name for name in self._names if (self._folder / name).is_file() and self._is_edited(name)]

    def _is_edited(self, name: str) -> bool:
        return file_hash(self._folder / name) != self._state.files[name]

    def as_it_is(self, name: str) -> bytes:
        self._read(name)  # for its refusals
        return (self._folder / name).read_bytes()

    def _document(self, name: str, place: str, is_open: bool) -> Markup:
        try:
            text, figures = self._read(name)
        except InputError as error:
            return draw("note.html", text=str(error))
        return draw(
            "document.html",
            run_id=self._state.run_id,
            name=name,
            stem=Path(name).stem,
            place=place,
            is_open=is_open,
            prose=_prose(text, figures, (self._folder / name).parent, f"{key(name)}-"),
            tally=html.tally(figures),
            caveat=html.CAVEAT,
            copies=COPIES if checking.is_document(name) else {},
        )

    def _read(self, name: str) -> tuple[str, list[Figure]]:
        path = self._folder / name
        if name not in self._names or not (path.resolve().is_relative_to(self._folder.resolve()) and path.is_file()):
            raise InputError(f"The run's folder has no document {name}. It may have been moved or deleted.")
        if path.stat().st_size > checking.LARGEST_FORMATTED:
            raise InputError(f"{name} is too large to show. Download it from the list of files.")
        text = checking.read_document(self._folder, name, self._reading)
        if Redactor().finds(text):
            raise InputError(f"{name} holds one of this server's keys, so it is not shown. Take the key out.")
        return text, self._figures(name, text)

    def _figures(self, name: str, text: str) -> list[Figure]:
        """Those of its last check or, if it has been edited since, of a new one."""
        if name not in self._checked:
            return []
        figures = self._checked[name]
        if not self._is_edited(name) and _are_in(figures, text):
            return figures
        return checker(self._state, self._cache, self._reading)(text, name)


def _are_in(figures: list[Figure], text: str) -> bool:
    return all(text[figure.start : figure.end] == figure.text for figure in figures)


def _prose(text: str, figures: list[Figure], folder: Path, anchor_prefix: str) -> Prose:
    if not figures:
        return Prose(_demoted(html.render(parse(text, folder))), has_sources=False)
    _, columns = html.evidence(text, figures, folder, anchor_prefix)
    return Prose(_demoted(columns), has_sources=True)


def _demoted(document: Markup) -> Markup:
    """A document's headings rank below the page's own."""
    return Markup(re.sub(r"(</?h)([1-6])>", lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}>", document))
