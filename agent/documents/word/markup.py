"""Elements and attributes by their local names, which the transitional and the strict form of the format share."""

from collections.abc import Iterator
from typing import Any

Element = Any  # lxml has no types
OFF = ("0", "false", "off")


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def find(element: Element | None, *path: str) -> Element | None:
    """The first child of that name, then its first child of the next name, and so on."""
    for name in path:
        if element is None:
            break
        element = next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def children(element: Element | None, name: str) -> list[Element]:
    return [] if element is None else list(element.iterchildren(f"{{*}}{name}"))


def within(parent: Element, *names: str) -> Iterator[Element]:
    """The outermost elements of those names, through wrappers such as content controls."""
    for child in parent:
        if name_of(child) in names:
            yield child
        else:
            yield from within(child, *names)


def attribute(element: Element | None, name: str = "val") -> str | None:
    if element is None:
        return None
    return next((str(value) for key, value in element.items() if key.rpartition("}")[2] == name), None)


def value(element: Element | None, *path: str) -> str | None:
    return attribute(find(element, *path))


def integer(text: str | None, default: int) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default


def is_on(switch: Element | None) -> bool:
    """A switch that is there with no value is on."""
    return switch is not None and attribute(switch) not in OFF
