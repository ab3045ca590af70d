"""How tools are described to a model."""

from agent.engine.effects import StepContext
from agent.executor.opening import Opening
from agent.executor.services import Services
from agent.models.base import ToolSpec, Traits
from agent.run.stored import Json
from agent.tools.base import BaseTool
from agent.tools.context import using

WHY = {"type": "string", "description": "One short sentence for the user: what this call is for."}


class ToolOffer:
    """Gives each tool its schema, and an argument `why` in which the model says what a call is for."""

    def __init__(self, context: StepContext) -> None:
        self._context = context

    def schema_of(self, tool: BaseTool) -> Json:
        return tool.input_schema()

    def with_why(self, schema: Json) -> Json | None:
        """None if the schema has no place for it."""
        if not has_room_for_why(schema):
            return None
        return schema | {"properties": {"why": WHY} | schema["properties"]}


def has_room_for_why(schema: Json) -> bool:
    return "properties" in schema and "why" not in schema["properties"]


def open_with_tools(services: Services, context: StepContext, traits: Traits, system: str, names: list[str]) -> Opening:
    """Blocking, since a tool may look at the inputs to describe itself."""
    offer = services.strategy_for(traits).choose(ToolOffer)(context)
    tools, explained = [], []
    for name in names:
        tool = services.registry.get(name)
        with using(services.tool_context(context)):
            schema = offer.schema_of(tool)
        if extended := offer.with_why(schema):
            schema = extended
            explained.append(name)
        tools.append(ToolSpec(name, tool.description, schema))
    return Opening(system=system, tools=tools, explained=explained)
