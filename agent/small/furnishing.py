"""The tables and charts that a small model would miscopy are put into its document by rule."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent.documents.blocks import Block, blocks
from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import as_markdown
from agent.engine.step_state import StepState
from agent.run.alterations import Insertion
from agent.writing.company_draft import outline_of, review_before
from agent.writing.furnishing import Furnisher, first_table, inserted, place_for_figures
from agent.writing.metric_steps import is_metric

KEY_FIGURES = "## Key figures"
DEFINITIONS = "## How the figures are defined"
NO_DATES = "These figures cover all rows of the data. They do not show change over time."


@dataclass(frozen=True)
class HeldBack:
    """A part of a document that a small model is not shown when it revises, since it would only miscopy it."""

    start: int
    end: int
    next_heading: str  # empty at the document's end


class FigureFurnisher(Furnisher):
    def lacking(self, name: str, text: str, upstream: list[StepState]) -> list[Insertion]:
        metrics = [step.output for step in upstream if is_metric(step)]
        return [*self._key_figures(name, text, metrics), *super().lacking(name, text, upstream)]

    def _key_figures(self, name: str, text: str, metrics: list[MetricResult]) -> Iterator[Insertion]:
        has_outline = outline_of(self.context.state, name) and review_before(self.context)  # which names its tables
        if has_outline or first_table(text) or KEY_FIGURES.lower() in text.lower():
            return
        if table := as_markdown(metrics):
            is_dated = any(metric["period"] or {"month", "week"} & {*metric["groups"]} for metric in metrics)
            section = "\n\n".join([KEY_FIGURES, table] if is_dated else [KEY_FIGURES, table, NO_DATES])
            why = "It had no table of figures, and a small model would miscopy one."
            yield Insertion("", section, why, "key figures")

    def put_back(self, text: str, earlier: str) -> tuple[str, list[Insertion]]:
        insertions = []
        for part in _held_back(earlier):
            piece = earlier[part.start : part.end].strip()
            if piece in text:
                continue
            starts = {block.text(text): block.start for block in blocks(text) if block.kind == "heading"}
            is_last = not earlier[part.end :].strip()
            at = len(text) if is_last else starts.get(part.next_heading) or place_for_figures(text)
            text = inserted(text, at, [piece])
            why = "It was put back as it was, since a small model revised the rest."
            insertions.append(Insertion("", piece, why, ""))
        return text, insertions


def without_figures(text: str) -> str:
    """The document without the tables, definitions and charts that are put back."""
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
