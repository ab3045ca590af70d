"""A chart's PNG carries its data in a last chunk, so that an export can draw it again as a vector or a native chart."""

import json
import struct
import zlib
from dataclasses import asdict

from agent.documents.charts.chart import Chart
from agent.errors import InputError

_MARK = b"jmCH"  # a chunk that other programs ignore, and that an editor drops when it changes the picture
_END = b"\0\0\0\0IEND\xaeB`\x82"


def with_chart(png: bytes, chart: Chart) -> bytes:
    data = json.dumps(asdict(chart)).replace(_MARK.decode(), "\\u006amCH").encode()  # so the mark is found only once
    chunk = struct.pack(">I", len(data)) + _MARK + data + struct.pack(">I", zlib.crc32(_MARK + data))
    return png.removesuffix(_END) + chunk + _END


def taken_apart(image: bytes) -> tuple[bytes, Chart | None]:
    """The picture alone, and its chart if it has one that this release can draw."""
    from pydantic import TypeAdapter, ValidationError

    before, mark, after = image.removesuffix(_END).rpartition(_MARK)
    if not mark or len(after) < 4 or before[-4:] != struct.pack(">I", len(after) - 4):
        return image, None
    try:
        return before[:-4] + _END, TypeAdapter(Chart).validate_json(after[:-4])
    except (ValidationError, InputError):
        return before[:-4] + _END, None
