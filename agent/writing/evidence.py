"""Collects from a run's journal what its documents' figures may come from. A model's own words are never in it."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from agent.documents import figures
from agent.documents.figures import Evidence, Figure
from agent.documents.metrics.wording import as_markdown, definitions_markdown
from agent.documents.tables import load_readable
from agent.documents.text import read_text
from agent.engine import events as ev
from agent.engine.expressions import NEVER_EXPANDED, TEMPLATE, as_text, task_of
from agent.engine.files import InputFile, file_hash
from agent.engine.state import RunState, StepState
from agent.errors import InputError
from agent.writing.provenance import Calls, add_metric, is_metric, leaves, numbers_in

LONGEST_DOCUMENT = 5_000_000  # characters of an input that are searched for figures


def checker(state: RunState, cache: Path, writer: StepState | None = None) -> Callable[[str], list[Figure]]:
    """The check of a text against this run. Blocking; it copies what it walks, so it may run in a thread."""
    steps = list(state.steps.values())
    if writer and "bind" in writer.stored_spec:  # one item of a map knows nothing of the others
        steps = [step for step in steps if step.parent != writer.parent or step is writer]
    influenced = _influenced(steps)
    evidence = _gather(state, steps, influenced, cache)
    metrics = [outcome.output for step in steps for outcome in _compiled(step)]
    # With no model upstream, a template holds only the user's words and tools' results, however many they are.
    dictated = {
        line.strip(): step.id
        for step in steps
        for intent, _ in (_calls(step) if step.id not in influenced else ())
        if intent.name == "write_file"
        for line in as_text(intent.request.get("content")).splitlines()
    }

    def check(text: str) -> list[Figure]:
        lines, found = text.split("\n"), figures.check(text, evidence)
        for index, figure in enumerate(found):
            line = lines[figure.line - 1].strip()
            if figure.status == "unsupported" and line in dictated:
                origin = f"step '{dictated[line]}' of the workflow"
                found[index] = replace(figure, status="sourced", label="Given by you", source=origin)
            for metric in metrics if figure.status != "sourced" else ():
                if _defines(metric, line, figure):
                    label = f"Definition of {metric['name']}"
                    found[index] = replace(figure, status="sourced", label=label, source=metric["sql"])
        return found

    return check


def _compiled(step: StepState) -> list[ev.EffectFinished]:
    """The results of `measure` whose SQL and definition no model wrote."""
    calls = (call for call in _calls(step) if call[0].name == "measure" and is_metric(call[1].output))
    return [outcome for intent, outcome in calls if "sql" not in intent.request]


def _defines(metric: dict[str, Any], line: str, figure: Figure) -> bool:
    """A metric's definition and row labels repeat its filters and groups: true there, and no source elsewhere."""
    labels = [row.split(" | ")[0] for row in as_markdown([metric | {"chart": None}]).split("\n")[2:]]
    is_label = line.split(" | ")[0] in labels and figure.sentence.endswith(line.split(" | ")[0][2:])
    own = [metric["definition"], metric["left_out"], [row[: len(metric["groups"])] for row in metric["rows"]]]
    return (is_label or line == definitions_markdown([metric])) and abs(figure.value or 0) in numbers_in(own)


def _gather(state: RunState, steps: list[StepState], influenced: set[str], cache: Path) -> Evidence:
    evidence = Evidence()
    # Of two sources that fit equally the first is named, and a metric, with its definition, says the most.
    for metric in (outcome.output for step in steps for outcome in _compiled(step)):
        add_metric(evidence, metric)
        evidence.add_result(None, label=metric["name"], origin=metric["sql"], typed=metric["sql"])  # "under 12 months"
    _add_users_words(evidence, state, steps)
    tables = load_readable(state.inputs, cache)[0] if state.inputs else []
    for table in tables:
        counted = {"columns": [f"rows in {table.name}"], "rows": [[table.rows]]}
        evidence.add_result(counted, label=f"Rows in {table.source.name}", origin=f"the file {table.source.name}")
    tabular = {table.source for table in tables}
    for given in (given for given in state.inputs if given not in tabular):
        evidence.add_text(input_text(given), label=given.name, origin=f"the file {given.name}")
    _add_remembered(evidence, steps)
    calls = Calls(evidence, {f"input:{given.name}" for given in tabular})
    made = [(step, *call) for step in steps for call in _calls(step)]
    for step, intent, outcome in sorted(made, key=lambda call: call[0].written_at.get(call[1].pos, 0)):
        if intent.kind == "model":
            for cited in outcome.output.get("citations", ()):
                evidence.add_text(cited.get("text", ""), label=cited.get("title", ""), origin=cited["url"])
        elif intent.kind == "tool":
            label = (intent.why if step.type == "llm" else "") or step.stored_spec.get("description") or intent.name
            wrote = {w["file"]: w["text"] for w in _values([step], "written") if w["pos"] == intent.pos}
            calls.add(intent, outcome, label, wrote, by_model=step.id in influenced)
    dated = any(c.kind in ("date", "timestamp") or _is_a_period(c.name) for table in tables for c in table.columns)
    periods = {entry["data"].get("period") for entry in _values(steps, "recall") if entry["kind"] == "figure"}
    earlier = bool(periods - {None, "", state.parameters.get("period")})
    evidence.has_history = dated or earlier or not (tables or state.created.details.get("use_case"))
    return evidence


