"""What is put into a document by rule, because no model should be trusted to copy it: definitions, charts, labels."""

import os
import re
from pathlib import PurePosixPath
from typing import Any

from agent.documents.figures.numbers import scan
from agent.documents.figures.words import words
from agent.documents.metrics.wording import as_markdown, definitions_markdown
from agent.engine.effects import StepContext
from agent.executor.briefing import is_metric
from agent.writing.placeholders import Placeholders

KEY_FIGURES = "## Key figures"
DEFINITIONS = "## How the figures are defined"
NO_DATES = "These figures cover all rows of the data. They do not show change over time."
NO_DATA = "No data was given, so every baseline is unknown. Any target here is only proposed."
TABLE = re.compile(r"(?:^[ \t]*\|.*\n?){3,}", re.MULTILINE)


def furnish(context: StepContext, placeholders: Placeholders | None, name: str, text: str) -> str:
    """Doing it twice changes nothing more, so a revised document can pass through again."""
    if name.lower().endswith((".md", ".markdown")) and name in context.products():
        text = _add_figures(context, name, text)
    if placeholders:
        text = placeholders.mark(text)
    notice = context.state.created.details.get("notice")
    if notice and notice not in text:
        title = re.match(r"\s*# [^\n]*\n+", text)
        text = f"{title[0].strip()}\n\n> {notice}\n\n{text[title.end() :]}" if title else f"> {notice}\n\n{text}"
    return text


def _add_figures(context: StepContext, name: str, text: str) -> str:
    """The metrics and charts that the step directly depends on."""
    upstream = [context.state.steps[step_id] for step_id in context.step.depends_on]
    blocks, ending, own = [], [], None
    if (metrics := [step.output for step in upstream if is_metric(step)]) and DEFINITIONS not in text:
        own = next((table for table in TABLE.finditer(text) if any(_shows(table[0], m) for m in metrics)), None)
        # Beside a table of the model's own, only what the document shows nowhere is added.
        lacking = [m for m in metrics if not (own and (m.get("chart") or _shows(text, m)))]
        if KEY_FIGURES.lower() not in text.lower() and (table := as_markdown(lacking)):
            blocks += [KEY_FIGURES, table]
        if not any(metric["period"] or {"month", "week"} & {*metric["groups"]} for metric in metrics):
            blocks.append(NO_DATES)
        ending = [DEFINITIONS, definitions_markdown(metrics)]
    elif not context.state.inputs and NO_DATA not in text and _reports_metrics(context, name):
        blocks.append(NO_DATA)
    for step in upstream:
        if step.stored_spec.get("tool") in ("make_chart", "measure") and step.changed_files():
            link = os.path.relpath(next(iter(step.changed_files())), PurePosixPath(name).parent).replace(" ", "%20")
            if link not in text:
                title = re.sub(
                    r"[\[\]\n]", " ", step.output.get("name") or step.effects("tool")[-1].intent.request["title"]
                )
                blocks.append(f"![{title}]({link})")
    if not (blocks or ending):
        return text
    headings = [match.start() for match in re.finditer(r"^## ", text, re.MULTILINE)]
    at = next((at for at in headings[1:] if not own or at > own.start()), len(text))
    return "\n\n".join(filter(None, [text[:at].rstrip(), *blocks, text[at:].rstrip(), *ending])) + "\n"


def _shows(text: str, metric: dict[str, Any]) -> bool:
    """Whether paragraphs or tables that name the metric have each of its values, however rounded."""
    naming = (block for block in text.split("\n\n") if words(block) & words(metric["name"]))
    shown = [reading for block in naming for quantity in scan(block) for reading in quantity.readings]
    values = [value for row in metric["rows"] if isinstance(value := row[len(metric["groups"])], int | float)]
    return bool(values) and all(
        any(abs(reading.value - value) <= min(reading.step * 0.501, abs(value) * 0.1) for reading in shown)
        for value in values
    )


def _reports_metrics(context: StepContext, name: str) -> bool:
    return any(
        d["file"] == name and d["reports_metrics"] for d in context.state.created.details.get("deliverables", ())
    )
