"""The little that is put into a document after its writer has finished. Each piece is recorded, for the review."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from agent.documents.blocks import Block, blocks, title
from agent.engine.effects import StepContext
from agent.engine.step_state import StepState
from agent.run.alterations import INSERTIONS, UNCONFIRMED, Insertion
from agent.run.steps import Rewrite
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives
from agent.writing.placeholders import Placeholders, blanks
from agent.writing.revision import text_before

NO_DATA = "No data was given, so every baseline is unknown. Any target here is only proposed."


class Furnisher:
    def __init__(self, context: StepContext, placeholders: Placeholders | None) -> None:
        self.context, self._placeholders = context, placeholders

    def furnish(self, name: str, text: str) -> str:
        """Doing it twice changes nothing more. A revision gets back only what the document had when it began."""
        context = self.context
        _note_unconfirmed(context, self._placeholders, name, text)
        earlier = text_before(context, name)
        text, insertions = self._add_figures(name, text) if earlier is None else self.put_back(text, earlier)

        notice = context.state.details.notice
        if notice and notice not in text and (earlier is None or notice in earlier):
            text = _add_notice(text, notice)
            insertions.append(Insertion("", f"> {notice}", "The run is on sample data.", "notice"))
        if insertions:
            context.note_value(INSERTIONS, {name: insertions})
        return text

    def put_back(self, text: str, earlier: str) -> tuple[str, list[Insertion]]:
        """What a reviser was not shown. A capable one sees the whole document."""
        return text, []

    def lacking(self, name: str, text: str, upstream: list[StepState]) -> list[Insertion]:
        return [*_no_data(self.context, name, text), *_charts(name, text, upstream)]

    def _add_figures(self, name: str, text: str) -> tuple[str, list[Insertion]]:
        """From the steps that this one directly depends on, except what a person deleted from an earlier run."""
        context = self.context
        if not (name.lower().endswith((".md", ".markdown")) and name in context.products()):
            return text, []
        upstream = [context.state.steps[step_id] for step_id in context.step.depends_on]
        unwanted = context.state.details.unwanted.get(context.step.id, ())
        insertions = [one for one in self.lacking(name, text, upstream) if one.part not in unwanted]
        if insertions:
            text = inserted(text, place_for_figures(text), [one.new for one in insertions])
        return text, insertions


def _note_unconfirmed(context: StepContext, placeholders: Placeholders | None, name: str, text: str) -> None:
    found = [*blanks(name, text), *(placeholders.made_up(name, text) if placeholders else ())]
    if isinstance(spec := context.step.spec, Rewrite):  # this list replaces that of the earlier text
        by_the_model = [one for one in found if not any(one.text in sentence for sentence in spec.keeps)]
        context.note_value(UNCONFIRMED, {name: by_the_model})
    elif found:
        context.note_value(UNCONFIRMED, {name: found})


def _add_notice(text: str, notice: str) -> str:
    heading = title(text)
    if heading is None:
        return f"> {notice}\n\n{text}"
    body = text[heading.end :].lstrip("\n")
    return f"{text[: heading.end].strip()}\n\n> {notice}\n\n{body}"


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


def first_table(text: str) -> Block | None:
    return next((block for block in blocks(text) if len(block.rows) > 1), None)


def place_for_figures(text: str) -> int:
    """After the first section, or the one with the first table. In the last, above any closing words or signature."""
    found, table = blocks(text), first_table(text)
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


def inserted(text: str, at: int, pieces: list[str]) -> str:
    return "\n\n".join(filter(None, [text[:at].rstrip(), *pieces, text[at:].strip("\n")])) + "\n"
