"""Contents in a SQL store.

A row of journeyman_blobs says that a run has a content. The bytes are in journeyman_contents, once for all runs, and
that row's own `content` is then empty. It holds them itself if it is from version 1, or could not wait to share them.
"""

import hashlib

import sqlalchemy as sa

from agent.store.database import Connection

# This mends a damaged copy. It also locks the row when it changes nothing, which keeps `drop_unused` away.
_SHARE = sa.text(
    "INSERT INTO journeyman_contents VALUES (:digest, :content) ON CONFLICT (sha256)"
    " DO UPDATE SET content = excluded.content WHERE journeyman_contents.content <> excluded.content"
)
_OWN = sa.text(
    "INSERT INTO journeyman_blobs VALUES (:run, :digest, :content) ON CONFLICT (run_id, sha256)"
    " DO UPDATE SET content = excluded.content WHERE journeyman_blobs.content <> excluded.content"
)
_GET = sa.text(
    "SELECT CASE WHEN length(b.content) > 0 THEN b.content ELSE coalesce(c.content, b.content) END"
    " FROM journeyman_blobs b LEFT JOIN journeyman_contents c ON c.sha256 = b.sha256"
    " WHERE b.run_id = :run AND b.sha256 = :digest"
)
_DUPLICATES = sa.text(
    "SELECT run_id, sha256 FROM journeyman_blobs WHERE length(content) > 0"
    " AND sha256 IN (SELECT sha256 FROM journeyman_blobs GROUP BY sha256 HAVING count(*) > 1)"
)
_HAS_NO_RUN = "NOT EXISTS (SELECT 1 FROM journeyman_runs r WHERE r.run_id = journeyman_blobs.run_id)"
_UNBORN = sa.text(f"SELECT DISTINCT run_id FROM journeyman_blobs WHERE {_HAS_NO_RUN}")
_DROP_UNBORN = sa.text(f"DELETE FROM journeyman_blobs WHERE run_id = :run AND {_HAS_NO_RUN}")
_IS_UNUSED = "NOT EXISTS (SELECT 1 FROM journeyman_blobs b WHERE b.sha256 = journeyman_contents.sha256)"
_UNUSED = (
    sa.select(sa.column("sha256", sa.Text)).select_from(sa.table("journeyman_contents")).where(sa.text(_IS_UNUSED))
)
_DROP = sa.text(f"DELETE FROM journeyman_contents WHERE sha256 = :digest AND {_IS_UNUSED}")


def creation_lock(run_id: str) -> str:
    """Held from a run's first content until the run is stored, or its process has gone."""
    return f"{run_id}.new"


def put(db: Connection, run_id: str, digest: str, content: bytes, *, is_shared: bool = True) -> None:
    if is_shared:
        db.sql.execute(_SHARE, {"digest": digest, "content": content})
    db.sql.execute(_OWN, {"run": run_id, "digest": digest, "content": b"" if is_shared else content})


def get(db: Connection, run_id: str, digest: str) -> bytes | None:
    content: bytes | None = db.sql.scalar(_GET, {"run": run_id, "digest": digest})
    return content if content is not None and hashlib.sha256(content).hexdigest() == digest else None


def duplicates(db: Connection) -> list[tuple[str, str]]:
    """By run and hash, the copies that could be shared and are not."""
    return [(run_id, digest) for run_id, digest in db.sql.execute(_DUPLICATES)]


def share(db: Connection, run_id: str, digest: str) -> None:
    if content := get(db, run_id, digest):
        put(db, run_id, digest, content)


def drop_unused(db: Connection) -> None:
    """Remove what belongs to no run, including what a killed process left."""
    for run_id in db.sql.scalars(_UNBORN).all():
        if not db.is_locked(creation_lock(run_id)):
            db.sql.execute(_DROP_UNBORN, {"run": run_id})
            db.unlock(creation_lock(run_id))
    # Locked first and looked at again, since a run may take one up between the two statements.
    for digest in db.sql.scalars(_UNUSED.with_for_update(skip_locked=True)).all():
        db.sql.execute(_DROP, {"digest": digest})
