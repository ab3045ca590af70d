"""What the engine needs from a place to keep journals.

A store holds, for each run, a list of JSON objects and some contents by hash. It is given each object as one line
of JSON text, and gives it back parsed. Every method raises StoreError when the store cannot be reached.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from agent.errors import StoreError

Stored = dict[str, Any]
Place = tuple[int, str]  # a run's number and id, which sort in the order in which the runs were started
AT_ONCE = 0.0  # the moment at which a run is due if it has something to do already


class Listed(NamedTuple):
    run_id: str
    number: int
    is_guessed: bool = False  # when it started cannot be read, so it was put after the runs that were known then
    stamp: str | None = None  # stands for the journal as it was at the listing
    summary: Stored | None = None  # what `keep_summaries` was given, if the journal has not changed since


def ending_of(last: Stored) -> str | None:
    """The status in which a journal's last entry leaves its run, if it says."""
    if last.get("type") == "run_cancelled":
        return "cancelled"
    return last.get("status") if last.get("type") == "driver_stopped" else None


class NewerError(StoreError):
    """What is stored is from a later release."""


def newer(run_id: str, position: int) -> NewerError:
    return NewerError(f"Run {run_id} was written by a newer Journeyman (at event {position}). Upgrade to open it.")


def damaged(run_id: str, position: int, cause: Exception) -> StoreError:
    return StoreError(
        f"The journal of run {run_id} is damaged at event {position} ({cause!r}). "
        "It was left as it is: restore it, or delete the run."
    )


class Lease(Protocol):
    """The right to drive one run. It ends with the process that holds it."""

    history: list[Stored]  # the journal when the lease was taken
    notices: list[str]  # what was repaired on the way

    async def append(self, lines: Sequence[str]) -> list[Stored]:
        """Make the lines durable, and return what others appended since the last call (also with no lines).

        Raises RunBusyError, and writes nothing, if another driver has taken over.
        """

    async def release(self) -> None: ...


class Store(Protocol):
    path: Path | None  # the folder or file that holds the journals, if they are on this disk
    home: Path | None  # the folder with which the runs' own folders move

    async def init(self) -> None:
        """Get ready for use. Calling it again does nothing."""

    async def create(self, run_id: str, lines: Sequence[str]) -> Lease:
        """Add a run whose journal starts with all of these lines, or add nothing.

        Raises RunExistsError if the id is taken, also by a process that is creating that run at this moment.
        """

    async def acquire(self, run_id: str) -> Lease:
        """Raises RunBusyError while another lease on the run is alive."""

    async def is_driven(self, run_id: str) -> bool: ...

    async def read(self, run_id: str, after: int = 0, notices: list[str] | None = None) -> list[Stored]:
        """The journal without its first `after` entries. It waits for no writer.

        Raises InputError for a run that is not there.
        """

    async def append(self, run_id: str, lines: Sequence[str], after: int, unless: Collection[str]) -> bool:
        """Append without a lease, unless an entry past the first `after` has one of these types."""

    async def due(self, now: float) -> dict[str, int]:
        """The runs that may need a driver by now, each with a size that grows with its journal. It reads no journal.

        Any write makes its run due at once, no later than the write itself is stored, and only `settle` undoes that.
        So a kill can leave a run here that has nothing to do, and never the reverse. The latest moments come first.
        """

    async def settle(self, run_id: str, length: int, moment: float | None) -> None:
        """If the journal still has that length, the run is not due before that moment. None is never."""

    async def run_ids(self) -> list[str]: ...

    async def newest(self, limit: int, before: Place | None = None, settled: Collection[str] = ()) -> list[Listed]:
        """The runs that were started last, or last before that one, newest first.

        A run is passed over if the `ending_of` its last entry is one of `settled`.
        """

    async def keep_summaries(self, summarised: Sequence[Listed]) -> None:
        """Save the summaries that were made after these runs were listed, if that can be done at once."""

    async def ends(self) -> dict[str, tuple[Stored, Stored] | None]:
        """The first and last entry of every run, or None where they cannot be read."""

    async def delete(self, run_id: str) -> None:
        """Also removes the contents that no run is left to use. Raises RunBusyError for a run that is being driven."""

    async def put_blob(self, run_id: str, content: bytes) -> str:
        """Store the content durably, also ahead of `create`, and return its SHA-256 in hex."""

    async def get_blob(self, run_id: str, digest: str) -> bytes | None:
        """None unless the content was put for this run, and is unchanged."""

    async def close(self) -> None: ...
