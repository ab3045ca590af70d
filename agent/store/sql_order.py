"""The order of the runs in a SQL store, and their summaries. A run's number is in its own row."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from agent.engine.storage import Listed, Place
from agent.store.database import Connection, stored_bytes
from agent.store.lines import DamagedLineError, NewerLineError, pack, unpack, unseal
from agent.store.numbering import number_after, number_of

_HIGHEST = sa.text("SELECT coalesce(max(number), 0) FROM journeyman_runs")
_UNPLACED = sa.text(
    "SELECT run_id, number, (SELECT event FROM journeyman_events e WHERE e.run_id = r.run_id AND e.seq = 1)"
    " FROM journeyman_runs r WHERE number IS NULL OR is_guessed"
)
_PLACE = sa.text("UPDATE journeyman_runs SET number = :number, is_guessed = :is_guessed WHERE run_id = :run")
_PAGE = (
    "SELECT run_id, number, is_guessed, length,"
    " (SELECT summary FROM journeyman_summaries s WHERE s.run_id = r.run_id AND s.length = r.length)"
    " FROM journeyman_runs r WHERE {} ORDER BY number DESC, run_id DESC LIMIT :limit"
)
_LAST_IS_LIKE = "EXISTS (SELECT 1 FROM journeyman_events z WHERE z.run_id = r.run_id AND z.seq = r.length AND ({}))"
_KEEP = sa.text(
    "INSERT INTO journeyman_summaries SELECT run_id, length, :summary FROM journeyman_runs"
    " WHERE run_id = :run AND length = :length"
    " ON CONFLICT (run_id) DO UPDATE SET length = excluded.length, summary = excluded.summary"
)
_DROP_UNUSED = sa.text(
    "DELETE FROM journeyman_summaries"
    " WHERE NOT EXISTS (SELECT 1 FROM journeyman_runs r WHERE r.run_id = journeyman_summaries.run_id)"
)


def place_strangers(db: Connection) -> None:
    """Number the runs that an earlier release stored. One whose time cannot be read is put last, as a guess."""
    unreadable, placed = [], []
    for run_id, guess, first in db.sql.execute(_UNPLACED).all():
        if (number := _number_in(first)) is not None:
            placed.append({"run": run_id, "number": number, "is_guessed": False})
        elif guess is None:
            unreadable.append(run_id)
    if placed:
        db.sql.execute(_PLACE, placed)
    for run_id in sorted(unreadable):
        db.sql.execute(_PLACE, {"run": run_id, "number": db.sql.scalar(_HIGHEST) + 1, "is_guessed": True})


def _number_in(first: str | None) -> int | None:
    try:
        return number_of(unseal(stored_bytes(first), 1))
    except NewerLineError as error:
        return number_of(error.entry)
    except DamagedLineError:
        return None


def next_number(db: Connection) -> int:
    place_strangers(db)
    return number_after(db.sql.scalar(_HIGHEST))


def _unsettled(settled: Collection[str]) -> tuple[str, dict[str, str]]:
    """A condition and its values: `ending_of` in SQL. An event's type comes first, and a quote in text is escaped."""
    patterns = [f'{{"type":"driver_stopped"%"status":"{status}"%' for status in settled]
    if "cancelled" in settled:
        patterns.append('{"type":"run_cancelled"%')
    values = {f"ending{n}": pattern for n, pattern in enumerate(patterns)}
    is_settled = _LAST_IS_LIKE.format(" OR ".join(f"z.event LIKE :{name}" for name in values))
    return f"NOT {is_settled}" if values else "TRUE", values


def newest(db: Connection, limit: int, before: Place | None, settled: Collection[str]) -> list[Listed]:
    if before is None:
        place_strangers(db)
    condition, values = _unsettled(settled)
    number, run = before or (None, None)
    start = "(number, run_id) < (:number, :run)" if before else "number IS NOT NULL"
    page = sa.text(_PAGE.format(f"{start} AND {condition}"))
    rows = db.sql.execute(page, {"limit": limit, "number": number, "run": run, **values})
    return [
        Listed(run_id, number, bool(is_guessed), str(length), unpack(stored_bytes(summary)) if summary else None)
        for run_id, number, is_guessed, length, summary in rows.all()
    ]


def keep_summaries(db: Connection, summarised: Sequence[Listed]) -> None:
    rows = [
        {"run": run.run_id, "length": int(run.stamp), "summary": pack(run.summary).decode()}
        for run in summarised
        if run.stamp and run.summary
    ]
    if rows:
        db.sql.execute(_KEEP, rows)


def drop_unused(db: Connection) -> None:
    """A listing that crosses with a delete may have left a summary."""
    db.sql.execute(_DROP_UNUSED)
