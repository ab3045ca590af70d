"""Cuts off a reply that does not end. Every adapter reports to it, so that one set of limits holds for all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from agent.models.retry import Cause, Fault

if TYPE_CHECKING:
    import httpx2

MB = 2**20
CHARACTERS_A_TOKEN = 16  # prose has about 4
SPARE_CHARACTERS = 3_000_000  # some servers ignore max_tokens, or do not count thinking towards it
CHARACTERS_A_PART = 64  # what a tool call or a citation counts for, even an empty one
CHUNKS_A_TOKEN = 4  # some proxies send each character alone
SPARE_CHUNKS = 32_000
SPARE_EMPTY_CHUNKS = 10_000
MOST_IDLE_LINES = 30_000  # between two events: an SDK may join an event's lines in quadratic time
LONGEST_WAIT = 3600.0  # seconds with nothing but signs of life
LARGEST_GAP = 8 * MB  # bytes that bring no content: one line, pings, or a reply that is not streamed
LARGEST_REPLY = 128 * MB
LONGEST_ERROR = 64 * 1024

_current: ContextVar["Meter"] = ContextVar("meter")


class Meter:
    def __init__(self, max_tokens: int, deadline: asyncio.Timeout) -> None:
        self._max_tokens, self._deadline = max_tokens, deadline
        self._answer = self._thinking = self._chunks = self._empty_chunks = 0
        self._bytes = self._gap = self._idle_lines = 0

    def chunk(self, answer: int = 0, thinking: int = 0) -> None:
        """One event of the stream, with the characters that it adds."""
        self._idle_lines = 0
        if not (answer or thinking):
            self._empty_chunks += 1
            if self._empty_chunks > (most := SPARE_EMPTY_CHUNKS + self._max_tokens):
                raise Fault(Cause.ENDLESS, f"over {most:,} empty chunks")
            return
        self._chunks += 1
        self._answer += answer
        self._thinking += thinking
        self._gap = 0
        self._deadline.reschedule(asyncio.get_running_loop().time() + LONGEST_WAIT)
        self._check(self._answer, "characters of text", CHARACTERS_A_TOKEN, SPARE_CHARACTERS)
        self._check(self._thinking, "characters of thinking", CHARACTERS_A_TOKEN, SPARE_CHARACTERS)
        self._check(self._chunks, "chunks", CHUNKS_A_TOKEN, SPARE_CHUNKS)

    def _check(self, count: int, what: str, for_each_token: int, spare: int) -> None:
        if count > (most := self._max_tokens * for_each_token + spare):
            raise Fault(Cause.ENDLESS, f"over {most:,} {what} when asked for at most {self._max_tokens:,} tokens")

    def received(self, piece: bytes) -> None:
        self._bytes += len(piece)
        self._gap += len(piece)
        self._idle_lines += max(piece.count(b"\n"), piece.count(b"\r"))
        if self._max_tokens and self._idle_lines > MOST_IDLE_LINES:  # a list of models is not a stream
            raise Fault(Cause.ENDLESS, f"over {MOST_IDLE_LINES:,} lines with no usable content")
        if self._gap > LARGEST_GAP:
            raise Fault(Cause.ENDLESS, f"over {LARGEST_GAP // MB} MB with no usable content")
        if self._bytes > LARGEST_REPLY:
            raise Fault(Cause.ENDLESS, f"over {LARGEST_REPLY // MB} MB")


@asynccontextmanager
async def metered(max_tokens: int) -> AsyncIterator[Meter]:
    """One attempt at a call. Past a limit, the block raises a Fault."""
    try:
        async with asyncio.timeout(LONGEST_WAIT) as deadline:
            meter = Meter(max_tokens, deadline)
            token = _current.set(meter)
            try:
                yield meter
            finally:
                _current.reset(token)
    except TimeoutError:
        if not deadline.expired():
            raise
        raise Fault(Cause.ENDLESS, f"no content for {LONGEST_WAIT / 60:g} minutes") from None


def current_meter() -> Meter:
    return _current.get()


async def meter_response(response: "httpx2.Response") -> None:
    """An HTTP client's response hook. An error's body is only shortened, since its status says what to do."""
    from agent.engine.http_replies import watch  # it loads the HTTP client, which is slow to import

    watch(response, current_meter().received, cut_at=None if response.is_success else LONGEST_ERROR)
