import pytest

from agent.executor.offer import ToolOffer
from agent.executor.tool_loop import ToolLoop
from agent.models.base import Traits
from agent.small.conversing import CompactLoop, SteeredLoop
from agent.small.offer import NarrowOffer
from agent.small.strategy import FOR_SMALL, FOR_STEERED
from agent.wiring.strategy import strategy_for


def usual_part(part):
    return next(base for base in part.__mro__ if not base.__module__.startswith("agent.small."))


@pytest.mark.parametrize(
    ("compact", "native_tools", "loop", "offer"),
    [
        (False, True, ToolLoop, ToolOffer),
        (False, False, ToolLoop, ToolOffer),
        (True, True, CompactLoop, ToolOffer),
        (True, False, SteeredLoop, NarrowOffer),
    ],
)
def test_the_models_traits_pick_the_parts(compact, native_tools, loop, offer):
    strategy = strategy_for(Traits(8_192, 1_000, native_tools=native_tools, compact=compact))
    assert (strategy.choose(ToolLoop), strategy.choose(ToolOffer)) == (loop, offer)


@pytest.mark.parametrize(("native_tools", "parts"), [(True, FOR_SMALL), (False, FOR_STEERED)])
def test_no_listed_part_is_hidden_by_another(native_tools, parts):
    strategy = strategy_for(Traits(8_192, 1_000, native_tools=native_tools, compact=True))
    assert [strategy.choose(usual_part(part)) for part in parts] == parts
