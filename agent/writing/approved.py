"""A run's figures and metric definitions as memories, and the approved figures that it now contradicts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from agent.documents.metrics.amounts import whole
from agent.documents.metrics.comparisons import period_of
from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import asked_for, facts_of, readings
from agent.documents.periods import periods_in
from agent.documents.update.review import HEADLINES, is_review
from agent.engine import events as ev
from agent.engine.state import RunState
from agent.memory.entries import Draft, Entry
from agent.run.documents import Figure
from agent.run.stored import Json
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Conduct, Does, Gives
from agent.writing.checking import checked_documents
from agent.writing.metric_steps import is_metric

MOST_FIGURES = 40
_ANOTHER_TIME = re.compile(r"\b(?:last|previous|prior|earlier|ago|before|from|since|versus|vs|compared)\b", re.I)


def _calls(state: RunState) -> Iterator[tuple[Conduct, Json, ev.EffectFinished]]:
    """The successful tool calls of completed steps, each with its arguments."""
    for step in state.steps.values():
        if step.status != "completed":
            continue
        for call in step.effects("tool"):
            if call.outcome and call.outcome.error is None:
                yield conduct_of(call.intent.name), call.intent.request, call.outcome


def _measurements(state: RunState) -> list[tuple[Json, MetricResult]]:
    return [(request, outcome.output) for conduct, request, outcome in _calls(state) if conduct.gives is Gives.METRIC]


def _scripts(state: RunState) -> Iterator[str]:
    """The queries and code that worked figures out from the inputs."""
    for conduct, request, _ in _calls(state):
        if conduct.script and conduct.does is Does.COMPUTES and conduct.gives is not Gives.CHART:
            yield request[conduct.script]


def _in_documents(state: RunState) -> list[Figure]:
    found = (figure for figures in checked_documents(state).values() for figure in figures)
    return [figure for figure in found if figure.status == "sourced" and figure.kind == "number"]


def metrics(state: RunState, *, planned: bool, reviewed: bool) -> Iterator[Draft]:
    """Those of a plan that a person approved, and those behind a document that a person approved."""
    confirmed = {figure.source for figure in _in_documents(state)} if reviewed else set()
    if planned:
        confirmed |= {step.output["sql"] for step in state.steps.values() if is_metric(step)}
    for request, metric in _measurements(state):
        if metric["sql"] in confirmed and "facts" not in metric:  # the company's metrics are defined in their own files
            left_out = f" Left out: {metric['left_out'].rstrip('.')}." if metric["left_out"] else ""
            spec = {key: value for key, value in request.items() if key not in ("period", "chart")}
            text = f"{metric['name']}: {metric['definition'].rstrip('.')}.{left_out}"
            yield Draft(text, "metric", key=metric["name"].casefold(), data={"measure": spec})


def _figure(label: str, period: str, text: str, source: str, fact: str = "") -> Draft:
    data = {"text": text, "period": period, "source": source, "label": label} | ({"fact": fact} if fact else {})
    return Draft(f"{label} ({period}): {text}", "figure", key=f"{label}:{period}".casefold(), data=data)


def _measured(state: RunState) -> Iterator[tuple[Draft, Any, bool]]:
    """Each measured value as a figure, with its number, and whether it is of the period that was asked for."""
    for request, metric in _measurements(state):
        width = len(metric["groups"])
        period = metric["period"] or str(state.parameters.get("period") or "")
        if not period or request.get("per"):
            continue
        if "facts" in metric:
            yield from _company_figures(metric)
            continue
        if not metric["previous"] and len(metric["columns"]) > width + 1:
            continue
        for row, (group, value, before, _) in zip(metric["rows"], readings(metric), strict=True):
            label = ", ".join(filter(None, [metric["name"], group, "" if metric["period"] else "all rows"]))
            yield _figure(label, period, value, metric["sql"]), row[width], True
            if before:
                yield _figure(label, metric["previous"], before, metric["sql"]), row[width + 1], False


def _company_figures(metric: MetricResult) -> Iterator[tuple[Draft, Any, bool]]:
    """Of the company's whole period, only the headlines are worth holding the next one to."""
    facts = facts_of(metric)
    for current in asked_for(metric):
        if is_review(metric) and current.measure not in HEADLINES:
            continue
        label = ", ".join([current.name, *current.labels.values()])
        before = facts.get(current.measure, period_of(current).previous, labels=current.labels)
        for fact in filter(None, [current, before]):
            draft = _figure(label, str(period_of(fact)), whole(fact.value, fact.unit), metric["sql"], fact.id)
            yield draft, fact.value, fact is current


