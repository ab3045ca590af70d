"""What servers on one store share besides runs: graphs, the count of new runs, and the runs that a stop interrupted."""

from pathlib import Path

from agent.server.shared_state.base import SharedState
from agent.server.shared_state.files import FileSharedState

__all__ = ["SharedState", "open_shared_state"]


def open_shared_state(store: str | None, storage: Path) -> SharedState:
    if store is None:
        return FileSharedState(storage / "service")
    from agent.server.shared_state.sql import SqlSharedState  # SQLAlchemy is an extra

    return SqlSharedState(store)
