"""Writes down what a Python process of a test run asks for and does not get: a module, a lock or a socket."""

from __future__ import annotations

import os
import sys
from posix import close, write  # not through `os`, where a test may replace them
from posix import open as open_file

TYPE_CHECKING = False  # importing `typing` would slow every start
if TYPE_CHECKING:
    from typing import Any

NETWORK_EVENTS = ("socket.bind", "socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")


class Needs:
    def __init__(self, path: str, confined: bool) -> None:
        self.path, self.confined = path, confined
        self.missing: set[str] = set()
        if confined and sys.platform != "linux":  # on Linux the sandbox itself reports each socket that it refuses
            sys.addaudithook(self._audit)

    def looked_for(self, module: str, spec: Any) -> None:
        """`spec` is None if the import system found no such module."""
        if spec is None and module.isidentifier() and module not in self.missing:
            self.missing.add(module)
            self._note("missing", module)
        elif spec is not None and module == "multiprocessing.synchronize" and self.confined:
            after_loading(spec, self._watch_locks)

    def _watch_locks(self, module: Any) -> None:
        make = module.SemLock.__init__

        def make_or_note(*arguments: Any, **options: Any) -> None:
            try:
                make(*arguments, **options)
            except PermissionError:
                self._note("refused", "lock")
                raise

        module.SemLock.__init__ = make_or_note

    def _audit(self, event: str, _: object) -> None:
        if event in NETWORK_EVENTS:
            self._note("refused", "socket")

    def _note(self, key: str, value: str) -> None:
        try:
            file = open_file(self.path, os.O_WRONLY | os.O_APPEND)
            try:
                write(file, f'{{"{key}": "{value}"}}\n'.encode())
            finally:
                close(file)
        except OSError:  # a test that has used up its descriptors must not fail because of this
            return


def after_loading(spec: Any, follow: Any) -> None:
    """Call `follow` with the module of this spec, once its code has run."""
    load = spec.loader.exec_module

    def load_and_follow(module: Any) -> None:
        load(module)
        follow(module)

    spec.loader.exec_module = load_and_follow
