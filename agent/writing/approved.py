"""A run's headline facts and metric definitions as memories, and the approved facts that it now contradicts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from agent.documents.facts import Fact, Scenario
from agent.documents.figures.text.numbers import scan
from agent.documents.metrics.amounts import shown, whole
from agent.documents.metrics.comparisons import is_derived, period_of
from agent.documents.periods import Period
from agent.documents.update.review import HEADLINES, is_review
from agent.engine.state import RunState
from agent.memory.entries import Draft, Entry
from agent.run.documents import Figure
from agent.tools.conduct import Gives
from agent.writing.checking import checked_documents
from agent.writing.metric_steps import is_metric
from agent.writing.run_facts import facts_of_run, reported_period, results_of

MOST_HEADLINES = 8
_DATE = re.compile(r"(?:19|20)\d\d-\d\d-\d\d")


def _in_documents(state: RunState) -> list[Figure]:
    found = (figure for figures in checked_documents(state).values() for figure in figures)
    return [figure for figure in found if figure.status == "sourced" and figure.kind == "number"]


def metrics(state: RunState, *, planned: bool, reviewed: bool) -> Iterator[Draft]:
    """Those of a plan that a person approved, and those behind a document that a person approved."""
    confirmed = {figure.source for figure in _in_documents(state)} if reviewed else set()
    if planned:
        confirmed |= {step.output["sql"] for step in state.steps.values() if is_metric(step)}
    for _, request, metric in results_of(state, Gives.METRIC):
        if metric["sql"] in confirmed and "facts" not in metric:  # the company's metrics are defined in their own files
            left_out = f" Left out: {metric['left_out'].rstrip('.')}." if metric["left_out"] else ""
            spec = {key: value for key, value in request.items() if key not in ("period", "chart")}
            text = f"{metric['name']}: {metric['definition'].rstrip('.')}.{left_out}"
            yield Draft(text, "metric", key=metric["name"].casefold(), data={"measure": spec})


def figures(state: RunState) -> list[Draft]:
    """The facts of its own period that the run's documents lead with. For an update, the company's headlines."""
    period = reported_period(state)
    if period is None:
        return []
    known = _dated_facts(state, period)
    used = [known[id] for id in _ids_in_documents(state) if id in known]
    own = [fact for fact in used if fact.period == period.code and fact.scenario is Scenario.ACTUAL]
    if any(is_review(metric) for _, _, metric in results_of(state, Gives.METRIC)):
        own = [fact for fact in own if fact.measure in HEADLINES and fact.labels.keys() <= {"currency"}]
        own.sort(key=lambda fact: HEADLINES.index(fact.measure))
    return [_as_memory(fact) for fact in own if not is_derived(fact)][:MOST_HEADLINES]


def _ids_in_documents(state: RunState) -> list[str]:
    """In the order of reading."""
    return list(dict.fromkeys(id for figure in _in_documents(state) for id in figure.facts))


def _dated_facts(state: RunState, period: Period | None) -> dict[str, Fact]:
    """By their ids in the run. One with no period of its own is of the run's, unless its query has other dates."""
    facts = {}
    for id, fact in facts_of_run(state, with_history=True).items():
        if fact.period:
            facts[id] = fact
        elif period and _may_be_of(period, fact.source):
            facts[id] = replace(fact, period=period.code)
    return facts


def _may_be_of(period: Period, query: str) -> bool:
    days = set(_DATE.findall(query)) - {str(period.end)}
    return not days or str(period.start) <= min(days) < str(period.end)


def _label(fact: Fact) -> str:
    return ", ".join([fact.name, *fact.labels.values()])


def _key(fact: Fact) -> str:
    return f"{_label(fact)}:{period_of(fact)}".casefold()


def _stated(fact: Fact, value: str) -> str:
    return f"{_label(fact)} ({period_of(fact)}): {value}"


def _as_memory(fact: Fact) -> Draft:
    text, period = whole(fact.value, fact.unit), str(period_of(fact))
    data = {"text": text, "period": period, "source": fact.source, "label": _label(fact), "fact": fact.id}
    return Draft(_stated(fact, text), "figure", key=_key(fact), data=data | {"meaning": fact.stored()})


def restated(state: RunState, known: Iterable[Entry]) -> list[str]:
    """Where this run's data gives another value for a fact that was approved before, of whatever period."""
    facts = _dated_facts(state, reported_period(state)).values()
    by_id = {fact.id: fact for fact in facts}
    by_key = {_key(fact): fact for fact in by_id.values() if fact.scenario is Scenario.ACTUAL}
    lines = []
    for entry in known:
        meaning = _meaning_of(entry)
        now = by_id.get(meaning.id) if meaning else by_key.get(entry.key or "")
        if now is None or entry.origin == f"run:{state.run_id}":
            continue
        if values := _if_different(now, meaning) if meaning else _if_written_otherwise(now, entry):
            lines.append(f"{_stated(now, values[0])}, but {values[1]} was approved in {entry.origin.replace(':', ' ')}")
    return lines


def _meaning_of(entry: Entry) -> Fact | None:
    """None for one of an earlier release, or one that an edit by hand has spoilt."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        fact = Fact.read(entry.data["meaning"])
        return replace(fact, value=float(fact.value), labels=dict(fact.labels))
    return None


def _if_different(now: Fact, old: Fact) -> tuple[str, str] | None:
    """Both values, with as many digits as it takes to tell them apart. Less than a thousandth of a percent is noise."""
    if now.unit == old.unit and abs(now.value - old.value) <= abs(old.value) * 1e-5:
        return None
    show = shown if whole(now.value, now.unit) == whole(old.value, old.unit) else whole
    return show(now.value, now.unit), show(old.value, old.unit)


def _if_written_otherwise(now: Fact, entry: Entry) -> tuple[str, str] | None:
    """An earlier release kept only the text, rounded, and a loss without its sign."""
    text = str(entry.data.get("text") or "")
    quantities = scan(text, years=True)
    if len(quantities) != 1:
        return None
    value = now.value if quantities[0].signed else abs(now.value)
    if any(abs(reading.value - value) <= reading.step / 2 for reading in quantities[0].readings):
        return None
    return whole(now.value, now.unit), text
