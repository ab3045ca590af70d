"""What is put into a document by rule, because no model should be trusted to copy it: definitions, charts, labels."""

import os
import re
from pathlib import PurePosixPath

from agent.documents.metrics.wording import as_markdown, definitions_markdown
from agent.engine.effects import StepContext
from agent.engine.expressions import as_text, task_of
from agent.executor.briefing import is_metric

KEY_FIGURES = "## Key figures"
DEFINITIONS = "## How the figures are defined"
NO_DATES = "These figures cover all rows of the data. They do not show change over time."
NO_DATA = "No data was given, so every baseline is unknown. Any target here is only proposed."
TO_CONFIRM = "[to confirm]"
PLACEHOLDER = re.compile(
    r"\[(?:your|insert|company|product|name|date|owner|team|tbd|price|link|x+\b)[^\]\n]{0,40}\](?![(\[:])", re.I
)
MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
CALENDAR_DAY = re.compile(
    rf"\b(?:(?:{MONTH}) \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? (?:of )?(?:{MONTH}))\b(?:,? 20\d\d\b)?"
)


def furnish(context: StepContext, name: str, text: str) -> str:
    """Doing it twice changes nothing more, so a revised document can pass through again."""
    if name.lower().endswith((".md", ".markdown")) and name in context.products():
        text = _add_figures(context, name, text)
    if context.state.created.details.get("use_case"):
        text = _mark_unknowns(context, text)
    notice = context.state.created.details.get("notice")
    if notice and notice not in text:
        title = re.match(r"\s*# [^\n]*\n+", text)
        text = f"{title[0].strip()}\n\n> {notice}\n\n{text[title.end() :]}" if title else f"> {notice}\n\n{text}"
    return text


def _add_figures(context: StepContext, name: str, text: str) -> str:
    """The metrics and charts that the step directly depends on."""
    upstream = [context.state.steps[step_id] for step_id in context.step.depends_on]
    blocks, ending = [], []
    if (metrics := [step.output for step in upstream if is_metric(step)]) and DEFINITIONS not in text:
        if KEY_FIGURES.lower() not in text.lower() and (table := as_markdown(metrics)):
            blocks += [KEY_FIGURES, table]
        if not any(metric["period"] or {"month", "week"} & {*metric["groups"]} for metric in metrics):
            blocks.append(NO_DATES)
        ending = [DEFINITIONS, definitions_markdown(metrics)]
    elif not context.state.inputs and NO_DATA not in text and _reports_metrics(context, name):
        blocks.append(NO_DATA)
    for step in upstream:
        if step.spec.get("tool") in ("make_chart", "measure") and step.changed_files():
            link = os.path.relpath(next(iter(step.changed_files())), PurePosixPath(name).parent).replace(" ", "%20")
            if link not in text:
                title = re.sub(
                    r"[\[\]\n]", " ", step.output.get("name") or step.effects("tool")[-1].intent.request["title"]
                )
                blocks.append(f"![{title}]({link})")
    if not (blocks or ending):
        return text
    headings = [match.start() for match in re.finditer(r"^## ", text, re.MULTILINE)]
    at = headings[1] if len(headings) > 1 else len(text)
    return "\n\n".join(filter(None, [text[:at].rstrip(), *blocks, text[at:].rstrip(), *ending])) + "\n"


def _reports_metrics(context: StepContext, name: str) -> bool:
    return any(
        d["file"] == name and d["reports_metrics"] for d in context.state.created.details.get("deliverables", ())
    )


def _mark_unknowns(context: StepContext, text: str) -> str:
    """A day that nobody gave, and a blank left to be filled in, both become the same visible marker."""
    state = context.state
    text = PLACEHOLDER.sub(TO_CONFIRM, text)
    if any(not given.name.lower().endswith((".csv", ".tsv", ".xlsx", ".parquet")) for given in state.inputs):
        return text  # an input document may have given the day in any spelling
    answers = [question.answer.text for question in state.questions.values() if question.answer]
    results = [
        effect.outcome.output for step in state.steps.values() for effect in step.effects("tool") if effect.outcome
    ]
    known = as_text([task_of(state), state.parameters, answers, results]).lower()

    def is_known(day: str) -> bool:
        number = int(re.findall(r"\d+", day)[0])
        month = next(index for index, word in enumerate(MONTH.split("|"), start=1) if word in day)
        word = MONTH.split("|")[month - 1][:3].lower()
        spellings = rf"-{month:02}-{number:02}|{word}\w*\.? 0?{number}(?!\d)|(?<!\d)0?{number}\w*\.? (?:of )?{word}"
        return bool(re.search(rf"{spellings}|\b0?{number}[./]0?{month}\b|\b0?{month}/0?{number}\b", known))

    return CALENDAR_DAY.sub(lambda match: match[0] if is_known(match[0]) else TO_CONFIRM, text)
