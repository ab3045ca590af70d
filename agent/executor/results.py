"""A tool's output as a model reads it."""

from typing import Any, cast

from agent.documents.metrics.forecasts import forecast_sheet
from agent.documents.metrics.result import MetricResult
from agent.documents.update.sheet import sheet
from agent.engine.expressions import as_text
from agent.tools.check_document import findings_in_words
from agent.tools.conduct import Conduct, Gives


def result_text(output: Any, conduct: Conduct) -> str:
    if output in (None, ""):
        return "(no output)"
    if conduct.checks_an_input:
        return findings_in_words(output)
    if conduct.gives is Gives.METRIC and isinstance(output, dict) and "facts" in output:
        shown = {key: output[key] for key in ("statement", "notes", "chart") if output.get(key)}
        metric = cast(MetricResult, output)
        return f"{as_text(shown)}\n{forecast_sheet(metric) or sheet(metric)}"
    return as_text(output)
