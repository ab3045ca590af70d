"""Watches an HTTP reply's body as it is read, whichever library reads it. Importing this loads httpx2."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

import httpx2

PIECE = 16 * 1024


def watch(response: httpx2.Response, on_piece: Callable[[bytes], None], cut_at: int | None = None) -> None:
    """Show `on_piece` each piece after decompression. It raises to end the reading.

    With `cut_at`, the body just ends after about that many bytes.
    """
    codings = response.headers.get_list("content-encoding", split_commas=True)
    if len([coding for coding in codings if coding.lower() != "identity"]) > 1:
        # An inner layer could unpack without end, to nothing, and never give way.
        raise httpx2.DecodingError("the reply is compressed more than once", request=response.request)
    packed = httpx2.Response(
        response.status_code, headers=response.headers.copy(), stream=response.stream, request=response.request
    )
    response.stream = _Watched(packed, on_piece, cut_at)
    if response.request.method != "HEAD":
        response.headers.pop("content-encoding", None)


class _Watched(httpx2.AsyncByteStream):
    def __init__(self, packed: httpx2.Response, on_piece: Callable[[bytes], None], cut_at: int | None) -> None:
        self._packed, self._on_piece, self._cut_at = packed, on_piece, cut_at

    async def __aiter__(self) -> AsyncGenerator[bytes, None]:
        size = 0
        async with aclosing(self._packed.aiter_bytes()) as chunks:
            async for chunk in chunks:
                for start in range(0, len(chunk), PIECE):
                    piece = chunk[start : start + PIECE]
                    self._on_piece(piece)
                    yield piece
                    size += len(piece)
                    if self._cut_at is not None and size >= self._cut_at:
                        return
                    if len(piece) == PIECE:
                        await asyncio.sleep(0)  # more may be at hand already, and other runs need their turn

    async def aclose(self) -> None:
        await self._packed.aclose()
