"""A value that a step records once, so that a replay sees what the first attempt saw."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from agent.run.stored import from_json, to_json

T = TypeVar("T")


@dataclass(frozen=True)
class Value(Generic[T]):
    """Declare one as `FIGURES: Value[list[Figure]] = Value("figures", list[Figure])`.

    The name and the shape are a stored format. To change a shape, raise the version of the kinds that record it.
    """

    name: str
    shape: Any

    def read(self, data: Any) -> T:
        return cast(T, from_json(self.shape, data))

    def stored(self, value: T) -> Any:
        return value if self.shape is Any else to_json(value)  # a user's own value is checked where it is stored
