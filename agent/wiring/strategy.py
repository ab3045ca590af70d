"""Picks how work is put to a model."""

from agent.executor.strategy import Strategy, UsualStrategy
from agent.models.base import Traits


def strategy_for(traits: Traits) -> Strategy:
    if not traits.compact:
        return UsualStrategy()
    from agent.small.strategy import SmallStrategy  # it loads the coding team, which most runs do without

    return SmallStrategy(is_steered=traits.needs_steering)
