"""What the file store notes about journals, so that a listing need not read them.

A note holds for one stamp of its journal. One that is lost, damaged or out of date is simply made again.
"""

from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from agent.engine.files import write_atomically
from agent.engine.storage import Stored, ending_of
from agent.store.file_order import RUNS_PER_UNSAVED
from agent.store.journal_file import JOURNAL, read_ends
from agent.store.lines import pack, unpack

SUMMARY = "summary.json"
ENDINGS = "endings.json"
MOST_SUMMARIES = 20_000  # that a process remembers


class Summaries:
    """One file in each run's folder, so that it goes with the run."""

    def __init__(self, runs: Path) -> None:
        self._runs = str(runs)
        self._known: dict[str, Stored] = {}

    def get(self, run_id: str, stamp: str | None) -> Stored | None:
        if stamp is None:
            return None
        saved = self._known.get(run_id)
        if saved is None or saved["stamp"] != stamp:
            try:
                with open(f"{self._runs}/{run_id}/{SUMMARY}", "rb", buffering=0) as file:
                    saved = unpack(file.read())
            except OSError:
                return None
            if saved is None or saved["stamp"] != stamp:
                return None
            self._remember(run_id, saved)
        summary: Stored = saved["summary"]
        return summary

    def put(self, run_id: str, stamp: str, summary: Stored | None) -> None:
        self._remember(run_id, saved := {"stamp": stamp, "summary": summary})
        path = Path(self._runs, run_id, SUMMARY)
        with suppress(OSError):  # not synced: one that is caught half done fails its checksum
            path.unlink(missing_ok=True)  # a copy of the home may have a link to it
            path.write_bytes(pack(saved))

    def forget(self, run_id: str) -> None:
        self._known.pop(run_id, None)

    def _remember(self, run_id: str, saved: Stored) -> None:
        if run_id in self._known or len(self._known) < MOST_SUMMARIES:
            self._known[run_id] = saved


class Endings:
    """The `ending_of` each run's last event, all in one file."""

    def __init__(self, runs: Path) -> None:
        self._runs, self._file = str(runs), runs.with_name(ENDINGS)
        self._known: dict[str, tuple[str, str | None]] = {}
        self._unsaved = 0

    def get(self, run_id: str, stamp: str | None) -> str | None:
        if not self._known:
            with suppress(OSError):
                self._known = (unpack(self._file.read_bytes()) or {}).get("runs", {})
        if (known := self._known.get(run_id)) and known[0] == stamp:
            return known[1]
        ends = read_ends(f"{self._runs}/{run_id}/{JOURNAL}")
        ending = ending_of(ends[1]) if ends else None
        if stamp is not None:
            self._known[run_id] = stamp, ending
            self._unsaved += 1
        return ending

    def save(self, existing: Container[str]) -> None:
        if self._unsaved * RUNS_PER_UNSAVED > len(self._known):
            self._known = {run_id: known for run_id, known in self._known.items() if run_id in existing}
            self._unsaved = 0
            with suppress(OSError):
                write_atomically(self._file, pack({"runs": self._known}))
