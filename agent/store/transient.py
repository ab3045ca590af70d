"""A store in this process's memory. Its runs can wait and resume, and end with the process."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count, islice
from pathlib import Path

from agent.engine.storage import AT_ONCE, Listed, Place, Stored, ending_of
from agent.errors import RunBusyError, RunExistsError, RunNotFoundError


class TransientLease:
    def __init__(self, journal: list[str], driven: set[str], due: dict[str, float], run_id: str) -> None:
        self._journal, self._driven, self._due, self._run_id = journal, driven, due, run_id
        self._seen = len(journal)
        self.history: list[Stored] = [json.loads(line) for line in journal]
        self.notices: list[str] = []
        driven.add(run_id)

    async def append(self, lines: Sequence[str]) -> list[Stored]:
        foreign = [json.loads(line) for line in self._journal[self._seen :]]
        self._journal += lines
        if lines:
            self._due[self._run_id] = AT_ONCE
        self._seen = len(self._journal)
        return foreign

    async def release(self) -> None:
        self._driven.discard(self._run_id)


class TransientStore:
    path: Path | None = None
    home: Path | None = None

    def __init__(self) -> None:
        self._journals: dict[str, list[str]] = {}
        self._numbers: dict[str, int] = {}  # oldest first
        self._counter = count()
        self._blobs: defaultdict[str, set[str]] = defaultdict(set)
        self._contents: dict[str, bytes] = {}
        self._driven: set[str] = set()
        self._due: dict[str, float] = {}

    def _journal(self, run_id: str) -> list[str]:
        if run_id not in self._journals:
            raise RunNotFoundError(
                f"There is no run '{run_id}' in memory. To keep runs between processes, use a store."
            )
        return self._journals[run_id]

    def _require_idle(self, run_id: str) -> None:
        if run_id in self._driven:
            raise RunBusyError(f"Run {run_id} is already running. Wait for it, or stop it first.")

    async def init(self) -> None:
        """There is nothing to prepare."""

    async def create(self, run_id: str, lines: Sequence[str]) -> TransientLease:
        if run_id in self._journals:
            raise RunExistsError(run_id)
        self._journals[run_id] = list(lines)
        self._numbers[run_id] = next(self._counter)
        self._due[run_id] = AT_ONCE
        return await self.acquire(run_id)

    async def acquire(self, run_id: str) -> TransientLease:
        self._require_idle(run_id)
        return TransientLease(self._journal(run_id), self._driven, self._due, run_id)

    async def is_driven(self, run_id: str) -> bool:
        return run_id in self._driven

    async def read(self, run_id: str, after: int = 0, notices: list[str] | None = None) -> list[Stored]:
        return [json.loads(line) for line in self._journal(run_id)[after:]]

    async def append(self, run_id: str, lines: Sequence[str], after: int, unless: Collection[str]) -> bool:
        if any(entry.get("type") in unless for entry in await self.read(run_id, after)):
            return False
        self._journal(run_id).extend(lines)
        self._due[run_id] = AT_ONCE
        return True

    async def due(self, now: float) -> dict[str, int]:
        found = sorted(((moment, run_id) for run_id, moment in self._due.items() if moment <= now), reverse=True)
        return {run_id: len(self._journals[run_id]) for _, run_id in found}

    async def settle(self, run_id: str, length: int, moment: float | None) -> None:
        if len(self._journal(run_id)) == length:
            self._due.pop(run_id, None)
            if moment is not None:
                self._due[run_id] = moment

    async def run_ids(self) -> list[str]:
        return list(self._journals)

    async def newest(self, limit: int, before: Place | None = None, settled: Collection[str] = ()) -> list[Listed]:
        listed = (
            Listed(run_id, number)
            for run_id, number in reversed(self._numbers.items())
            if (before is None or number < before[0])
            and ending_of(json.loads(self._journals[run_id][-1])) not in settled
        )
        return list(islice(listed, limit))

    async def keep_summaries(self, summarised: Sequence[Listed]) -> None:
        """The journals are at hand."""

    async def ends(self) -> dict[str, tuple[Stored, Stored] | None]:
        return {run_id: (json.loads(lines[0]), json.loads(lines[-1])) for run_id, lines in self._journals.items()}

    async def delete(self, run_id: str) -> None:
        self._journal(run_id)
        self._require_idle(run_id)
        del self._journals[run_id], self._numbers[run_id]
        self._due.pop(run_id, None)
        for digest in self._blobs.pop(run_id, set()).difference(*self._blobs.values()):
            del self._contents[digest]

    async def put_blob(self, run_id: str, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        self._contents.setdefault(digest, content)
        self._blobs[run_id].add(digest)
        return digest

    async def get_blob(self, run_id: str, digest: str) -> bytes | None:
        return self._contents[digest] if digest in self._blobs.get(run_id, ()) else None

    async def close(self) -> None:
        """There is nothing to close."""
