"""The built-in tools by name, for code that has only a journal and no registry."""

from functools import cache

from agent import tools
from agent.tools.base import BaseTool
from agent.tools.conduct import Conduct, Does, Gives

RECALL = Conduct(Does.READS, Gives.NO_FACTS)  # the tool itself needs a memory, and so lives with it


@cache
def builtins() -> dict[str, type[BaseTool]]:
    classes = [getattr(tools, name) for name in tools.BUILTIN]
    return {tool.name: tool for tool in classes}


def conduct_of(name: str | None) -> Conduct:
    """What the built-in tool of that name declares. Nothing is assumed of any other."""
    if name == "recall":
        return RECALL
    if name not in tools.BUILTIN_NAMES:
        return Conduct()
    return builtins()[name].conduct
