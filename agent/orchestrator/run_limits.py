"""The limits under which a run is driven."""

from dataclasses import dataclass, field

from agent.engine.limits import Limits
from agent.engine.state import RunState
from agent.models.base import Model, Usage
from agent.models.providers import is_local, provider_of

HOSTED_LIMITS = {"max_cost": 5.0, "timeout": 3600.0}


@dataclass(frozen=True)
class RunLimits:
    given: Limits = field(default_factory=Limits)  # these also replace the limits of a run that is resumed
    defaults: Limits = field(default_factory=Limits)  # for each limit that the run does not have yet

    def for_driver(self, state: RunState, model: Model | None, notices: list[str]) -> dict[str, float]:
        """Those that the run does not have yet, or that change. `model` is None if the run calls none."""
        defaults = self.defaults.given()
        if model and _is_hosted(model):
            defaults = HOSTED_LIMITS | defaults
        if not state.epoch:  # it was killed, or only stored, before a driver could record the limits that it was given
            defaults |= state.details.limits
        limits = {name: value for name, value in defaults.items() if name not in state.limits} | self.given.given()
        if model and _has_unknown_price(model) and "max_cost" in limits | state.limits:
            notices.append(f"The price of {model.spec} is not known, so the cost limit cannot be enforced.")
        return limits


def _has_unknown_price(model: Model) -> bool:
    return not is_local(model.spec) and model.price(Usage(1, 1)) is None


def _is_hosted(model: Model) -> bool:
    if is_local(model.spec):
        return False
    provider = provider_of(model.spec)
    is_the_users_server = provider and provider.has_server and _has_unknown_price(model)
    return not is_the_users_server
