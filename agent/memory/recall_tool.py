"""`recall`: a model's own search of long-term memory."""

from typing import TYPE_CHECKING, ClassVar

from agent.engine.threads import in_thread
from agent.tools.builtin import BuiltinTool, text
from agent.tools.catalogue import RECALL
from agent.tools.registry import ToolRegistry

if TYPE_CHECKING:
    from agent.memory.long_term import Memory

MOST_FOUND = 8
LONGEST_SHOWN = 600  # characters of one entry
NOTHING = "Nothing in memory matches. Try other words: synonyms do not match."


class RecallTool(BuiltinTool):
    name = "recall"
    conduct = RECALL
    description = "Search what is remembered from earlier work: approved figures, metric definitions, decisions, notes."
    repeatable = True
    properties: ClassVar = {"query": text("A few key words")}
    required = ("query",)

    def __init__(self, memory: "Memory") -> None:
        self._memory = memory

    async def perform(self, query: str) -> list[dict[str, str]] | str:
        found = await in_thread(self._memory.search, query, MOST_FOUND)
        shown = [{"id": e.id, "kind": e.kind, "text": e.text[:LONGEST_SHOWN], "origin": e.origin} for e in found]
        return shown or NOTHING


def with_recall(registry: ToolRegistry, memory: "Memory") -> ToolRegistry:
    """A copy, since one registry serves runs in several workspaces. A user's own `recall` stays."""
    extended = ToolRegistry(registry if RecallTool.name in registry else [*registry, RecallTool(memory)])
    extended.nodes = registry.nodes
    return extended
