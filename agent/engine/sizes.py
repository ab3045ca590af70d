"""How large data is once everything that it shares is written out, as the journal will write it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

MB = 2**20
MOST_CHARACTERS = 20 * MB
MOST_VALUES = 2_000_000


class Size(NamedTuple):
    values: int = 0
    characters: int = 0  # of text and keys, with one more for each value

    def plus(self, other: "Size", times: int = 1) -> "Size":
        return Size(self.values + other.values * times, self.characters + other.characters * times)

    def excess(self) -> str | None:
        """The limit that this is over, in words."""
        if self.values > MOST_VALUES:
            return f"more than {MOST_VALUES:,} values"
        if self.characters > MOST_CHARACTERS:
            return f"more than {MOST_CHARACTERS // MB} MB"
        return None


def size_of(data: Any, known: Mapping[int, Size] | None = None) -> Size:
    """`known` holds the sizes of objects in the data that are not plain, by their `id`."""
    values = characters = 0
    pending = [data]
    while pending:
        value = pending.pop()
        values += 1
        characters += 1
        if isinstance(value, str):
            characters += len(value)
        elif isinstance(value, dict):
            characters += sum(len(key) for key in value if isinstance(key, str))
            pending += value.values()
        elif isinstance(value, list):
            pending += value
        elif isinstance(value, int):
            characters += value.bit_length() // 4
        elif known and (size := known.get(id(value))):
            values += size.values
            characters += size.characters
    return Size(values, characters)
