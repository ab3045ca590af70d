"""Events to stored lines and back: keys are hidden here, and large events go to the store by hash."""

import dataclasses
import datetime
import decimal
import enum
import json
import os
import uuid
from collections.abc import Collection, Sequence
from typing import Any

from agent.engine import events as ev
from agent.engine import moving
from agent.engine.bulk import building
from agent.engine.secrets import Redactor
from agent.engine.storage import Store, Stored, damaged, newer
from agent.errors import InputError

LARGEST_LINE = 64 * 1024
LARGEST_VALUE = 256 * 2**20
DEEPEST_VALUE = 200


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, os.PathLike | uuid.UUID):
        return str(value)
    if isinstance(value, decimal.Decimal):
        return float(value)
    if isinstance(value, enum.Enum):
        return value.value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_plain).encode
_decode = json.JSONDecoder(parse_constant=lambda _: None).decode  # JSON has no NaN


def as_stored(value: Any, redact: Redactor | None, what: str) -> Any:
    """A value exactly as a replay will see it, so that a resumed run cannot differ from an unbroken one.

    Pass no redactor for what goes into a definition or a request: the journal takes the keys out of those itself.
    """
    if value is None:
        return None
    try:
        text = _encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{what} cannot be stored as JSON: {error}. Use text, numbers, lists and dicts, or write a file."
        ) from error
    if len(text) > LARGEST_VALUE:
        raise InputError(f"{what} is over {LARGEST_VALUE // 2**20} MB. Write it to a file and return the path.")
    stored = _decode(text)
    if len(text) > 2 * DEEPEST_VALUE and is_too_deep(stored):
        raise InputError(f"{what} is nested more than {DEEPEST_VALUE} deep. Flatten it, or write it to a file.")
    return redact.data(stored) if redact and redact.finds(text) else stored


def is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, (dict, list)) else []
    for _ in range(DEEPEST_VALUE):
        if not level:
            break
        level = [item for outer in level for item in values_in(outer) if isinstance(item, (dict, list))]
    return bool(level)


def values_in(data: Any) -> Collection[Any]:
    """What a piece of JSON holds directly."""
    if isinstance(data, dict):
        return data.values()
    return data if isinstance(data, list) else ()


def _without_keys(event: ev.Event, line: str, redact: Redactor) -> dict[str, Any]:
    """A definition's keys are needed again on resume, so their places are kept. Any other key is just hidden."""
    if isinstance(event, ev.RunCreated | ev.StepsAdded):
        data, names = redact.take_out(_decode(line))
        return {**data, "keys": names}
    return dict(redact.data(_decode(line)))


def with_keys(event: ev.Event, redact: Redactor) -> ev.Event:
    """A stored event as it was before its keys were taken out, from this process's environment."""
    if not (isinstance(event, ev.RunCreated | ev.StepsAdded) and event.keys):
        return event
    if missing := [name for name in event.keys if name not in redact.secrets]:
        raise InputError(f"This run uses the key in {', '.join(missing)}, which is never stored. Set it, then resume.")
    return ev.from_json(redact.put_back(ev.to_json(event), event.keys))


async def encode(events: list[ev.Event], store: Store, run_id: str, redact: Redactor) -> list[str]:
    """An event that holds a key is also replaced in `events`, so that what is shown is what was stored."""
    lines = []
    for index, event in enumerate(events):
        data = ev.to_json(event)
        if isinstance(event, ev.FROM_OUTSIDE):  # no DriverStarted tells an older release to stop reading
            data["format"] = ev.FORMAT
        if redact.finds(line := _encode(data)):
            line = _encode(data := _without_keys(event, line, redact))
            events[index] = ev.from_json(data)
        if not line.isascii():
            line = line.encode(errors="backslashreplace").decode()  # a lone surrogate becomes its JSON escape
        if len(line) > LARGEST_LINE:
            line = _encode({"type": data["type"], "ts": event.ts, "blob": await store.put_blob(run_id, line.encode())})
        lines.append(line)
    return lines


async def decode(entries: Sequence[Stored], store: Store, run_id: str, after: int = 0) -> list[ev.Event]:
    if not entries:
        return []
    events: list[ev.Event] = []
    blobs = {n: await store.get_blob(run_id, str(data["blob"])) for n, data in enumerate(entries) if "blob" in data}
    try:
        with building():
            for index, data in enumerate(entries):
                if index in blobs:
                    if (content := blobs.pop(index)) is None:
                        raise ValueError(f"its blob {data['blob']} is missing or changed")
                    data = json.loads(content)
                if data.get("format", 0) > ev.FORMAT or not ev.is_known(data):
                    raise newer(run_id, after + index + 1)
                event = ev.from_json(data)
                events.append(moving.followed(event, store) if isinstance(event, ev.RunCreated) else event)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise damaged(run_id, after + len(events) + 1, error) from error
    return events
