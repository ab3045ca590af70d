"""Whether a sentence's words can stand beside new figures. A word here only ever sends a sentence to the writer."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from agent.documents.facts import Fact, Scenario
from agent.documents.metrics.comparisons import period_of
from agent.documents.metrics.library import load_measures
from agent.documents.update.review import BRIDGE_GAINS, BRIDGE_LOSSES, KEY_FIGURES
from agent.words import singular, words

Facts = Mapping[str, Fact]  # by id

MOVES = set(words("up down rose fell grew increased decreased declined dropped shrank higher lower increase decrease"))
TO_PLAN = set(words("above below over under ahead behind short"))
# With these and the names of its facts, a sentence can state figures, and can give no cause, judgement or news.
PLAIN = set(
    words(
        "a an the our we s was were is are had has have at of in on to from by for with and against versus vs compared "
        "than end ended ending close closed closing opening start month monthly quarter quarterly year annual last "
        "previous prior before period plan planned budget stood stands came reached totalled totaled total net gross "
        "about roughly or which giving gives leaving leaves per point pt pp percentage percent bank "
        "balance paying rate growth change made added lost won spent burned loss profit while mom qoq yoy run"
    )
)
_built_in = cache(load_measures)
_OTHER_NAMES = KEY_FIGURES | BRIDGE_GAINS | BRIDGE_LOSSES


def only_states_figures(wording: str, facts: Iterable[Fact]) -> bool:
    """`wording` is a sentence without its figures and its periods."""
    names, measures = [], _built_in(None)
    for fact in facts:
        measure = fact.measure.partition(".")[0]
        names += [fact.name, measure, _OTHER_NAMES.get(measure, ""), *fact.labels, *fact.labels.values()]
        names += measures[measure].other_names if measure in measures else ()
    known = set(map(singular, [*words(" ".join(names)), *PLAIN, *MOVES, *TO_PLAN]))
    return bool(names) and all(singular(word) in known for word in words(wording))


def turn_in(sentence: str, old: Fact, new: Fact, old_facts: Facts, new_facts: Facts) -> str | None:
    """How the fact now stands otherwise than it did, in a way that the sentence may rest on."""
    said = set(words(sentence))
    if _is_largest(old, old_facts) and not _is_largest(new, new_facts):
        return f"{', '.join(new.labels.values())} no longer has the largest {new.name}."
    if said & MOVES and _move(old, old_facts) != _move(new, new_facts):
        return f"{new.name} no longer moves as it did against the period before."
    if said & TO_PLAN and _gap(old, old_facts) != _gap(new, new_facts):
        return f"{new.name} no longer stands as it did against the plan."
    return None


def sign(value: float) -> int:
    return (value > 0) - (value < 0)


def _is_largest(fact: Fact, facts: Facts) -> bool:
    kind = (fact.measure, fact.period, fact.scenario, fact.labels.keys())
    rivals = [one.value for one in facts.values() if (one.measure, one.period, one.scenario, one.labels.keys()) == kind]
    return fact.value >= max(rivals, default=fact.value)


def _move(fact: Fact, facts: Facts) -> int | None:
    before = facts.get(replace(fact, period=period_of(fact).previous.code).id) if fact.period else None
    return sign(fact.value - before.value) if before else None


def _gap(fact: Fact, facts: Facts) -> int | None:
    plan = facts.get(replace(fact, scenario=Scenario.PLAN).id)
    return sign(fact.value - plan.value) if plan else None
