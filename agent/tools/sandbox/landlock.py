"""Confines this process and its children to a list of paths."""

import os
import struct
from collections.abc import Iterable

from .linux import call

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # the same on every architecture
QUERY_VERSION = PATH_BENEATH = 1
TRUNCATE_SINCE, SIGNALS_SINCE, SOCKET_PATHS_SINCE = 3, 6, 9

EXECUTE, WRITE_FILE, READ_FILE, READ_FOLDER = 1 << 0, 1 << 1, 1 << 2, 1 << 3
MAKE_DEVICE, TRUNCATE = 1 << 6 | 1 << 11, 1 << 14
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
RIGHTS_KNOWN = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16, 6: 16, 7: 16, 8: 16}  # by version; later ones have at least 17
SCOPE_SOCKETS_AND_SIGNALS = 0b11


def version() -> int:
    """The kernel's Landlock version, or 0 without one."""
    try:
        return call("syscall", CREATE_RULESET, None, 0, QUERY_VERSION)
    except OSError:
        return 0


def restrict(readable: Iterable[str], writable: Iterable[str]) -> None:
    found = version()
    handled = (1 << RIGHTS_KNOWN.get(found, 17)) - 1
    settings = struct.pack("3Q", handled, 0, SCOPE_SOCKETS_AND_SIGNALS if found >= SIGNALS_SINCE else 0)
    ruleset = call("syscall", CREATE_RULESET, settings, len(settings), 0)
    for paths, rights in ((readable, EXECUTE | READ_FILE | READ_FOLDER), (writable, handled & ~MAKE_DEVICE)):
        for path in filter(os.path.exists, paths):
            target = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", rights if os.path.isdir(path) else rights & FILE_RIGHTS, target)
            call("syscall", ADD_RULE, ruleset, PATH_BENEATH, rule, 0)
            os.close(target)
    call("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
