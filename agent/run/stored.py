"""Turns the JSON in a journal into dataclasses, and back.

It validates nothing, because whatever an earlier release stored must open. Keys that a class does not know are left
out, and missing ones take their defaults.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Self, Union, get_args, get_origin, get_type_hints

Json = dict[str, Any]
Reader = Callable[[Any], Any]


class Stored:
    """The base of a dataclass whose field names are stored keys. Add fields with defaults, and never rename one."""

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> Self:
        return cls(**known_fields(cls, data))

    def stored(self) -> Json:
        """Its JSON. A field that has its default is left out."""
        data = {}
        kind: type = type(self)
        for name, default in _defaults(kind).items():
            value = getattr(self, name)
            if default is MISSING or value != default:
                data[name] = to_json(value)
        return data


def to_json(value: Any) -> Any:
    """A `Stored` leaves its defaults out. Any other dataclass keeps every field."""
    if isinstance(value, Stored):
        return value.stored()
    if is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    return value


def from_json(shape: Any, data: Any) -> Any:
    """`shape` is a type such as `dict[str, list[Figure]]`."""
    read = _reader(shape)
    return data if read is None or data is None else read(data)


def known_fields(kind: type, data: Mapping[str, Any]) -> Json:
    """The arguments for a dataclass, from its JSON."""
    readers = _field_readers(kind)
    arguments = {}
    for name, value in data.items():
        if name not in readers:
            continue
        read = readers[name]
        arguments[name] = value if read is None or value is None else read(value)
    return arguments


@cache
def _defaults(kind: type) -> Json:
    defaults = {}
    for field in fields(kind):
        defaults[field.name] = field.default if field.default_factory is MISSING else field.default_factory()
    return defaults


@cache
def _field_readers(kind: type) -> dict[str, Reader | None]:
    hints = get_type_hints(kind)
    return {field.name: _reader(hints[field.name]) for field in fields(kind) if field.init}


@cache
def _reader(shape: Any) -> Reader | None:
    """None if the JSON serves as it is."""
    container, parts = get_origin(shape), get_args(shape)
    if container in (Union, UnionType):
        choices = [part for part in parts if part is not NoneType]
        return _reader(choices[0]) if len(choices) == 1 else None
    if container is list and _reader(parts[0]):
        return lambda items: [from_json(parts[0], item) for item in items]
    if container is dict and _reader(parts[1]):
        return lambda items: {key: from_json(parts[1], item) for key, item in items.items()}
    if container is None and isinstance(shape, type):
        if issubclass(shape, Stored):
            return shape.read
        if is_dataclass(shape):
            return lambda data: shape(**known_fields(shape, data))
    return None
