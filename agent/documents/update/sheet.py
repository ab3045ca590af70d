"""What a model that cites is told of the company beside a result's statement: the ids, and a little history."""

from agent.documents.facts import Fact, Scenario, snake_case
from agent.documents.metrics.amounts import rounded
from agent.documents.metrics.comparisons import Facts, is_derived
from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import facts_of
from agent.documents.periods import Period
from agent.documents.update.review import Review, is_review

BY_MONTH = ("mrr", "customers", "new_customers", "lost_customers", "net_burn")
BY_LABEL = ("mrr", "customers", "lost_customers", "churned_mrr")
OVER_A_SPAN = ("nrr", "grr", "runway")  # their names do not say which months they look back on
MONTHS_SHOWN = 12
MOST_SEGMENTS = 12


def ids_line(metric: MetricResult) -> str:
    """Empty unless the result has facts of its own."""
    facts = [fact for fact in facts_of(metric) if not is_derived(fact)]
    if not facts:
        return ""
    named = {f.measure: f.measure if snake_case(f.name) == f.measure else f"{f.measure} ({f.name})" for f in facts}
    example = next((fact for fact in facts if fact.labels), facts[0])
    return f"Ids, as in {example.id}, for any month or quarter of the last year: {', '.join(named.values())}."


def definitions(metric: MetricResult) -> list[str]:
    """Of those that a writer would misread by their names."""
    given = {fact.measure: fact.definition for fact in facts_of(metric)}
    return [f"{measure}: {given[measure]}" for measure in OVER_A_SPAN if given.get(measure)]


def sheet(metric: MetricResult) -> str:
    lines = [ids_line(metric), *definitions(metric)]
    if is_review(metric):
        review = Review.of(metric)
        facts = Facts([*review.history, *facts_of(metric)])
        lines += [*_by_month(review, facts), *_by_label(review.period, facts)]
    return "\n".join(filter(None, lines))


def _by_month(review: Review, facts: Facts) -> list[str]:
    period = review.period
    months = period.last_months(MONTHS_SHOWN)
    wanted: list[tuple[str, dict[str, str]]] = [(measure, {}) for measure in BY_MONTH]
    wanted += [(measure, cause.labels) for cause in review.causes for measure in (cause.measure, "customers")]
    rows = []
    for measure, labels in wanted:
        values = [facts.get(measure, month, labels=labels) for month in months]
        if any(values):
            rows.append(f"{measure}{_labelled(labels)}: {', '.join(map(_shown, values))}")
    return [f"By month, {months[0].code} to {months[-1].code}:", *dict.fromkeys(rows)] if rows else []


def _by_label(period: Period, facts: Facts) -> list[str]:
    current = [fact for fact in facts if fact.period == period.code and fact.scenario is Scenario.ACTUAL]
    sizes = [fact for fact in current if fact.measure == BY_LABEL[0] and len(fact.labels) == 1]
    largest = sorted(sizes, key=lambda fact: -fact.value)[:MOST_SEGMENTS]
    rows = [
        f"{_labelled(one.labels)}: {', '.join(_shown(facts.get(name, period, labels=one.labels)) for name in BY_LABEL)}"
        for one in sorted(largest, key=lambda fact: list(fact.labels))
    ]
    return [f"In {period.code}, {', '.join(BY_LABEL)}:", *rows] if rows else []


def _labelled(labels: dict[str, str]) -> str:
    return "".join(f"[{name}={value}]" for name, value in sorted(labels.items()))


def _shown(fact: Fact | None) -> str:
    return rounded(fact.value, fact.unit) if fact else "-"
