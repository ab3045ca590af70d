"""Shows what an answer rests on."""

from typing import cast

from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import company_definitions
from agent.engine.expressions import as_text
from agent.engine.secrets import Redactor
from agent.engine.state import RunState
from agent.orchestrator.run_view import view_of
from agent.terminal.screen import ACCENT, Screen
from agent.tracer.tracer import Decision, Tracer


def show_basis(screen: Screen, state: RunState, tracer: Tracer) -> None:
    """The whole of each query, and then each figure of the answer with its verdict."""
    calls = [decision for decision in tracer.decisions if decision.kind == "tool" and not decision.error]
    screen.data([decision.to_json() for decision in calls])
    figures = [figure for figure in view_of(state).figures if figure.file is None]
    queries = {query: call.why for call in calls if (query := _query_of(call))}
    for figure in [] if queries else figures:  # it rests on what earlier messages or runs found out
        queries.setdefault(figure.source or "", "")
    for query, purpose in queries.items():
        if query:
            screen.hang("", (purpose, "bold"))
            screen.say((Redactor()(query.strip()), "blue"))
    for figure in figures:
        screen.hang((f"  {figure.text}  ", "bold"), (f"{figure.verdict}  ", ACCENT), (figure.reason, "dim"))
    if not (any(queries) or figures):
        screen.say("It made no query, and its answer has no figures. Name a step, a figure or a file to explain.")


def _query_of(call: Decision) -> str:
    """That of a statistic is in its result. One of the company's metrics is given by its definition."""
    result, arguments = (part if isinstance(part, dict) else {} for part in (call.outputs, call.inputs))
    if "facts" in result:
        meanings = company_definitions(cast(MetricResult, result))
        return "\n".join([f"measure({as_text(arguments)})", *meanings, result["sql"]])
    return str(result.get("sql") or arguments.get("sql") or "")
