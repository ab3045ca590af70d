"""The rows of a journal in a SQL store: one for the run, with its epoch and length, and one for each event."""

from collections.abc import Sequence

import sqlalchemy as sa

from agent.engine.storage import Stored, newer
from agent.errors import InputError, RunNotFoundError, StoreError
from agent.store.database import Connection, stored_bytes
from agent.store.lines import DamagedLineError, NewerLineError, seal, unseal

ROW = sa.text("SELECT epoch, length FROM journeyman_runs WHERE run_id = :run")
ROWS = sa.text("SELECT run_id, epoch, length FROM journeyman_runs WHERE run_id IN :runs").bindparams(
    sa.bindparam("runs", expanding=True)
)
_LENGTHS = sa.text(
    "SELECT length, (SELECT max(seq) FROM journeyman_events WHERE run_id = :run) FROM journeyman_runs"
    " WHERE run_id = :run"
)
IDS = sa.text("SELECT run_id FROM journeyman_runs")
CREATE = sa.text(
    "INSERT INTO journeyman_runs (run_id, epoch, length, number) VALUES (:run, 1, :length, :number)"
    " ON CONFLICT (run_id) DO NOTHING"
)
# Every writer starts with this, which locks the row until the transaction ends.
GROW = sa.text(
    "UPDATE journeyman_runs SET length = length + :more, due_at = CASE WHEN :more > 0 THEN 0 ELSE due_at END"
    " WHERE run_id = :run RETURNING epoch, length"
)
DUE = sa.text("SELECT run_id, length FROM journeyman_runs WHERE due_at <= :now ORDER BY due_at DESC")
SETTLE = sa.text("UPDATE journeyman_runs SET due_at = :moment WHERE run_id = :run AND length = :length")
RAISE = sa.text("UPDATE journeyman_runs SET epoch = epoch + 1 WHERE run_id = :run AND epoch = :epoch")
_READ = sa.text("SELECT seq, event FROM journeyman_events WHERE run_id = :run AND seq > :a AND seq <= :z ORDER BY seq")
_INSERT = sa.text("INSERT INTO journeyman_events VALUES (:run, :seq, :event)")
ENDS = sa.text(
    "SELECT r.run_id, r.length, a.event, z.event FROM journeyman_runs r"
    " LEFT JOIN journeyman_events a ON a.run_id = r.run_id AND a.seq = 1"
    " LEFT JOIN journeyman_events z ON z.run_id = r.run_id AND z.seq = r.length"
)


def ends(length: int, first: str | None, last: str | None) -> tuple[Stored, Stored] | None:
    try:
        return unseal(stored_bytes(first), 1), unseal(stored_bytes(last), length)
    except (DamagedLineError, NewerLineError):
        return None


def entries(db: Connection, run_id: str, after: int, length: int) -> list[Stored]:
    if after >= length:
        return []
    lines = {each.seq: each.event for each in db.sql.execute(_READ, {"run": run_id, "a": after, "z": length})}
    found = []
    for seq in range(after + 1, length + 1):
        try:
            found.append(unseal(stored_bytes(lines.pop(seq, None)), seq))
        except NewerLineError:
            raise newer(run_id, seq) from None
        except DamagedLineError:
            if after:  # the first event may name a newer format
                entries(db, run_id, 0, 1)
            raise _damaged(run_id, seq) from None
    return found


def _damaged(run_id: str, seq: int) -> StoreError:
    return StoreError(
        f"The journal of run {run_id} is damaged at event {seq}. "
        "It was left as it is: restore that row of journeyman_events, or delete the run."
    )


def _no_run(run_id: str) -> InputError:
    return RunNotFoundError(f"There is no run '{run_id}' in the database.")


def checked_length(db: Connection, run_id: str) -> int:
    """Checked against the events, since one that is too small would hide the last of them."""
    found = db.sql.execute(_LENGTHS, {"run": run_id}).first()
    if found is None:
        raise _no_run(run_id)
    if (found[1] or 0) > found[0]:
        raise _damaged(run_id, found[0] + 1)
    return int(found[0])


def _sealed(lines: Sequence[str], after: int) -> list[tuple[int, str]]:
    return [(seq, seal(line.encode(), seq).decode()) for seq, line in enumerate(lines, after + 1)]


def insert(db: Connection, run_id: str, lines: Sequence[str], after: int) -> None:
    if lines:
        db.sql.execute(_INSERT, [{"run": run_id, "seq": seq, "event": line} for seq, line in _sealed(lines, after)])


def holds(db: Connection, run_id: str, lines: Sequence[str], after: int) -> bool:
    rows = db.sql.execute(_READ, {"run": run_id, "a": after, "z": after + len(lines)})
    return [(each.seq, each.event) for each in rows] == _sealed(lines, after)


def row(db: Connection, run_id: str, more: int | None = None) -> tuple[int, int]:
    """The run's epoch and length. With `more`, the row is locked and the length grows by that much afterwards."""
    found = db.sql.execute(ROW if more is None else GROW, {"run": run_id, "more": more}).first()
    if found is None:
        raise _no_run(run_id)
    return found.epoch, found.length - (more or 0)
