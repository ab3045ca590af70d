"""Tools for a model that has to be steered. Their schemas constrain its decoding, and so cost no tokens."""

from agent.documents.overview import overview
from agent.engine.expressions import task_of
from agent.executor.offer import ToolOffer, has_room_for_why
from agent.executor.schemas import closed
from agent.run.steps import ModelStep
from agent.run.stored import Json
from agent.small.analysis.fields import any_field
from agent.small.analysis.sources import TableSource, table_sources
from agent.small.schemas import reason
from agent.tools.base import BaseTool
from agent.tools.conduct import Gives
from agent.tools.context import current_context
from agent.writing.briefing import request_of


def takes_formulas(tool: BaseTool) -> bool:
    """Whether it is `measure`, and not a user's own with a narrow schema of its own."""
    return tool.conduct.gives is Gives.METRIC and type(tool).narrow_schema is BaseTool.narrow_schema


class NarrowOffer(ToolOffer):
    def schema_of(self, tool: BaseTool) -> Json:
        if takes_formulas(tool):
            seen = current_context()
            about = f"{self._request()} {task_of(self._context.state)}"
            tables = overview(seen.inputs, seen.cache, seen.reading, about).tables
            return {"anyOf": [self._formula_on(source) for source in table_sources(tables, self._request())]}
        return tool.narrow_schema(self._request())

    def _formula_on(self, source: TableSource) -> Json:
        formula = {"type": "string", "pattern": source.pattern(any_field(self._request()), self._request())}
        return closed({"table": {"const": source.name}, "formula": formula})

    def _request(self) -> str:
        if isinstance(self._context.step.spec, ModelStep):
            return request_of(self._context)
        return task_of(self._context.state)

    def with_why(self, schema: Json) -> Json | None:
        """The reason is required, and comes first in each form that a call may take."""
        forms = schema.get("anyOf", [schema])
        if not all(map(has_room_for_why, forms)):
            return None
        forms = [_requiring_why(form) for form in forms]
        return forms[0] if len(forms) == 1 else {"anyOf": forms}


def _requiring_why(form: Json) -> Json:
    return form | {"properties": {"why": reason()} | form["properties"], "required": ["why", *form.get("required", ())]}
