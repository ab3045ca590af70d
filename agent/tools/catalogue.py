"""The built-in tools by name, for code that has only a journal and no registry."""

from collections.abc import Callable

from agent import tools
from agent.tools.base import BaseTool
from agent.tools.conduct import Conduct, Does, Gives

RECALL = Conduct(Does.READS, Gives.NO_FACTS)
NEEDING_MEMORY = {"recall": RECALL}  # these live with the memory, and are registered where there is one


def builtins() -> dict[str, type[BaseTool]]:
    return {name: getattr(tools, class_name) for name, class_name in tools.CLASS_NAMES.items()}


def conduct_of(name: str | None) -> Conduct:
    """What the built-in tool of that name declares. Nothing is assumed of any other."""
    if name is None:
        return Conduct()
    if name not in tools.CLASS_NAMES:
        return NEEDING_MEMORY.get(name, Conduct())
    tool: type[BaseTool] = getattr(tools, tools.CLASS_NAMES[name])
    return tool.conduct


def names_where(test: Callable[[Conduct], bool]) -> tuple[str, ...]:
    """The built-in tools whose conduct passes the test, in the order of their table."""
    return tuple(name for name, tool in builtins().items() if test(tool.conduct))
