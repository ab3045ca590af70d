"""Strict loopback servers that speak the wire formats of the hosted providers.

    def respond(seen):
        return Say("Done.") if seen.results else Say(calls=[("list_files", {})])

    with provider_server("anthropic", respond) as server:
        subprocess.run([..., "--model", server.spec], env=os.environ | server.env)
    assert server.violations == []

A request that the real service would refuse gets a 400 and is listed in `violations`; `respond` never sees it.
"""

from tests.support.providers.openai_wire import Filtered
from tests.support.providers.script import (
    BadKey,
    CutOff,
    Endless,
    Hang,
    Overflow,
    Overloaded,
    RateLimited,
    Say,
    Seen,
    SpentQuota,
    Status,
    UnknownModel,
    in_turn,
)
from tests.support.providers.server import KEY, PROVIDERS, ProviderServer, provider_server, unreachable_env

__all__ = [
    "KEY",
    "PROVIDERS",
    "BadKey",
    "CutOff",
    "Endless",
    "Filtered",
    "Hang",
    "Overflow",
    "Overloaded",
    "ProviderServer",
    "RateLimited",
    "Say",
    "Seen",
    "SpentQuota",
    "Status",
    "UnknownModel",
    "in_turn",
    "provider_server",
    "unreachable_env",
]
