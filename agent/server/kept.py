"""Which of a run's files are in the store alone, since the worker that wrote them keeps nothing."""

import os

from agent.engine.files import place_of
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.orchestrator.inputs import may_move
from agent.orchestrator.run_view import results_of

MOST_REMEMBERED = 100_000


class KeptFiles:
    def __init__(self, store: Store, is_in_cluster: bool) -> None:
        self._store, self._is_in_cluster = store, is_in_cluster
        self._found: set[tuple[str, str]] = set()  # by run and hash, so that each content is read once

    async def only_in_store(self, state: RunState) -> frozenset[str]:
        """The paths that they would have in the run's folder."""
        paths = {name: str(state.folder / name) for name in self._written_elsewhere(state)}
        absent = {path: state.files[name] for name, path in paths.items() if not os.path.lexists(path)}
        return frozenset([path for path, digest in absent.items() if await self._has(state.run_id, digest)])

    def _written_elsewhere(self, state: RunState) -> list[str]:
        if not (self._is_in_cluster or (may_move(state) and state.places)):
            return []
        last_here = state.places.get(place_of(state.folder), 0)
        return [name for name in results_of(state) if state.writes[name].epoch > last_here]

    async def _has(self, run_id: str, digest: str) -> bool:
        if (run_id, digest) in self._found:
            return True
        if await self._store.get_blob(run_id, digest) is None:
            return False
        if len(self._found) >= MOST_REMEMBERED:
            self._found.clear()
        self._found.add((run_id, digest))
        return True
