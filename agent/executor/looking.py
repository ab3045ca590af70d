"""The tools with which a model may look before anyone has approved anything. None of them can change a file."""

from dataclasses import replace

from agent.executor.services import Services
from agent.models.base import ToolSpec
from agent.run.stored import Json
from agent.tools.conduct import Conduct, Does


def looking_tools(services: Services) -> list[str]:
    return [name for name in services.registry.names() if _only_looks(services.conduct_of(name))]


def _only_looks(conduct: Conduct) -> bool:
    """A forecast is no look at the data: it is planned, so that a person sees its assumptions first."""
    return conduct.does is Does.READS or (conduct.does is Does.COMPUTES and conduct.gives_rows and conduct.needs_tables)


def for_looking(arguments: Json, conduct: Conduct) -> Json:
    """Without the one that would have the tool write."""
    return {name: value for name, value in arguments.items() if name != conduct.draws_to}


def offered_for_looking(tool: ToolSpec, conduct: Conduct) -> ToolSpec:
    if conduct.draws_to is None:
        return tool
    properties = for_looking(tool.input_schema.get("properties", {}), conduct)
    return replace(tool, input_schema=tool.input_schema | {"properties": properties})