def figures(state: RunState) -> list[Draft]:
    """The documents' sourced figures that have a label of their own and a period. Any other could only mislead."""
    shown, found = _in_documents(state), []
    for draft, number, is_current in _measured(state):
        assert draft.data is not None
        # One of the company's facts is in several results, and the check names only one of them.
        own = [figure for figure in shown if figure.source == draft.data["source"] or "fact" in draft.data]
        cited = [figure.value for figure in own if figure.value is not None]
        if is_current and isinstance(number, int | float) and any(_close(value, number) for value in cited):
            found.append(draft)
    if any(is_review(metric) for _, metric in _measurements(state)):
        return found[:MOST_FIGURES]
    return [*found, *_queried(state, shown)][:MOST_FIGURES]


def _close(shown: float, exact: float) -> bool:
    return abs(abs(shown) - abs(exact)) <= abs(exact) * 0.05


def _queried(state: RunState, shown: list[Figure]) -> Iterator[Draft]:
    """A query says nothing of its period, so its figure counts only where the sentence names no other time."""
    period = str(state.parameters.get("period") or "")
    scripts = tuple(_scripts(state))
    by_label: defaultdict[str, list[Figure]] = defaultdict(list)
    for figure in shown:
        if period and figure.label and figure.source and figure.source.startswith(scripts):
            by_label[figure.label].append(figure)
    for label, alike in by_label.items():
        first = alike[0]
        elsewhen = {*map(str, periods_in(f"{label} {first.sentence}").values())} - {period}
        if (
            len({f.value for f in alike}) == 1
            and not elsewhen
            and not _ANOTHER_TIME.search(first.sentence[: _at(first)])
        ):
            yield _figure(label, period, first.text, first.source or "")


def _at(figure: Figure) -> int:
    """Where the figure's clause ends in its sentence."""
    start = figure.sentence.find(figure.text) + len(figure.text)
    return start + len(re.split(r"[,;(]|\b(?:up|down)\b", figure.sentence[start:])[0])


def restated(state: RunState, known: Iterable[Entry]) -> list[str]:
    """Where this run's data gives another value for a figure that was approved before, this period's or the last."""
    earlier = {entry.key: entry for entry in known if entry.origin != f"run:{state.run_id}"}
    drafts = [*(draft for draft, _, _ in _measured(state)), *_queried(state, _in_documents(state))]
    lines = {}
    for draft in drafts:
        assert draft.data is not None
        old = earlier.get(draft.key)
        if old and (was := old.data.get("text")) and not _same(was, draft.data["text"]):
            where = old.origin.replace(":", " ")
            lines[draft.key] = f"{draft.text}, but {was} was approved in {where}"
    return list(lines.values())


def _same(one: str, other: str) -> bool:
    """Equal but for rounding: $41K is $41,200."""
    numbers: list[tuple[float, float]] = []
    for text in (one, other):
        if not (match := re.search(r"(\d[\d,]*)(?:\.(\d+))? ?(k|thousand|m|million|b|bn|billion)?\b", text.lower())):
            return one == other
        scale = {"": 1, "k": 1e3, "t": 1e3, "m": 1e6, "b": 1e9}[(match[3] or "")[:1]]
        value = float(f"{match[1].replace(',', '')}.{match[2] or 0}") * scale * (-1 if text[0] in "-−" else 1)
        numbers.append((value, scale / 10 ** len(match[2] or "")))
    return abs(numbers[0][0] - numbers[1][0]) <= max(step for _, step in numbers) / 2
