"""How a large value differs from the one before it, so that a graph's journal grows with what changed.

A delta is one of these, and is stored as JSON:

    {"start": 3, "stop": 3, "put": ["new"]}       in a list or a text, `put` takes the place of old[start:stop]
    {"index": 2, "delta": ...}                     one item of a list has changed
    {"set": {...}, "drop": [...], "edit": {...}}   the keys of a dict that are new, gone, or changed by a delta
"""

import json
from collections.abc import Mapping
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
    stop, put = len(old) - tail, new[start : len(new) - tail]
    is_one_item = isinstance(new, list) and len(put) == 1 and stop == start + 1
    if is_one_item and (inner := _worthwhile(old[start], put[0])):
        return {"index": start, "delta": inner}
    return {"start": start, "stop": stop, "put": put}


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
    if "put" in delta:
        return old[: delta["start"]] + delta["put"] + old[delta["stop"] :]
    if "index" in delta:
        index = delta["index"]
        return [*old[:index], _apply(old[index], delta["delta"]), *old[index + 1 :]]
    dropped = set(delta["drop"])
    return {key: value for key, value in old.items() if key not in dropped} | join(old, delta["set"], delta["edit"])
