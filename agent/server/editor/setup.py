"""What stands between a server's settings and a run, found out before one is started."""

from dataclasses import dataclass

from agent.models.choose import open_model
from agent.models.embedded.weights import installed
from agent.models.endpoint import is_set_up
from agent.models.providers import CHOSEN_BY_KEY, provider_of
from agent.server.run_policy import DOWNLOAD
from agent.server.service import Service


@dataclass(frozen=True)
class Setup:
    is_stale: bool  # its files of settings, or the trust in them, have changed since it started
    no_model: str  # why no run could call a model, with the fix
    key_file: str
    untrusted: str  # which of its folder's settings are ignored


def setup_of(service: Service) -> Setup:
    """Blocking."""
    sources = service.session.sources
    untrusted = f"This folder's own settings are ignored until you trust them: {sources.ignored}."
    return Setup(
        is_stale=sources.have_changed(),
        no_model=_no_model(service),
        key_file=str(sources.own_env),
        untrusted=untrusted if sources.held else "",
    )


def _no_model(service: Service) -> str:
    if service.settings.temporal:  # a worker may have one
        return ""
    spec = service.session.model
    fix = f"in {service.session.sources.own_env}, save that file, and send again."
    if provider := provider_of(spec):
        return "" if is_set_up(open_model(spec)) else f"{spec} needs a key. Put {provider.usual_key}=YOUR-KEY {fix}"
    if service.run_policy.allows(DOWNLOAD) or installed(spec.partition(":")[2] or None):
        return ""
    if service.settings.model:
        return "The local model is not downloaded. Allow its download in the settings, or choose another model there."
    keys = " or ".join(f"{provider.usual_key}=YOUR-KEY" for provider in CHOSEN_BY_KEY)
    return f"Journeyman has no model yet. Put {keys} {fix}"
