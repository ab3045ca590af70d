"""Finding out whether a PostgreSQL connection keeps one session, as its locks need.

A pooler in transaction mode does not say so. It shows in two ways: a connection's next statement runs in
another server process, or another connection's runs in this one's.
"""

import selectors
from collections.abc import Callable
from contextlib import closing
from typing import Any

ROUNDS = 3
PAUSE_SECONDS = 0.1
WHO = "SELECT pg_backend_pid()"
REFUSAL = (
    "is reached through a pooler in transaction mode, such as PgBouncer. It shares one session among "
    "clients, so two processes could drive the same run. Connect directly, or set pool_mode = session."
)


def shares_sessions(connection: Any, connect: Callable[[], Any]) -> bool:
    """Both are psycopg's connections. Nothing is left behind in any session."""
    connection.autocommit = True
    own = _process(connection)
    is_direct = own == connection.info.backend_pid  # a pooler greets its clients with a number of its own
    is_shared = not is_direct and _is_shared(connection, own, connect)
    connection.autocommit = False
    return is_shared


def _process(connection: Any) -> int:
    return int(connection.execute(WHO, prepare=False).fetchone()[0])


def _is_shared(connection: Any, own: int, connect: Callable[[], Any]) -> bool:
    """The second connection is never waited for: in session mode, a full pool gives it no turn."""
    with closing(connect()) as second, selectors.DefaultSelector() as replies:
        other = second.pgconn
        replies.register(other.socket, selectors.EVENT_READ)
        other.send_query(WHO.encode())
        for _ in range(ROUNDS):
            if replies.select(PAUSE_SECONDS):
                other.consume_input()
            if not other.is_busy():
                if any(reply.ntuples and int(reply.get_value(0, 0)) == own for reply in iter(other.get_result, None)):
                    return True
                other.send_query(WHO.encode())
                replies.select(PAUSE_SECONDS)
            if _process(connection) != own:
                return True
    return False
