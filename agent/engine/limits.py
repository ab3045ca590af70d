"""Limits on a whole run. Reaching one is a question, and parallel steps share each of them."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass

from agent.engine.state import RunState
from agent.errors import InputError

FLAGS = {"max_cost": "--max-cost", "max_steps": "--max-steps", "timeout": "--timeout", "parallel": "--parallel"}


@dataclass(frozen=True)
class Limits:
    """None leaves a limit as it is: unset for a new run, unchanged for a resumed one."""

    max_cost: float | None = None  # USD
    max_steps: int | None = None  # steps that a model or a loop added
    timeout: float | None = None  # seconds during which a step runs
    parallel: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            is_enough = value > 0 if name == "timeout" else value >= (1 if name == "parallel" else 0)
            if not (math.isfinite(value) and is_enough):
                raise InputError(f"{FLAGS[name]} must be a positive number, not {value}.")

    def given(self) -> dict[str, float]:
        return {name: value for name, value in asdict(self).items() if value is not None}


class LimitReached(BaseException):
    """Unwinds a step to the driver, which asks whether to go on."""

    def __init__(self, limit: str, needed: float = 0.0) -> None:
        self.limit, self.needed = limit, needed

    def proposal(self, state: RunState) -> float:
        return max(2 * state.limits[self.limit], math.ceil(self.needed * 100) / 100)

    def message(self, state: RunState) -> str:
        value, proposed = state.limits[self.limit], self.proposal(state)
        reached = {
            "max_cost": f"The next model call could pass the cost limit of ${value:g} "
            f"(${state.usage.known_cost:.4f} spent). Raise it to ${proposed:g}?",
            "max_steps": f"A model or a loop has added {state.counted_steps} steps, and the limit is {value:g}. "
            f"Raise it to {proposed:g}?",
            "timeout": f"The run has worked for its limit of {value:g} s. Raise it to {proposed:g} s?",
        }
        return f"{reached[self.limit]} Finished work is kept. You can also resume with a higher {FLAGS[self.limit]}."


def time_left(state: RunState) -> float | None:
    if "timeout" not in state.limits:
        return None
    return state.limits["timeout"] - state.worked - (max(time.time() - state.updated, 0) if state.running else 0)


class Budget:
    """Holds the cost cap across parallel calls: each sets aside the most that it could cost before it is made."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._held: list[float] = []
        self._released = asyncio.Event()

    @asynccontextmanager
    async def reserve(self, least: float, most: float) -> AsyncIterator[float]:
        """Yields what the call may spend: `most`, or what is left if that covers `least`."""
        while True:
            spent = self._state.usage.known_cost
            left = self._state.limits.get("max_cost", math.inf) - spent - sum(self._held)
            if left >= most or not self._held:
                break
            self._released.clear()
            await self._released.wait()
        if left < least:
            raise LimitReached("max_cost", needed=spent + most)
        self._held.append(allowed := min(most, left))
        try:
            yield allowed
        finally:
            self._held.remove(allowed)
            self._released.set()
