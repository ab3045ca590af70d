"""A stored line and its checksum, for every store that lasts.

A line is a JSON object whose last member is "crc": the CRC-32 of all the bytes before it, started from the line's
position. Lines of format 1 have none, and are taken as they are.
"""

import json
import zlib
from contextlib import suppress

from agent.engine import events as ev
from agent.engine.storage import Stored

KEY = b',"crc":"'
SEAL_BYTES = len(KEY) + len(b'01234567"}')

_parse = json.JSONDecoder().decode


class DamagedLineError(Exception):
    """The line is not what was written at this position."""


class NewerLineError(Exception):
    """The line names a format that this release does not know."""

    def __init__(self, entry: Stored) -> None:
        self.entry = entry


def seal(line: bytes, position: int) -> bytes:
    """A JSON object that is not empty, with its checksum added."""
    body = line[:-1]
    return b'%b%b%08x"}' % (body, KEY, zlib.crc32(body, position))


def is_sealed(line: bytes) -> bool:
    return line.startswith(KEY, -SEAL_BYTES)


def unseal(line: bytes, position: int) -> Stored:
    try:
        entry = _parse(line.decode())
    except (ValueError, RecursionError):
        raise DamagedLineError from None
    if not isinstance(entry, dict):
        raise DamagedLineError
    if isinstance(version := entry.get("format"), int) and version > ev.FORMAT:
        raise NewerLineError(entry)  # before the checksum, which that release may work out differently
    has_key = entry.pop("crc", None) is not None
    has_sum = line.endswith(b'%08x"}' % zlib.crc32(line[:-SEAL_BYTES], position))
    # All three hold for a sealed line and none for one of format 1, so damage to the seal cannot pass for its absence.
    if not (has_key == has_sum == is_sealed(line)):
        raise DamagedLineError
    return entry


def pack(record: Stored) -> bytes:
    """Something that a store can work out again, such as an index, as a sealed line."""
    return seal(json.dumps({"release": ev.FORMAT} | record, separators=(",", ":")).encode(), 0)


def unpack(line: bytes) -> Stored | None:
    """None for a record that is damaged, or was packed by a release with another format."""
    with suppress(DamagedLineError, NewerLineError):
        record = unseal(line, 0)
        if is_sealed(line) and record.pop("release", None) == ev.FORMAT:
            return record
    return None
