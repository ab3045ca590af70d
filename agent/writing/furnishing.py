"""The little that is put into a document after its writer has finished. Each piece is recorded, for the review."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from agent.documents.blocks import Block, blocks, title
from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import as_markdown
from agent.engine.effects import StepContext
from agent.engine.step_state import StepState
from agent.executor.conversation import TRAITS
from agent.run.alterations import INSERTIONS, UNCONFIRMED, Insertion
from agent.run.steps import Rewrite
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives
from agent.writing.company_draft import outline_of, review_before
from agent.writing.metric_steps import is_metric
from agent.writing.placeholders import Placeholders, blanks
from agent.writing.revision import text_before

KEY_FIGURES = "## Key figures"
DEFINITIONS = "## How the figures are defined"
NO_DATES = "These figures cover all rows of the data. They do not show change over time."
NO_DATA = "No data was given, so every baseline is unknown. Any target here is only proposed."


@dataclass(frozen=True)
class HeldBack:
    """A part of a document that a small model is not shown when it revises, since it would only miscopy it."""

    start: int
    end: int
    next_heading: str  # empty at the document's end


def furnish(context: StepContext, placeholders: Placeholders | None, name: str, text: str) -> str:
    """Doing it twice changes nothing more. A revision gets back only what the document had when it began."""
    _note_unconfirmed(context, placeholders, name, text)
    earlier = text_before(context, name)
    if earlier is None:
        text, insertions = _add_figures(context, name, text)
    else:
        text, insertions = _put_back(text, earlier) if _is_by_a_small_model(context) else (text, [])

    notice = context.state.details.notice
    if notice and notice not in text and (earlier is None or notice in earlier):
        text = _add_notice(text, notice)
        insertions.append(Insertion("", f"> {notice}", "The run is on sample data.", "notice"))
    if insertions:
        context.note_value(INSERTIONS, {name: insertions})
    return text


def _note_unconfirmed(context: StepContext, placeholders: Placeholders | None, name: str, text: str) -> None:
    found = [*blanks(name, text), *(placeholders.made_up(name, text) if placeholders else ())]
    if isinstance(spec := context.step.spec, Rewrite):  # this list replaces that of the earlier text
        by_the_model = [one for one in found if not any(one.text in sentence for sentence in spec.keeps)]
        context.note_value(UNCONFIRMED, {name: by_the_model})
    elif found:
        context.note_value(UNCONFIRMED, {name: found})


def _is_by_a_small_model(context: StepContext) -> bool:
    traits = context.step.recorded(TRAITS)
    return traits is not None and traits.compact


def _add_notice(text: str, notice: str) -> str:
    heading = title(text)
    if heading is None:
        return f"> {notice}\n\n{text}"
    body = text[heading.end :].lstrip("\n")
    return f"{text[: heading.end].strip()}\n\n> {notice}\n\n{body}"


def _add_figures(context: StepContext, name: str, text: str) -> tuple[str, list[Insertion]]:
    """From the steps that this one directly depends on, except what a person deleted from an earlier run."""
    if not (name.lower().endswith((".md", ".markdown")) and name in context.products()):
        return text, []
    upstream = [context.state.steps[step_id] for step_id in context.step.depends_on]
    metrics = [step.output for step in upstream if is_metric(step)]
    lacking = [*_key_figures(context, name, text, metrics), *_no_data(context, name, text)]
    lacking += _charts(name, text, upstream)
    unwanted = context.state.details.unwanted.get(context.step.id, ())
    insertions = [one for one in lacking if one.part not in unwanted]
    if insertions:
        text = _inserted(text, _place_for_figures(text), [one.new for one in insertions])
    return text, insertions


def _key_figures(context: StepContext, name: str, text: str, metrics: list[MetricResult]) -> Iterator[Insertion]:
    has_outline = outline_of(context.state, name) and review_before(context)  # that says which tables it has
    if not _is_by_a_small_model(context) or has_outline or _first_table(text) or KEY_FIGURES.lower() in text.lower():
        return
    if table := as_markdown(metrics):
        is_dated = any(metric["period"] or {"month", "week"} & {*metric["groups"]} for metric in metrics)
        section = "\n\n".join([KEY_FIGURES, table] if is_dated else [KEY_FIGURES, table, NO_DATES])
        yield Insertion("", section, "It had no table of figures, and a small model would miscopy one.", "key figures")


def _no_data(context: StepContext, name: str, text: str) -> Iterator[Insertion]:
    reports_metrics = any(one.file == name and one.reports_metrics for one in context.state.details.deliverables)
    if reports_metrics and not context.state.inputs and NO_DATA not in text:
        yield Insertion("", NO_DATA, "It is meant to report metrics, and the run has no inputs.", "no data")


def _charts(name: str, text: str, upstream: list[StepState]) -> Iterator[Insertion]:
    for step in upstream:
        files = list(step.changed_files())
        if not files or conduct_of(step.spec.tool_name).gives not in (Gives.CHART, Gives.METRIC):
            continue
        link = os.path.relpath(files[0], PurePosixPath(name).parent).replace(" ", "%20")
        if link not in text:
            label = step.output.get("chart_title") or step.output.get("name")
            label = label or step.effects("tool")[-1].intent.request["title"]
            caption = re.sub(r"[\[\]\n]", " ", label)
            why = "The plan made this chart, and the writer left it out."
            yield Insertion("", f"![{caption}]({link})", why, f"chart of {step.id}")


def _first_table(text: str) -> Block | None:
    return next((block for block in blocks(text) if len(block.rows) > 1), None)


def _place_for_figures(text: str) -> int:
    """After the first section, or the one with the first table. In the last, above any closing words or signature."""
    found, table = blocks(text), _first_table(text)
    later_sections = [block.start for block in found if block.is_heading(2)][1:]
    for start in later_sections:
        if table is None or start > table.start:
            return start
    opening = table or next(
        (block for block in found if block.kind == "paragraph" and _is_a_sentence(text, block)), None
    )
    return opening.end if opening else len(text)


def _is_a_sentence(text: str, block: Block) -> bool:
    """A greeting, a list's lead-in and a list item are none."""
    return not (block.depth or block.is_quoted) and block.text(text).rstrip().endswith((".", "!", "?"))