def _calls(step: StepState) -> list[tuple[ev.EffectStarted, ev.EffectFinished]]:
    effects = replace(step, records=dict(step.records)).effects()
    return [(e.intent, e.outcome) for e in effects if e.outcome and e.outcome.error is None]


def _values(steps: list[StepState], name: str) -> list[Any]:
    records = (record for step in steps for record in list(step.records.values()))
    return [item for r in records if isinstance(r, ev.ValueRecorded) and r.name == name for item in r.value or ()]


def _is_a_period(column: str) -> bool:
    return re.split(r"[_ ]", column.lower())[-1] in ("year", "quarter", "month", "week", "period", "date")


def _influenced(steps: list[StepState]) -> set[str]:
    """The steps whose arguments a model chose, or that come after one and so may be handed its words."""
    found: set[str] = set()
    fed: set[str | None] = set()  # those whose children may be handed them too
    parents = {step.id: step.parent for step in steps}
    for step in sorted(steps, key=lambda step: step.started_at):
        if step.origin != "user" or step.parent in fed or found.intersection(step.depends_on):
            fed.add(step.id)
        name = step.id if step.id in fed or step.type == "llm" else None
        while name and name not in found:  # a child's output is part of its parent's
            found.add(name)
            name = parents.get(name)
    return found


def _add_users_words(evidence: Evidence, state: RunState, steps: list[StepState]) -> None:
    said = {"the task": task_of(state)}
    said |= {f"your {name}": leaves(value, name) for name, value in state.parameters.items() if name != "assumptions"}
    for step in steps:
        spec = step.stored_spec
        if "request" in spec:
            doubted = "|".join(map(re.escape, spec["doubted"])) or "$^"
            said[f"your request in step '{step.id}'"] = re.sub(
                rf"(?<![\w.,])(?:{doubted})(?![.,]?\d)", " ", spec["request"]
            )
        elif step.origin == "user" and "question" not in spec:
            given = {key: value for key, value in spec.get("inputs", {}).items() if key not in NEVER_EXPANDED}
            items = state.steps[step.parent].stored_spec.get("map_input") if step.parent else None
            listed = isinstance(items, list) and "bind" in spec and spec["bind"]["item"] in items  # not from a template
            written = leaves([spec.get("prompt", ""), given, spec["bind"]["item"] if listed else ""])
            said[f"step '{step.id}' of the workflow"] = TEMPLATE.sub(" ", written)
    for question in list(state.questions.values()):
        answer = question.answer
        if answer and answer.text and answer.choice != "reject" and question.kind not in ("review", "limit"):
            said[f"your answer to '{question.id}'"] = answer.text
    for origin, text in said.items():
        evidence.add_text(text, label="Given by you", origin=origin)
    for text in _values(steps, "corrected"):
        evidence.add_text(text, label="Corrected by you", origin="your review")
        evidence.add_figure(text, label="Corrected by you", origin="your review")
    for text in _values(steps, "confirmed"):
        evidence.add_figure(text, label="Confirmed by you", origin="your review")


def _add_remembered(evidence: Evidence, steps: list[StepState]) -> None:
    """Lessons and summaries of earlier runs are a model's words, so only two kinds of memory count."""
    for entry in {entry["id"]: entry for entry in _values(steps, "recall")}.values():
        data = entry["data"]
        if entry["kind"] == "figure" and data.get("text"):
            label = data.get("label") or entry["text"]
            origin = f"approved in {entry['origin']}{f', for {when}' if (when := data.get('period')) else ''}"
            evidence.add_figure(data["text"], label=label, origin=f"{origin}\n{data.get('source') or ''}".strip())
        elif entry["origin"] == "user" or entry["kind"] == "preference":
            evidence.add_text(entry["text"], label="Given by you", origin=f"memory {entry['id']}")


@lru_cache(maxsize=64)
def input_text(given: InputFile) -> str:
    with suppress(InputError, OSError):
        if file_hash(Path(given.path)) == given.sha256:
            return read_text(Path(given.path))[:LONGEST_DOCUMENT]
    return ""
