"""A run's documents as they are now, since a person may edit them during a review, with each figure's source."""

from functools import cached_property
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from agent.documents.export import html
from agent.documents.export.formats import FORMATS
from agent.documents.export.source import encoded
from agent.documents.export.templates import remembered
from agent.documents.options import ReadingOptions
from agent.engine.files import file_hash
from agent.engine.secrets import Redactor
from agent.engine.state import RunState
from agent.errors import InputError
from agent.html import Markup
from agent.run.details import RunKind
from agent.run.documents import ANSWER, Figure
from agent.server.page.drawing import draw, key
from agent.server.page.prose import Prose, prose_of
from agent.writing import checking
from agent.writing.evidence import checker
from agent.writing.exporting import Download, one_copy
from agent.writing.run_facts import has_numbers

MOST_SHOWN = 20
COPIES = {suffix: FORMATS[suffix].label for suffix in reversed(FORMATS) if not FORMATS[suffix].is_of_run}


class Documents:
    """Blocking. `folder` holds the run's files, and `workspace` the company's templates."""

    def __init__(self, state: RunState, folder: Path, workspace: Path, cache: Path, reading: ReadingOptions) -> None:
        self._state, self._folder, self._workspace = state, folder, workspace
        self._cache, self._reading = cache, reading
        self._checked = checking.checked_documents(state)
        # A use case's own documents come last, in its order, which ends with the one that the others lead up to.
        ranks = {wanted.file: rank for rank, wanted in enumerate(state.details.deliverables, start=1)}
        self._names = sorted(filter(self._is_shown, state.files), key=lambda name: ranks.get(name, 0))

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
        return prose_of(text, figures if _are_in(figures, text) else [], self._folder, "answer-")

    @cached_property
    def has_workbook(self) -> bool:
        return has_numbers(self._state)

    def copy(self, name: str, suffix: str, with_charts: bool) -> Download:
        """What `export` would write. Charts that it would put beside the copy come with it in a ZIP, or not at all."""
        if suffix not in COPIES:
            raise InputError(f"There is no format {suffix[:100]!r}. Ask for one of: {', '.join(FORMATS)}.")
        _, figures = self._exportable(name)
        made = one_copy(self._folder / name, figures, suffix, remembered(self._workspace))
        own_name = f"{Path(name).stem}.{suffix}"
        if with_charts or made.name == own_name:
            return made
        with ZipFile(BytesIO(made.content)) as packed:
            return Download(own_name, packed.read(own_name))

    def evidence(self, name: str) -> Download:
        text, figures = self._exportable(name)
        page = html.evidence_page(text, figures, self._folder / name)
        return Download(f"{Path(name).stem}-evidence.html", encoded(page))

    def _exportable(self, name: str) -> tuple[str, list[Figure]]:
        text, figures = self._read(name)
        if not checking.is_document(name):
            raise InputError(f"{name} is not Markdown or text. Download it from the list of files.")
        return text, figures

    def edited(self) -> list[str]:
        """Those that a person has changed since the run wrote them."""
        return [name for name in self._names if (self._folder / name).is_file() and self._is_edited(name)]

    def _is_edited(self, name: str) -> bool:
        return file_hash(self._folder / name) != self._state.files[name]

    def as_it_is(self, name: str) -> Download:
        self._read(name)  # for its refusals
        return Download(Path(name).name, (self._folder / name).read_bytes())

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
            prose=prose_of(text, figures, (self._folder / name).parent, f"{key(name)}-"),
            tally=html.tally(figures),
            copies=COPIES if checking.is_document(name) else {},
            has_workbook=self.has_workbook,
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