def _inserted(text: str, at: int, pieces: list[str]) -> str:
    return "\n\n".join(filter(None, [text[:at].rstrip(), *pieces, text[at:].strip("\n")])) + "\n"


def without_figures(text: str) -> str:
    """The document without the tables, definitions and charts that `furnish` puts back."""
    for part in reversed(_held_back(text)):
        text = text[: part.start] + text[part.end :]
    return text


def _held_back(text: str) -> list[HeldBack]:
    spans: list[tuple[int, int]] = []
    headings: list[Block] = []  # those that stay
    is_under_own_heading = False
    for block in blocks(text):
        if text[block.start : block.end].strip() in (KEY_FIGURES, DEFINITIONS):
            is_under_own_heading = True
            spans.append((block.start, block.end))
        elif is_under_own_heading and (block.kind == "table" or text.startswith(("- **", NO_DATES), block.start)):
            spans[-1] = (spans[-1][0], block.end)
        else:
            is_under_own_heading = False
            if _is_chart(text, block):
                spans.append((block.start, block.end))
            elif block.kind == "heading":
                headings.append(block)

    def heading_after(end: int) -> str:
        return next((block.text(text) for block in headings if block.start >= end), "")

    return [HeldBack(start, end, heading_after(end)) for start, end in spans]


def _is_chart(text: str, block: Block) -> bool:
    lines = text[block.start : block.end].splitlines()
    return block.kind == "paragraph" and all(line.startswith("![") for line in lines)


def _put_back(text: str, earlier: str) -> tuple[str, list[Insertion]]:
    insertions = []
    for part in _held_back(earlier):
        piece = earlier[part.start : part.end].strip()
        if piece in text:
            continue
        starts = {block.text(text): block.start for block in blocks(text) if block.kind == "heading"}
        is_last = not earlier[part.end :].strip()
        at = len(text) if is_last else starts.get(part.next_heading) or _place_for_figures(text)
        text = _inserted(text, at, [piece])
        insertions.append(Insertion("", piece, "It was put back as it was, since a small model revised the rest.", ""))
    return text, insertions
