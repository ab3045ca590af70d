"""Collects from a run's journal what its documents' figures may come from. A model's own words are never in it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import cast

from agent.documents.facts import Fact, Standing
from agent.documents.figures.sources.evidence import GIVEN, LONGEST_DOCUMENT
from agent.documents.metrics.forecasts import forecast_facts, standing_forecasts
from agent.documents.metrics.history import history_of
from agent.documents.metrics.result import MetricResult
from agent.documents.options import ReadingOptions
from agent.documents.overview import Overview, overview
from agent.documents.periods import Period, as_period
from agent.documents.tables import Table, table_files
from agent.documents.text import read_visible
from agent.engine import events as ev
from agent.engine.expressions import NEVER_EXPANDED, TEMPLATE, as_text, task_of
from agent.engine.files import InputFile, file_hash
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.errors import InputError
from agent.executor.recalling import RECALLED, Recalled
from agent.run.details import RunKind
from agent.run.documents import CONFIRMED, CORRECTED, TOOL_DOCUMENTS
from agent.run.steps import FollowUp, MapStep, ModelStep, PlanStep, Revision
from agent.run.stored import Json, Stored
from agent.run.values import T, Value
from agent.tools.catalogue import conduct_of
from agent.tools.check_document import Findings
from agent.writing.citations import citations_of
from agent.writing.last_time import LAST_TIME
from agent.writing.metric_steps import is_metric
from agent.writing.provenance import Calls, add_metric, is_measurement, leaves
from agent.writing.run_check import REVIEW, RunCheck
from agent.writing.searches import add_search
from agent.writing.sources import KeptEvidence, Sources, evidence_from
from agent.writing.vouching import VOUCHED


def checker(
    state: RunState,
    cache: Path,
    reading: ReadingOptions,
    writer: StepState | None = None,
    earlier: Sequence[RunState] = (),
) -> RunCheck:
    """The check of a text against this run, and the `earlier` ones of its conversation.

    Blocking; it copies what it walks, so it may run in a thread.
    """
    known = {other: _steps_known_to(other, None) for other in earlier} | {state: _steps_known_to(state, writer)}
    steps = known[state]
    seen = inputs_in_view(state, cache, reading)
    return RunCheck(
        evidence_without=lru_cache(partial(_evidence, state, known, seen, reading)),
        inputs={given.name: input_text(given, reading) for given in seen.documents},
        metrics=_compiled_metrics(steps),
        dictated=_dictated_lines(steps, _influenced(steps)),
        cited=citations_of(state),
        vouched=list(_recorded(steps, VOUCHED)),
    )


def _evidence(
    state: RunState,
    known: dict[RunState, list[StepState]],
    seen: Overview,
    reading: ReadingOptions,
    copied: frozenset[str],
) -> KeptEvidence:
    """Neither the inputs named in `copied` nor those that a step has checked are sources."""
    steps = [step for own in known.values() for step in own]
    metrics, checks = _compiled_metrics(steps), _checks_of_inputs(steps)
    under_test = {*copied, *(name for findings in checks for name in findings["not_sources"])}

    # Of two sources that fit equally the first is named, and a metric, with its definition, says the most.
    period = _period_of(state, _compiled_metrics(known[state]) or metrics)
    evidence = Sources(state.run_id, _has_history(state, steps, seen.tables), period)
    _add_metrics(evidence, metrics)
    for findings in checks:
        _add_findings(evidence, findings)
    _add_users_words(evidence, state, known[state])
    _add_inputs(evidence, seen, reading, under_test)
    _add_remembered(evidence, steps)
    _add_earlier_goals(evidence, steps)
    for own in reversed(known.values()):
        _add_calls(evidence, own, _influenced(own), seen, under_test)
    return evidence_from(evidence)


def _steps_known_to(state: RunState, writer: StepState | None) -> list[StepState]:
    steps = list(state.steps.values())
    if writer and writer.spec.bind:  # one item of a map knows nothing of the others
        return [step for step in steps if step.parent != writer.parent or step is writer]
    return steps


def _period_of(state: RunState, metrics: list[MetricResult]) -> Period | None:
    """That of its parameter, or else the latest that it measured. Of two that end together, the shorter."""
    if given := as_period(state.parameters.get("period")):
        return given
    measured = filter(None, (as_period(metric["period"]) for metric in metrics))
    return max(measured, key=lambda period: (period.end, period.start), default=None)


def inputs_in_view(state: RunState, cache: Path, reading: ReadingOptions) -> Overview:
    """Blocking. The inputs that the run's steps have read, and those that a model may have been told about."""
    steps = list(state.steps.values()) if state.inputs else []
    prompts = dict.fromkeys(step.spec.prompt for step in steps if isinstance(step.spec, ModelStep))
    read = dict.fromkeys(label for step in steps for _, outcome in _calls(step) for label in outcome.read)
    about = " ".join([task_of(state), *prompts, *read])
    return overview(state.inputs, cache, reading, about, named_only=not prompts and state.created.kind != RunKind.TASK)


