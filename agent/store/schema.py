"""The SQL store's tables, and the steps that bring older ones up to date."""

import sqlalchemy as sa

from agent.engine.storage import NewerError
from agent.store.database import Connection

VERSION = 3

_version = sa.table("journeyman_schema", sa.column("version"))
_FORGET = "DELETE FROM journeyman_summaries WHERE run_id = OLD.run_id"


def prepare(db: Connection, name: str) -> bool:
    """Create or migrate the tables, in one transaction. Returns whether it was this call that did."""
    if _found(db, name) == VERSION:
        return False
    db.begin_exclusively()
    found = _found(db, name)  # another process may have been first
    for step in _STEPS[found:]:
        for statement in step(db.sql.dialect.name == "sqlite"):
            db.sql.exec_driver_sql(statement)
    db.sql.execute(_version.delete())
    db.sql.execute(_version.insert().values(version=VERSION))
    return found < VERSION


def _found(db: Connection, name: str) -> int:
    if not sa.inspect(db.sql).has_table(_version.name):
        return 0
    found: int = db.sql.scalar(sa.select(_version)) or 0
    if found > VERSION:
        raise NewerError(f"The tables in {name} are from a newer Journeyman. Upgrade to open them.")
    return found


def _bytes(is_sqlite: bool) -> str:
    return "BLOB" if is_sqlite else "BYTEA"


def _to_version_1(is_sqlite: bool) -> list[str]:
    return [
        "CREATE TABLE journeyman_schema (version INTEGER NOT NULL)",
        "CREATE TABLE journeyman_runs (run_id TEXT NOT NULL PRIMARY KEY, epoch INTEGER NOT NULL,"
        " length INTEGER NOT NULL)",
        "CREATE TABLE journeyman_events (run_id TEXT NOT NULL, seq INTEGER NOT NULL, event TEXT NOT NULL,"
        " PRIMARY KEY (run_id, seq))",
        f"CREATE TABLE journeyman_blobs (run_id TEXT NOT NULL, sha256 TEXT NOT NULL,"
        f" content {_bytes(is_sqlite)} NOT NULL, PRIMARY KEY (run_id, sha256))",
    ]


def _to_version_2(is_sqlite: bool) -> list[str]:
    """It only adds, so every row of version 1 stays valid and the time does not depend on the contents' size."""
    # Events never change, so one that does was damaged or repaired, and what was made of it is out of date.
    watch = (
        "CREATE TRIGGER journeyman_on_{0} AFTER {0} ON journeyman_events BEGIN {1}; END"
        if is_sqlite
        else "CREATE RULE journeyman_on_{0} AS ON {0} TO journeyman_events DO ALSO {1}"
    )
    return [
        "ALTER TABLE journeyman_runs ADD COLUMN number BIGINT",
        "ALTER TABLE journeyman_runs ADD COLUMN is_guessed BOOLEAN NOT NULL DEFAULT FALSE",
        "CREATE INDEX journeyman_runs_in_order ON journeyman_runs (number, run_id)",
        "CREATE INDEX journeyman_runs_unplaced ON journeyman_runs (run_id) WHERE number IS NULL OR is_guessed",
        "CREATE INDEX journeyman_blobs_by_content ON journeyman_blobs (sha256)",
        f"CREATE TABLE journeyman_contents (sha256 TEXT NOT NULL PRIMARY KEY, content {_bytes(is_sqlite)} NOT NULL)",
        "CREATE TABLE journeyman_summaries (run_id TEXT NOT NULL PRIMARY KEY, length INTEGER NOT NULL,"
        " summary TEXT NOT NULL)",
        *(watch.format(change, _FORGET) for change in ("update", "delete")),
    ]


def _to_version_3(is_sqlite: bool) -> list[str]:
    """Each run that has not ended is due, so the first server reads it once, and notes when it needs a driver."""
    starts = [f'{{"type":"driver_stopped"%"status":"{status}"%' for status in ("completed", "failed", "cancelled")]
    has_ended = " OR ".join(f"z.event LIKE '{start}'" for start in (*starts, '{"type":"run_cancelled"%'))
    return [
        "ALTER TABLE journeyman_runs ADD COLUMN due_at DOUBLE PRECISION DEFAULT 0",
        "UPDATE journeyman_runs SET due_at = NULL WHERE EXISTS (SELECT 1 FROM journeyman_events z"
        " WHERE z.run_id = journeyman_runs.run_id AND z.seq = journeyman_runs.length"
        f" AND ({has_ended if is_sqlite else has_ended.replace('%', '%%')}))",
        "CREATE INDEX journeyman_runs_due ON journeyman_runs (due_at) WHERE due_at IS NOT NULL",
    ]


_STEPS = (_to_version_1, _to_version_2, _to_version_3)
