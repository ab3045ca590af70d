"""Names that have moved."""

from agent.documents.blocks import sections
from agent.engine.effects import StepContext
from agent.executor.offer import open_with_tools
from agent.executor.prompts import section as section
from agent.executor.services import Services
from agent.models.base import ToolSpec, Traits
from agent.writing.metric_steps import is_metric as is_metric

sections_of = sections


def tool_specs(
    services: Services, context: StepContext, names: list[str], traits: Traits
) -> tuple[list[ToolSpec], list[str]]:
    opening = open_with_tools(services, context, traits, "", names)
    return opening.tools, opening.explained