def _dictated_lines(steps: list[StepState], influenced: set[str]) -> dict[str, str]:
    """With no model upstream, a template holds only the user's words and tools' results, however many they are."""
    dictated: dict[str, str] = {}
    for step in steps:
        if step.id in influenced:
            continue
        for intent, _ in _calls(step):
            if conduct_of(intent.name).writes_whole_file:
                dictated |= {line.strip(): step.id for line in as_text(intent.request.get("content")).splitlines()}
    return dictated


def _compiled_metrics(steps: list[StepState]) -> list[MetricResult]:
    """Those whose SQL and definition no model wrote."""
    calls = (call for step in steps for call in _calls(step))
    return [
        outcome.output for intent, outcome in calls if is_measurement(intent, outcome) and "sql" not in intent.request
    ]


def _checks_of_inputs(steps: list[StepState]) -> list[Findings]:
    calls = (call for step in steps for call in _calls(step))
    outputs = (outcome.output for intent, outcome in calls if conduct_of(intent.name).checks_an_input)
    return [cast(Findings, output) for output in outputs if isinstance(output, dict) and "not_sources" in output]


def _add_metrics(evidence: Sources, metrics: list[MetricResult]) -> None:
    for forecast in standing_forecasts(metrics):
        evidence.add_forecast(forecast_facts(forecast))
    for metric in metrics:
        if "facts" in metric:
            facts = [*map(Fact.read, metric["facts"]), *history_of(metric)]
            evidence.add_facts(facts, families=metric.get("sections", {}))
            # A document may repeat how a sum was reconciled, or where the data stops.
            notes = "\n\n".join([*metric["incomplete"], *metric["notes"], *metric["missing"].values()])
            period = as_period(metric["period"])
            evidence.add_text(notes, label=f"Note on {metric['name']}", origin=metric["sql"], period=period)
        else:
            # Whoever wrote a formula may have put a number of their own into its value.
            add_metric(evidence, metric, metric.get("formula", ""))
            # The limits in its query are sources too, as in "under 12 months".
            evidence.add_result(None, label=metric["name"], origin=metric["sql"], typed=metric["sql"])


def _add_findings(evidence: Sources, findings: Findings) -> None:
    """What the draft was held against, so that an answer can give the right values."""
    origin = f"the check of {findings['document']}"
    evidence.add_facts(map(Fact.read, findings["facts"]))
    evidence.add_text(f"Figures: {findings['tally']}.", label=f"Figures in {findings['document']}", origin=origin)


def _add_inputs(evidence: Sources, seen: Overview, reading: ReadingOptions, under_test: set[str]) -> None:
    """A table gives only its number of rows, until it is queried. Any other input gives its text."""
    for table in seen.tables:
        counted = {"columns": [f"rows in {table.name}"], "rows": [[table.rows]]}
        evidence.add_result(counted, label=f"Rows in {table.source.name}", origin=f"the file {table.source.name}")
    for given in seen.documents:
        if given.name not in under_test:
            evidence.add_text(input_text(given, reading), label=given.name, origin=f"the file {given.name}")


