"""How work is put to a model.

The main path is written for a capable model. Each part of it that another kind of model needs done differently is a
class, and a strategy can put a subclass in its place. `wiring/` picks the strategy from the model's traits.
"""

from typing import Protocol, TypeVar

Part = TypeVar("Part")


class Strategy(Protocol):
    def choose(self, usual: type[Part]) -> type[Part]:
        """The class to use where the main path would use that one."""


class UsualStrategy:
    def choose(self, usual: type[Part]) -> type[Part]:
        return usual
