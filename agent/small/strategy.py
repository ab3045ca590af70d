"""Every part that is done differently for a small model."""

from typing import TypeVar

from agent.small import revising
from agent.small.briefing import CompactBriefing, SteeredBriefing
from agent.small.coding import parts as coding
from agent.small.conversing import CompactConversation, CompactLoop, CompactMemoryPicker, SteeredLoop
from agent.small.drafting import CompactWriter, SteeredWriter
from agent.small.furnishing import FigureFurnisher
from agent.small.offer import NarrowOffer
from agent.small.planning import GuidedPlanner
from agent.small.responding import CompactResponder

Part = TypeVar("Part")

# For every small model. Each is a subclass of the part that it stands in for.
FOR_SMALL: list[type] = [
    CompactResponder,
    GuidedPlanner,
    CompactMemoryPicker,
    CompactBriefing,
    CompactConversation,
    CompactLoop,
    CompactWriter,
    FigureFurnisher,
    *revising.FOR_SMALL,
    *coding.FOR_SMALL,
]
# Instead, for one that was never trained to use tools: it has to be told when to call one, and when to stop.
FOR_STEERED: list[type] = [
    SteeredBriefing,
    NarrowOffer,
    SteeredLoop,
    SteeredWriter,
    *revising.FOR_STEERED,
    *coding.FOR_STEERED,
]


class SmallStrategy:
    def __init__(self, *, is_steered: bool) -> None:
        self._parts = [*FOR_STEERED, *FOR_SMALL] if is_steered else FOR_SMALL

    def choose(self, usual: type[Part]) -> type[Part]:
        return next((part for part in self._parts if issubclass(part, usual)), usual)
