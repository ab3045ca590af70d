"""A real PostgreSQL for tests: the server that JOURNEYMAN_TEST_POSTGRES names. Without it they are skipped."""

import os
import secrets
import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import pytest

VARIABLE = "JOURNEYMAN_TEST_POSTGRES"


@contextmanager
def postgres_url():
    """The URL of an empty database, dropped afterwards. Schemas would share their runs' locks with other tests."""
    if not (server := os.environ.get(VARIABLE)):
        pytest.skip(f"set {VARIABLE} to the URL of a PostgreSQL server")
    import psycopg

    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def store_location(kind, folder):
    """What `WorkflowStore` and `--store` take, for "files", "sqlite" or "postgres"."""
    if kind == "postgres":
        with postgres_url() as url:
            yield url
    else:
        yield str(folder / "storage") if kind == "files" else f"sqlite:///{folder / 'runs.db'}"


class Relay:
    """A loopback port in front of the server, so that one test's database can go away and come back."""

    def __init__(self, url):
        from sqlalchemy import make_url

        parsed = make_url(url)
        self._server = parsed.host, parsed.port or 5432
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.is_up = True
        self.password = parsed.password or "not-for-anyone-to-see"
        parsed = parsed.set(host="127.0.0.1", port=self._listener.getsockname()[1], password=self.password)
        self.url = parsed.render_as_string(hide_password=False)
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._sockets.append(self._listener)
        self.go_down()

    def go_down(self):
        self.is_up = False
        while self._sockets:
            with self._sockets.pop() as end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                if not self.is_up:
                    client.close()
                    continue
                server = socket.create_connection(self._server)
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=_pump, args=ends, daemon=True).start()


def _pump(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