def _add_calls(
    evidence: Sources, steps: list[StepState], influenced: set[str], seen: Overview, under_test: set[str]
) -> None:
    tabular = [*(table.source for table in seen.tables), *table_files(seen.unopened)]
    calls = Calls(evidence, {f"input:{given.name}" for given in tabular})
    drafts = {f"input:{name}" for name in under_test}
    made = [(step, *call) for step in steps for call in _calls(step)]
    for step, intent, outcome in sorted(made, key=lambda call: call[0].written_at.get(call[1].pos, 0)):
        if intent.kind == "model":
            add_search(evidence, intent, outcome)
        elif intent.kind == "tool" and not (outcome.read and drafts.issuperset(outcome.read)):
            why = intent.why if isinstance(step.spec, ModelStep) else ""
            wrote = {left.file: left.text for left in _recorded([step], TOOL_DOCUMENTS) if left.pos == intent.pos}
            label = why or step.spec.description or intent.name
            calls.add(intent, outcome, label, wrote, by_model=step.id in influenced)


def _has_history(state: RunState, steps: list[StepState], tables: list[Table]) -> bool:
    """Whether anything could show a change over time. Work with neither data nor a use case is not held to that."""
    if not (tables or state.details.use_case):
        return True
    if any(is_metric(step) and step.output.get("history") for step in steps):
        return True
    columns = (column for table in tables for column in table.columns)
    if any(column.kind in ("date", "timestamp") or _is_a_period(column.name) for column in columns):
        return True
    periods = {entry["data"].get("period") for entry in _recorded(steps, RECALLED) if entry["kind"] == "figure"}
    return bool(periods - {None, "", state.parameters.get("period")})


def _calls(step: StepState) -> list[tuple[ev.EffectStarted, ev.EffectFinished]]:
    """No writer sees what the planner looked at, and no repeat looks again, so that is no source."""
    if isinstance(step.spec, PlanStep):
        return []
    effects = replace(step, records=dict(step.records)).effects()
    return [(e.intent, e.outcome) for e in effects if e.outcome and e.outcome.error is None]


def _recorded(steps: list[StepState], value: Value[list[T]]) -> Iterator[T]:
    """The items of every list that the steps recorded as that value."""
    for step in steps:
        for _, items in step.each_recorded(value):
            yield from items or ()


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
        name = step.id if step.id in fed or isinstance(step.spec, ModelStep) else None
        while name and name not in found:  # a child's output is part of its parent's
            found.add(name)
            name = parents.get(name)
    return found


def _add_users_words(evidence: Sources, state: RunState, steps: list[StepState]) -> None:
    for origin, text in _said_by_user(state, steps).items():
        evidence.add_text(text, label=GIVEN, origin=origin)
    for text in _recorded(steps, CORRECTED):
        evidence.add_text(text, label="Corrected by you", origin=REVIEW)
        evidence.add_figure(text, label="Corrected by you", origin=REVIEW)
    for text in _recorded(steps, CONFIRMED):
        evidence.add_figure(text, label="Confirmed by you", origin=REVIEW)


def _said_by_user(state: RunState, steps: list[StepState]) -> dict[str, str]:
    """Each text, by where it was said."""
    lead = state.details.lead
    said = {"the task": task_of(state)} if lead.said is None else {"the conversation": lead.said}
    said |= {f"your remark {number}": text for number, text in enumerate(list(state.remarks.values()), start=1)}
    said |= {f"your {name}": leaves(value, name) for name, value in state.parameters.items() if name != "assumptions"}
    for step in steps:
        if isinstance(step.spec, Revision):
            said[f"your request in step '{step.id}'"] = _without_doubted(step.spec)
        elif step.origin == "user" and not isinstance(step.spec, FollowUp):
            said[f"step '{step.id}' of the workflow"] = _written_in(state, step)
    for question in list(state.questions.values()):
        answer = question.answer
        if answer and answer.text and answer.choice != "reject" and question.kind not in ("review", "limit"):
            said[f"your answer to '{question.id}'"] = answer.text
    return said


