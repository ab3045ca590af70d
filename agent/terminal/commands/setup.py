"""The offer is in `trust.py`."""

from agent.terminal.commands.trust import offer_trust

__all__ = ["offer_trust"]
