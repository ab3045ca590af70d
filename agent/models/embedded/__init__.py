"""A language model that runs on this computer, with no key and no server. The engine is imported only in a child."""

from agent.models.embedded.model import EmbeddedModel

__all__ = ["EmbeddedModel"]