def _without_doubted(revision: Revision) -> str:
    """The request "Drop the 40%" names a flagged figure, and does not vouch for it."""
    if not revision.doubted:
        return revision.request
    doubted = "|".join(map(re.escape, revision.doubted))
    return re.sub(rf"(?<![\w.,])(?:{doubted})(?![.,]?\d)", " ", revision.request)


@dataclass(frozen=True)
class _StepWords(Stored):
    """The fields in which a step of any kind holds its author's words."""

    prompt: str | None = ""
    inputs: Json = field(default_factory=dict)


def _written_in(state: RunState, step: StepState) -> str:
    """What the author of a workflow wrote in this step, without its templates."""
    words = _StepWords.read(step.spec.stored())
    given = {key: value for key, value in words.inputs.items() if key not in NEVER_EXPANDED}
    return TEMPLATE.sub(" ", leaves([words.prompt or "", given, _listed_item(state, step)]))


def _listed_item(state: RunState, step: StepState) -> object:
    """The step's item of a map, if the workflow lists it. One from a template is not the author's."""
    parent = state.steps[step.parent].spec if step.parent else None
    if not (isinstance(parent, MapStep) and isinstance(parent.map_input, list) and step.spec.bind):
        return ""
    item = step.spec.bind["item"]
    return item if item in parent.map_input else ""


def _add_remembered(evidence: Sources, steps: list[StepState]) -> None:
    """Lessons and summaries of earlier runs are a model's words, so only two kinds of memory count.

    A figure whose very query has run again gives way to the new result.
    """
    queried = [intent.request for step in steps for intent, _ in _calls(step) if conduct_of(intent.name).gives_rows]
    run_again = {arguments["sql"] for arguments in queried if "sql" in arguments and not arguments.get("params")}
    for entry in {entry["id"]: entry for entry in _recorded(steps, RECALLED)}.values():
        if entry["kind"] == "figure" and entry["data"].get("text"):
            if entry["data"].get("source") not in run_again:
                _add_approved_figure(evidence, entry)
        elif entry["origin"] == "user" or entry["kind"] == "preference":
            evidence.add_text(entry["text"], label=GIVEN, origin=f"memory {entry['id']}")


def _add_earlier_goals(evidence: Sources, steps: list[StepState]) -> None:
    """The rest of an earlier document is no source, or its news would pass for this period's."""
    shown = filter(None, (step.recorded(LAST_TIME) for step in steps))
    by_document = {f"{name} of {one.period}": goals for one in shown for name, goals in one.goals.items()}
    for document, goals in by_document.items():
        text = "\n".join(["# Goals", "", *(f"- {goal}" for goal in goals)])
        evidence.add_text(text, label=f"Goals in {document}", origin=document, period=evidence.period)


def _add_approved_figure(evidence: Sources, entry: Recalled) -> None:
    data = entry["data"]
    origin = f"approved in {entry['origin']}"
    if period := data.get("period"):
        origin += f", for {period}"
    origin = f"{origin}\n{data.get('source') or ''}".strip()
    if meaning := data.get("meaning"):
        evidence.add_facts([replace(Fact.read(meaning), standing=Standing.STATED)], origin=origin)
        return
    label = data.get("label") or entry["text"]
    said = label if data["text"] in label else f"{label}: {data['text']}"
    evidence.add_text(said, label=label, origin=origin, period=as_period(period))


@lru_cache(maxsize=64)
def input_text(given: InputFile, reading: ReadingOptions) -> str:
    with suppress(InputError, OSError):
        if file_hash(Path(given.path)) == given.sha256:
            return read_visible(Path(given.path), reading).text[:LONGEST_DOCUMENT]
    return ""
