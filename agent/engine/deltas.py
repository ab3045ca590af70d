"""How a large value differs from the one before it, so that a graph's journal grows with what changed.

A delta is stored as JSON. That of a dict has the keys that are new, gone, or changed by a delta:

    {"set": {...}, "drop": [...], "edit": {...}}

That of a list or a text is `{"pieces": [...]}`, which are joined:

    {"keep": [0, 3]}               old[0:3]
    {"put": ["new"]}               new items, or new text
    {"index": 3, "delta": ...}     one item, changed
"""

import json
from collections.abc import Iterator, Mapping
from itertools import accumulate, chain
from typing import Any

Delta = dict[str, Any]
SMALL = 512  # characters of JSON. A smaller value is stored whole, which is easier to read.


def split(old: Mapping[str, Any], new: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Delta]]:
    """The values of `new` that are best stored whole, and deltas from `old` for the others."""
    whole, deltas = {}, {}
    for key, value in new.items():
        delta = _worthwhile(old.get(key), value)
        if delta is None:
            whole[key] = value
        else:
            deltas[key] = delta
    return whole, deltas


def join(old: Mapping[str, Any], whole: Mapping[str, Any], deltas: Mapping[str, Delta]) -> dict[str, Any]:
    """The reverse of `split`. Nothing in `old` is changed."""
    return {**whole, **{key: _apply(old[key], delta) for key, delta in deltas.items()}}


def _worthwhile(old: Any, new: Any) -> Delta | None:
    if type(old) is not type(new) or not isinstance(new, dict | list | str):
        return None
    if (size := len(json.dumps(new))) < SMALL:
        return None
    delta = _of_dicts(old, new) if isinstance(new, dict) else _of_sequences(old, new)
    return delta if delta is not None and len(json.dumps(delta)) < size else None


def _of_dicts(old: dict[str, Any], new: dict[str, Any]) -> Delta | None:
    order = [*(key for key in old if key in new), *(key for key in new if key not in old)]
    if order != list(new):
        return None
    changed = {key: value for key, value in new.items() if key not in old or not _is_same(old[key], value)}
    whole, deltas = split(old, changed)
    return {"set": whole, "drop": [key for key in old if key not in new], "edit": deltas}


def _of_sequences(old: Any, new: Any) -> Delta:
    start = _shared_start(old, new)
    tail = _shared_start(old[start:][::-1], new[start:][::-1])
    stop = len(old) - tail
    middle = _pieces(_units(old[start:stop]), _units(new[start : len(new) - tail]), start)
    return {"pieces": _merged([{"keep": [0, start]}, *middle, {"keep": [stop, len(old)]}])}


def _units(sequence: Any) -> list[Any]:
    """Slices that are kept or replaced whole: the lines of a text, the items of a list."""
    return sequence.splitlines(keepends=True) if isinstance(sequence, str) else [[item] for item in sequence]


def _pieces(old: list[Any], new: list[Any], offset: int) -> Iterator[Delta]:
    """One for each unit of `new`. A unit is looked for after the last one found, then anywhere."""
    keys = [repr(unit) for unit in old]
    first_with = {key: number for number, key in reversed(list(enumerate(keys)))}
    starts = list(accumulate(map(len, old), initial=offset))
    expected = 0
    for unit in new:
        key, has_old = repr(unit), expected < len(old)
        number = expected if has_old and keys[expected] == key else first_with.get(key)
        if number is not None:
            yield {"keep": [starts[number], starts[number + 1]]}
        elif has_old and isinstance(unit, list) and (inner := _worthwhile(old[expected][0], unit[0])):
            yield {"index": starts[expected], "delta": inner}
        else:
            yield {"put": unit}
        expected = 1 + (expected if number is None else number)


def _merged(pieces: list[Delta]) -> list[Delta]:
    merged: list[Delta] = []
    for piece in pieces:
        last = merged[-1] if merged else {}
        if "keep" in piece and "keep" in last and last["keep"][1] == piece["keep"][0]:
            last["keep"][1] = piece["keep"][1]
        elif "put" in piece and "put" in last:
            last["put"] += piece["put"]
        elif "keep" not in piece or piece["keep"][0] < piece["keep"][1]:
            merged.append(piece)
    return merged


def _shared_start(one: Any, other: Any) -> int:
    """Found by halving, since comparing slices is far quicker than comparing items one by one."""
    same, most = 0, min(len(one), len(other))
    if _is_same(one[:most], other[:most]):
        return most
    while same < most:
        middle = (same + most + 1) // 2
        if _is_same(one[same:middle], other[same:middle]):
            same = middle
        else:
            most = middle - 1
    return same


def _is_same(one: Any, other: Any) -> bool:
    """Stricter than `==`, for which 1, 1.0 and True are equal, as are dicts in another order."""
    return bool(one == other) and (isinstance(one, str) or repr(one) == repr(other))


def _apply(old: Any, delta: Delta) -> Any:
    if "pieces" not in delta:
        dropped = set(delta["drop"])
        kept = {key: value for key, value in old.items() if key not in dropped}
        return kept | join(old, delta["set"], delta["edit"])
    parts = [_part(old, piece) for piece in delta["pieces"]]
    return "".join(parts) if isinstance(old, str) else list(chain.from_iterable(parts))


def _part(old: Any, piece: Delta) -> Any:
    if "keep" in piece:
        return old[slice(*piece["keep"])]
    return piece["put"] if "put" in piece else [_apply(old[piece["index"]], piece["delta"])]
