"""Short forms of values, times and amounts."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from agent.words import clipped_line

LONGEST_TEXT = 2000
MOST_ITEMS = 50
DEEPEST = 8
LARGEST_VALUE = 8000  # characters in one bounded value, all its parts together


def bounded(value: Any, room: int = LARGEST_VALUE, longest: int = LONGEST_TEXT) -> Any:
    """A copy of a JSON value that is small enough to read, and says where it was cut."""

    def cut(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 4
        if isinstance(value, str):
            kept = value[: max(min(longest, room), 80)]
            room -= len(kept)
            return kept if kept == value else f"{kept}… ({len(value) - len(kept):,} more characters)"
        if not isinstance(value, dict | list | tuple):
            return value
        if depth == DEEPEST:
            return "…"
        pairs = value.items() if isinstance(value, dict) else (("", item) for item in value)
        parts = [(cut(key, depth), cut(item, depth + 1)) for key, item in islice(pairs, MOST_ITEMS) if room > 0]
        more = f"{len(value) - len(parts):,} more" if len(parts) < len(value) else None
        if isinstance(value, dict):
            return dict(parts) | ({"…": more} if more else {})
        return [item for _, item in parts] + ([f"… ({more})"] if more else [])

    return cut(value, 0)


def one_line(value: Any, width: int = 100) -> str:
    text = value if isinstance(value, str) else json.dumps(bounded(value), ensure_ascii=False)
    enough = width * 20  # so that a very long text is not split into words as a whole
    if len(text) > enough:
        return " ".join(text[:enough].split())[: width - 1] + "…"
    return clipped_line(text, width)


def plain(value: Any, room: int = LARGEST_VALUE) -> str:
    """A field or an item on each line, with text as it is, so that a query or a script can be read and copied."""

    def line(item: Any) -> str:
        return item if isinstance(item, str) else json.dumps(item, ensure_ascii=False, default=str)

    value = bounded(value, room)
    if isinstance(value, dict):
        return "\n".join(f"{key}: {line(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "\n".join(map(line, value))
    return line(value)


def names(items: Sequence[str], most: int = 5) -> str:
    """'a', 'b' and 'c'."""
    shown = [f"'{item}'" for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def iso(ts: float) -> str:
    return datetime.fromtimestamp(ts, UTC).isoformat(timespec="milliseconds")


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def dollars(amount: float) -> str:
    if 0 < amount < 0.00005:
        return "<$0.0001"
    return f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.4f}"
