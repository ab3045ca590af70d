"""Limits what an MCP server's output may take up. The library would gather a message without end."""

import asyncio
import codecs
import os
from contextlib import suppress
from encodings import utf_8
from typing import TYPE_CHECKING

from agent.errors import InputError

if TYPE_CHECKING:
    import httpx2
    from _typeshed import ReadableBuffer

LARGEST_MESSAGE = 32 * 2**20
TOO_LARGE = f"it sent a message of over {LARGEST_MESSAGE >> 20} MiB, which is the limit"
ENCODING = "journeyman_mcp_lines"
KEPT_ERRORS = 2000  # bytes


class LastWords:
    """A pipe for a program's standard error, of which only the end is kept. A file could fill the disk."""

    def __init__(self) -> None:
        self._reading, writing = os.pipe()
        os.set_blocking(self._reading, False)
        self.pipe = os.fdopen(writing, "w")
        self._end = b""
        asyncio.get_running_loop().add_reader(self._reading, self._read)

    def line(self) -> str:
        self._read()
        return "".join(self._end.decode(errors="replace").strip().splitlines()[-1:])

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._reading)
        os.close(self._reading)
        self.pipe.close()

    def _read(self) -> None:
        with suppress(BlockingIOError):
            self._end = (self._end + os.read(self._reading, 2**16))[-KEPT_ERRORS:]


class _Lines(utf_8.IncrementalDecoder):
    _length = 0  # of the line so far

    def decode(self, input: "ReadableBuffer", final: bool = False) -> str:
        data = bytes(input)
        first, *later = data.split(b"\n")
        if self._length + len(first) > LARGEST_MESSAGE:
            raise InputError(TOO_LARGE)
        self._length = len(later[-1]) if later else self._length + len(first)
        return super().decode(data, final)


_CODEC = codecs.CodecInfo(utf_8.encode, utf_8.decode, incrementaldecoder=_Lines, name=ENCODING)


def _find(name: str) -> codecs.CodecInfo | None:
    return _CODEC if name == ENCODING else None


def line_limited_encoding() -> str:
    """UTF-8 that refuses an overlong line. The decoder is the only part of a program's output that we may choose."""
    try:
        codecs.lookup(ENCODING)
    except LookupError:
        codecs.register(_find)
    return ENCODING


async def limit_response(response: "httpx2.Response") -> None:
    """An HTTP client's response hook."""
    import httpx2

    from agent.engine.http_replies import watch  # loads httpx2, which only a server over HTTP needs

    kind = response.headers.get("content-type", "").lower()
    # A GET's stream lasts as long as the connection, and the library limits each of its events.
    is_lasting = response.request.method == "GET" and response.is_success and kind.startswith("text/event-stream")
    size = 0

    def count(piece: bytes) -> None:
        nonlocal size
        size += len(piece)
        if size > LARGEST_MESSAGE and not is_lasting:
            raise httpx2.ReadError(TOO_LARGE, request=response.request)

    watch(response, count)
