"""Collects from a run's journal what its documents' figures may come from. A model's own words are never in it."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from agent.documents.figures import Evidence
from agent.documents.tables import load_readable
from agent.documents.text import read_text
from agent.engine import events as ev
from agent.engine.expressions import TEMPLATE, as_text, task_of
from agent.engine.files import InputFile, file_hash
from agent.engine.state import RunState, StepState
from agent.errors import InputError

SCRIPTS = {"query_data": "sql", "make_chart": "sql", "run_python": "code", "run_shell": "command"}
NO_NEW_FACTS = ("write_file", "edit_file", "list_files", "ask_user", "recall")
LONGEST_DOCUMENT = 5_000_000  # characters of an input that are searched for figures


def gather(state: RunState, cache: Path) -> Evidence:
    """Blocking: it reads the input documents. It takes a copy of the steps first, so it may run in a thread."""
    steps = list(state.steps.values())
    evidence = Evidence()
    _add_users_words(evidence, state, steps)
    tables = load_readable(state.inputs, cache)[0] if state.inputs else []
    for table in tables:
        counted = {"columns": [f"rows in {table.name}"], "rows": [[table.rows]]}
        evidence.add_result(counted, label=f"Rows in {table.source.name}", origin=f"the file {table.source.name}")
    for given in set(state.inputs) - {table.source for table in tables}:
        evidence.add_text(_document(given), label=given.name, origin=f"the file {given.name}")
    earlier = _add_remembered(evidence, steps)
    dated = any(c.kind in ("date", "timestamp") or _is_a_period(c.name) for table in tables for c in table.columns)
    evidence.has_history = dated or earlier or not (tables or state.created.details.get("use_case"))
    calls = [(step, e.intent, e.outcome) for step in steps for e in step.effects() if e.outcome and not e.outcome.error]
    authored: dict[str, str] = {}  # a file -> the text or the code with which a model made it
    for step, intent, outcome in sorted(calls, key=lambda call: call[2].ts):
        if intent.kind == "model":
            for cited in outcome.output["citations"]:
                evidence.add_text(cited.get("text", ""), label=cited.get("title", ""), origin=cited["url"])
        elif intent.kind == "tool":
            _add_call(evidence, step, intent, outcome, authored)
    return evidence


def _is_a_period(column: str) -> bool:
    return column.lower().rpartition("_")[2] in ("year", "quarter", "month", "week", "period", "date")


def _add_users_words(evidence: Evidence, state: RunState, steps: list[StepState]) -> None:
    said = {"the task": task_of(state)}
    said |= {f"your {name}": as_text(value) for name, value in state.parameters.items() if name != "assumptions"}
    for step in steps:
        if step.origin == "user":
            written = as_text([step.spec.get("prompt", ""), step.spec.get("inputs", {})])
            said[f"step '{step.id}' of the workflow"] = TEMPLATE.sub(" ", written.replace("\\n", "\n"))
    for question in list(state.questions.values()):
        if question.answer and question.answer.text and question.answer.choice in ("approve", "revise"):
            said[f"your answer to '{question.id}'"] = question.answer.text
    for origin, text in said.items():
        evidence.add_text(text, label="Given by you", origin=origin)
    for step in steps:
        for record in list(step.records.values()):
            if isinstance(record, ev.ValueRecorded) and record.name == "confirmed" and record.value:
                evidence.add_figure(record.value, label="Confirmed by you", origin="your review")


def _add_remembered(evidence: Evidence, steps: list[StepState]) -> bool:
    """Returns whether there is an approved figure of an earlier period."""
    entries = {entry["id"]: entry for step in steps for entry in step.value("recall") or ()}
    for entry in entries.values():
        if entry["kind"] == "figure":
            origin = f"approved in {entry['origin']}: {entry['data'].get('source', '')}"
            evidence.add_figure(entry["data"].get("text", entry["text"]), label=entry["text"], origin=origin)
        elif entry["origin"] == "user" or entry["kind"] == "preference":
            evidence.add_text(entry["text"], label="Given by you", origin=f"memory {entry['id']}")
    return any(entry["kind"] == "figure" and entry["data"].get("period") for entry in entries.values())


def _add_call(
    evidence: Evidence, step: StepState, intent: ev.EffectStarted, outcome: ev.EffectFinished, authored: dict[str, str]
) -> None:
    arguments, output = intent.request or {}, outcome.output
    label = step.spec.get("description") or intent.why or intent.name
    from_files = [authored[name] for name in outcome.read if name in authored]
    written_by_steps = any(not name.startswith(("input:", "/")) and name not in authored for name in outcome.read)
    if intent.name in ("write_file", "edit_file"):
        for name in outcome.changed:
            authored[name] = f"{authored.get(name, '')}\n{arguments.get('content') or arguments.get('new', '')!r}"
    elif intent.name in SCRIPTS:
        code = arguments[SCRIPTS[intent.name]]
        params = f"\n{json.dumps(arguments['params'])}" if arguments.get("params") else ""
        typed = "\n".join([*from_files, code]) if intent.name == "run_python" else code
        evidence.add_result(output, label=label, origin=code + params, typed=typed + params)
        authored |= dict.fromkeys(outcome.changed, f"open('')\n{typed}")
    elif intent.name == "measure":
        typed = arguments.get("sql", "")
        evidence.add_result(_measured(output), label=output["name"], origin=output["sql"], typed=typed)
        if not typed:  # then no model wrote the definition
            evidence.add_text(
                f"{output['definition']}. {output['left_out']}", label=output["name"], origin=output["sql"]
            )
    elif intent.name in ("read_file", "search_files"):
        outside = any(name.startswith("/") for name in outcome.read)
        origin = f"the file {', '.join(outcome.read)}"
        if from_files and all("open('')" in text for text in from_files) and not written_by_steps:
            evidence.add_result(output, label=label, origin=origin, typed="\n".join(from_files))
        elif outside and not from_files:
            evidence.add_text(as_text(output), label=label, origin=origin)
    elif intent.name not in NO_NEW_FACTS:
        origin = arguments.get("url") or f"{intent.name}({as_text(arguments)[:300]})"
        if isinstance(output, str) and intent.name == "http_request":
            evidence.add_text(output, label=label, origin=origin)
        else:
            evidence.add_result(output, label=label, origin=origin, typed=f"query({arguments!r})" if arguments else "")


def _measured(output: dict[str, Any]) -> dict[str, Any]:
    return {key: output[key] for key in ("columns", "rows", "unit", "definition")}


@lru_cache(maxsize=64)
def _document(given: InputFile) -> str:
    with suppress(InputError, OSError):
        if file_hash(Path(given.path)) == given.sha256:
            return read_text(Path(given.path))[:LONGEST_DOCUMENT]
    return ""
