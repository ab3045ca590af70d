"""How work is put to a model.

The main path is written for a capable model. Each part of it that another kind of model needs done differently is a
class, and a strategy can put a subclass in its place. `wiring/` picks the strategy from the model's traits, which the
user can overrule.
"""

from dataclasses import replace
from typing import Protocol, TypeVar

from agent.models.base import Model, Progress, Reply, Request, Traits, Usage
from agent.run.details import SMALL

Part = TypeVar("Part")


class Strategy(Protocol):
    def choose(self, usual: type[Part]) -> type[Part]:
        """The class to use where the main path would use that one."""


class UsualStrategy:
    def choose(self, usual: type[Part]) -> type[Part]:
        return usual


class WithStrategy:
    """A model whose size is what the user says it is. Steps record its traits, so one that has begun keeps its way."""

    def __init__(self, model: Model, strategy: str) -> None:
        self._model, self._strategy = model, strategy
        self.spec = model.spec

    async def traits(self) -> Traits:
        return replace(await self._model.traits(), compact=self._strategy == SMALL)

    async def complete(self, request: Request, progress: Progress) -> Reply:
        return await self._model.complete(request, progress)

    def price(self, usage: Usage) -> float | None:
        return self._model.price(usage)

    async def close(self) -> None:
        await self._model.close()
