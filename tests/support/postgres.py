"""A real PostgreSQL for tests: the server that JOURNEYMAN_TEST_POSTGRES names. Without it they are skipped."""

import itertools
import os
import re
import secrets
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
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
                self._connect(client, server)

    def _connect(self, client, server):
        for ends in ((client, server), (server, client)):
            threading.Thread(target=_pump, args=ends, daemon=True).start()


def _pump(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


@dataclass(frozen=True)
class Cut:
    # "request": the server never gets it. "reply": the server acts on it, and the client never hears.
    # "commit": likewise, but only the COMMITs of transactions that wrote are counted.
    where: str
    number: int  # which of them, from 1
    stays_down: bool = False  # or else only that connection drops, and a new one works


class CuttingRelay(Relay):
    """Drops a connection at one point of its conversation. To find a COMMIT it needs a connection without TLS."""

    def __init__(self, url, cut):
        self._cut = cut
        self._numbers = itertools.count(1)
        self._clients, self._threads = [], []
        self.has_cut = False
        super().__init__(url)

    def wait_for_server(self):
        """Once the clients have gone: wait until the server has dealt with all they sent, and freed their locks."""
        for thread in self._threads:
            thread.join(30)

    def _connect(self, client, server):
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        has_written = threading.Event()
        self._clients.append(client)
        for carry in (self._carry_requests, _carry_replies):
            thread = threading.Thread(target=carry, args=(client, server, has_written), daemon=True)
            thread.start()
            self._threads.append(thread)

    def _carry_requests(self, client, server, has_written):
        with suppress(OSError):
            while request := client.recv(65536):
                if self._is_due(request, has_written):
                    self._drop(client)
                    if self._cut.where != "request":
                        server.sendall(request)
                    break
                server.sendall(request)
        with suppress(OSError):
            server.shutdown(socket.SHUT_WR)

    def _is_due(self, request, has_written):
        commits_a_write = request.endswith(b"COMMIT\0") and has_written.is_set()
        if commits_a_write:
            has_written.clear()
        is_goodbye = request == b"X\0\0\0\4"
        if self._cut is None or is_goodbye or (self._cut.where == "commit" and not commits_a_write):
            return False
        return next(self._numbers) == self._cut.number

    def _drop(self, client):
        self.has_cut, self.is_up = True, not self._cut.stays_down
        for end in self._clients if self._cut.stays_down else [client]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def _carry_replies(client, server, has_written):
    """Reads on after the client has gone, until the server closes."""
    with suppress(OSError):
        while reply := server.recv(65536):
            if re.search(rb"(INSERT 0|UPDATE|DELETE) \d+\0", reply):
                has_written.set()
            with suppress(OSError):
                client.sendall(reply)
        client.shutdown(socket.SHUT_WR)
