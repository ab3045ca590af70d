"""What is put into a document by rule, because no model should be trusted to copy it: definitions, charts, labels."""

import os
import re
from pathlib import PurePosixPath

from agent.documents.blocks import Block, blocks, title
from agent.documents.figures.numbers import scan
from agent.documents.figures.words import words
from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import as_markdown, asked_for, definitions_markdown
from agent.documents.update import tables
from agent.documents.update.review import HEADLINES, is_review
from agent.engine.effects import StepContext
from agent.engine.step_state import StepState
from agent.run.deliverable import Part
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives
from agent.writing.company_draft import outline_of, review_before
from agent.writing.metric_steps import is_metric
from agent.writing.placeholders import Placeholders

KEY_FIGURES = "## Key figures"
DEFINITIONS = "## How the figures are defined"
NO_DATES = "These figures cover all rows of the data. They do not show change over time."
NO_DATA = "No data was given, so every baseline is unknown. Any target here is only proposed."


def furnish(context: StepContext, placeholders: Placeholders | None, name: str, text: str) -> str:
    """Doing it twice changes nothing more, so a revised document can pass through again."""
    if name.lower().endswith((".md", ".markdown")) and name in context.products():
        text = _add_figures(context, name, text)
    if placeholders:
        text = placeholders.mark(text)
    notice = context.state.details.notice
    if notice and notice not in text:
        text = _add_notice(text, notice)
    return text


def without_figures(text: str) -> str:
    """The document without the tables, definitions and charts that `furnish` would put back."""
    pieces, done, is_under_own_heading = [], 0, False
    for block in blocks(text):
        if text[block.start : block.end].strip() in (KEY_FIGURES, DEFINITIONS):
            is_under_own_heading = True
        elif not _could_be_furnished(text, block):
            is_under_own_heading = False
        if is_under_own_heading or _is_chart(text, block):
            pieces.append(text[done : block.start])
            done = block.end
    return "".join(pieces) + text[done:]


def _could_be_furnished(text: str, block: Block) -> bool:
    return block.kind == "table" or text.startswith(("- **", NO_DATES, NO_DATA), block.start)


def _is_chart(text: str, block: Block) -> bool:
    lines = text[block.start : block.end].splitlines()
    return block.kind == "paragraph" and all(line.startswith("![") for line in lines)


def _add_notice(text: str, notice: str) -> str:
    heading = title(text)
    if heading is None:
        return f"> {notice}\n\n{text}"
    body = text[heading.end :].lstrip("\n")
    return f"{text[: heading.end].strip()}\n\n> {notice}\n\n{body}"


def _add_figures(context: StepContext, name: str, text: str) -> str:
    """The metrics and charts that the step directly depends on."""
    upstream = [context.state.steps[step_id] for step_id in context.step.depends_on]
    metrics = [step.output for step in upstream if is_metric(step)]
    added, ending, own_table = [], [], None
    outline, review = outline_of(context.state, name), review_before(context)
    if outline and review:  # its outline says what it shows, and which document has the definitions
        own_table = _table_of(text, metrics)
        if Part.KEY_FIGURES in outline.parts.values() and not (own_table or KEY_FIGURES.lower() in text.lower()):
            added = [KEY_FIGURES, tables.key_figures(review).markdown]
    elif metrics and DEFINITIONS not in text:
        own_table = _table_of(text, metrics)
        added = _key_figures(text, metrics, has_own_table=own_table is not None)
        ending = [DEFINITIONS, definitions_markdown(metrics)]
    elif not context.state.inputs and NO_DATA not in text and _reports_metrics(context, name):
        added = [NO_DATA]
    added += _charts_lacking(text, name, upstream)
    if not (added or ending):
        return text
    at = _place_for_figures(text, own_table)
    return "\n\n".join(filter(None, [text[:at].rstrip(), *added, text[at:].rstrip(), *ending])) + "\n"


def _table_of(text: str, metrics: list[MetricResult]) -> Block | None:
    """The model's own table of any of these metrics."""
    for block in blocks(text):
        if len(block.rows) > 1 and any(_shows(block.text(text), metric) for metric in metrics):
            return block
    return None


def _key_figures(text: str, metrics: list[MetricResult], *, has_own_table: bool) -> list[str]:
    """Beside a table of the model's own, only what the document shows nowhere is added."""
    lacking = metrics
    if has_own_table:
        lacking = [metric for metric in metrics if not (metric.get("chart") or _shows(text, metric))]
    added = []
    if KEY_FIGURES.lower() not in text.lower() and (table := as_markdown(lacking)):
        added += [KEY_FIGURES, table]
    if not any(metric["period"] or {"month", "week"} & {*metric["groups"]} for metric in metrics):
        added.append(NO_DATES)
    return added


def _charts_lacking(text: str, name: str, upstream: list[StepState]) -> list[str]:
    images = []
    for step in upstream:
        files = list(step.changed_files())
        if not files or conduct_of(step.spec.tool_name).gives not in (Gives.CHART, Gives.METRIC):
            continue
        link = os.path.relpath(files[0], PurePosixPath(name).parent).replace(" ", "%20")
        if link not in text:
            label = step.output.get("name") or step.effects("tool")[-1].intent.request["title"]
            caption = re.sub(r"[\[\]\n]", " ", label)
            images.append(f"![{caption}]({link})")
    return images


def _place_for_figures(text: str, own_table: Block | None) -> int:
    """After the first section, or after the one that has the model's own table."""
    later_sections = [block.start for block in blocks(text) if block.is_heading(2)][1:]
    return next((start for start in later_sections if not own_table or start > own_table.start), len(text))


def _shows(text: str, metric: MetricResult) -> bool:
    """Whether paragraphs or tables that name the metric have each of its values, however rounded."""
    name, values = metric["name"], [row[len(metric["groups"])] for row in metric["rows"]]
    if is_review(metric):  # it goes by two headlines, since the bridge has the first too
        headlines = [fact for fact in asked_for(metric) if fact.measure in HEADLINES][:2]
        name, values = " ".join(fact.name for fact in headlines), [fact.value for fact in headlines]
    naming = (block for block in text.split("\n\n") if words(block) & words(name))
    shown = [reading for block in naming for quantity in scan(block) for reading in quantity.readings]
    values = [value for value in values if isinstance(value, int | float)]
    return bool(values) and all(
        any(abs(reading.value - value) <= min(reading.step * 0.501, abs(value) * 0.1) for reading in shown)
        for value in values
    )


def _reports_metrics(context: StepContext, name: str) -> bool:
    return any(wanted.file == name and wanted.reports_metrics for wanted in context.state.details.deliverables)
