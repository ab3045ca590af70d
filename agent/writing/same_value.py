"""The facts that have a flagged figure's value, so that a writer who had it right can cite it."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from agent.documents.facts import Fact, Scenario
from agent.documents.figures.text.numbers import Quantity, Reading, scan
from agent.documents.figures.verifier.tolerance import shows
from agent.documents.metrics.amounts import whole
from agent.documents.metrics.comparisons import is_derived
from agent.documents.periods import Period, parse_period
from agent.run.documents import Figure
from agent.words import singular, words
from agent.writing.mending import Fault

MOST_FACTS = 3  # for one figure
FAR_BEHIND = 2  # the likeliest, by as much as a whole name or half a year: it has the value by chance
LEAD_IN = 300  # characters before its sentence, which may be where its segment is named


def with_same_values(fault: Fault, text: str, facts: Collection[Fact], period: Period | None) -> Fault:
    return replace(
        fault, same_value={one.text: facts_with_its_value(one, text, facts, period) for one in fault.flagged}
    )


def facts_with_its_value(figure: Figure, text: str, facts: Iterable[Fact], period: Period | None) -> list[str]:
    """Each as `id = value`. First come those that the words near it name best, and then the most recent."""
    quantities = scan(figure.text, years=True)
    if not quantities and figure.value is not None:  # a word such as "three", which is a figure only in its sentence
        quantities = [Quantity(0, len(figure.text), (Reading(figure.value, 1),))]
    if figure.kind != "number" or len(quantities) != 1:
        return []
    said = _stems(figure.sentence)
    near = said | _stems(text[max(figure.start - LEAD_IN, 0) : figure.start])

    def distance(fact: Fact) -> float:
        name = _stems(f"{fact.name} {fact.measure.replace('_', ' ')}")
        fit = (len(name & said) + len(name & near)) / max(len(name), 1) + len(fact.labels)
        is_aside = is_derived(fact) or fact.scenario is not Scenario.ACTUAL
        return _months_from(fact, period) / 3 + is_aside - fit

    alike = (fact for fact in facts if _has_value(fact, quantities[0]))
    named = [fact for fact in alike if _stems(" ".join(fact.labels.values())) <= near]
    nearest = sorted(named, key=distance)[:MOST_FACTS]
    likely = [fact for fact in nearest if distance(fact) <= distance(nearest[0]) + FAR_BEHIND]
    return [f"{fact.id} = {whole(fact.value, fact.unit)}" for fact in likely]


def _has_value(fact: Fact, quantity: Quantity) -> bool:
    is_a_rate = fact.unit in ("%", "points")
    is_a_count_for_money = quantity.unit.isupper() and fact.unit.islower()
    is_money_for_a_count = fact.unit.isupper() and not quantity.unit and abs(fact.value) < 1_000
    if is_a_rate != (quantity.unit == "%") or is_a_count_for_money or is_money_for_a_count:
        return False
    return shows(quantity, fact.value)


def _stems(text: str) -> set[str]:
    return set(map(singular, words(text)))


def _months_from(fact: Fact, period: Period | None) -> int:
    if not (fact.period and period):
        return 0
    own = parse_period(fact.period)
    return abs((own.end - period.end).days) // 30 + abs(own.months - period.months)
