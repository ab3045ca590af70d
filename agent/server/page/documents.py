"""A run's documents as they are now, since a person may edit them during a review, with each figure's source."""

from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from agent.documents.export import export, html
from agent.documents.figures import Figure
from agent.engine.files import file_hash
from agent.engine.secrets import Redactor
from agent.engine.state import RunState
from agent.errors import InputError
from agent.server.page.markup import demoted, disclosure, download, key, notes, prose
from agent.writing import checking
from agent.writing.evidence import checker

MOST_SHOWN = 20
COPIES = {"docx": "Word", "html": "HTML", "md": "Markdown"}


class Documents:
    """Blocking. `folder` holds the run's files."""

    def __init__(self, state: RunState, folder: Path, cache: Path) -> None:
        self._state, self._cache, self.folder = state, cache, folder
        self._checked = checking.checked_documents(state)
        written = [] if state.created.kind == "code" else state.files
        self.names = [name for name in written if name in self._checked or self._is_report(name)]

    def _is_report(self, name: str) -> bool:
        """A graph's own code wrote it, and the journal cannot see into that."""
        return self._state.created.kind == "graph" and checking.is_document(name)

    def _read(self, name: str) -> tuple[str, list[Figure]]:
        path = self.folder / name
        if name not in self.names or not (path.resolve().is_relative_to(self.folder.resolve()) and path.is_file()):
            raise InputError(f"The run's folder has no document {name}. It may have been moved or deleted.")
        if path.stat().st_size > checking.LARGEST_FORMATTED:
            raise InputError(f"{name} is too large to show. Download it from the list of files.")
        text = checking.read_document(self.folder, name)
        if Redactor().finds(text):
            raise InputError(f"{name} holds one of this server's keys, so it is not shown. Take the key out.")
        found = self._checked.get(name, [])
        is_current = file_hash(path) == self._state.files[name] and all(text[f.start : f.end] == f.text for f in found)
        return text, found if is_current or name not in self._checked else checker(self._state, self._cache)(text)

    def show(self, place: str) -> str:
        """Each `place` remembers by itself which documents are open, so that a review starts with all in sight."""
        more = len(self.names) - MOST_SHOWN
        rest = notes([f"{more:,} more documents are in the list of files."] if more > 0 else [])
        return "".join(self._one(name, place) for name in self.names[:MOST_SHOWN]) + rest

    def _one(self, name: str, place: str) -> str:
        try:
            text, found = self._read(name)
        except InputError as error:
            return notes([str(error)])
        if found:
            body = demoted(html.evidence(text, found, (self.folder / name).parent, f"{key(name)}-")[1])
            body += f'<p class="soft caveat">{html.CAVEAT}</p>'
        else:
            body = prose(text, (self.folder / name).parent)
        address = f"/page/runs/{self._state.run_id}/copies/{quote(name)}"
        copies = "".join(
            download(label, f"{address}?format={suffix}", f"{Path(name).stem}.{suffix}")
            for suffix, label in COPIES.items()
            if checking.is_document(name)
        )
        return disclosure(
            f"{place} {name}",
            f"<b>{escape(name)}</b> {html.tally(found, zeros=False)}",
            f'<div class="document">{body}</div>' + f'<p class="downloads">Download {copies}</p>' * bool(copies),
            is_open=name == self.names[:MOST_SHOWN][-1],  # usually the result, and it hides no other's name
            look="file",
        )

    def copy(self, name: str, suffix: str) -> bytes:
        """What `export` would write."""
        found = self._read(name)[1]
        if not checking.is_document(name):
            raise InputError(f"{name} is not Markdown or text. Download it from the list of files.")
        with TemporaryDirectory() as scratch:
            return export(self.folder / name, found, Path(scratch), [suffix])[0].read_bytes()
