"""`measure` for the company's own metrics, which are worked out from the readings of all its exports."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from agent.documents.facts import Fact, Scenario, snake_case
from agent.documents.metrics import wording
from agent.documents.metrics.comparisons import Facts, is_derived, with_comparisons
from agent.documents.metrics.fact_table import MONTH, as_table
from agent.documents.metrics.history import known_by, packed, periods_around
from agent.documents.metrics.result import MetricResult
from agent.documents.periods import Period, parse_period
from agent.documents.update import changes, charts, headlines, tables
from agent.documents.update.causes import Cause, find_causes
from agent.documents.update.review import HEADLINES, KEY_FIGURES, Review, is_review, listed
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools.chart import place_for_chart, save_chart
from agent.tools.company import Company, open_company
from agent.tools.company_charts import WITH_A_FORM, chart_of
from agent.tools.context import ToolContext

ALL = "all"
MOST_LINES = 20  # of the P&L, in "all"
MOST_GROUPS = 40
BY_SEGMENT = ("logo_churn", "arpa")  # beside those in which a cause is looked for
TABLE_ARGUMENTS = ("sql", "formula", "statistic", "column", "where", "op", "value", "other")
PROPERTIES: dict[str, Any] = {
    "metric": {
        "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 12}],
        "description": (
            "The company's own metrics, across its invoices, bank and P&L, in place of a table and a statistic: mrr, "
            "arr, new_mrr, churned_mrr, customers, logo_churn, nrr, grr, revenue, gross_margin, net_income, cash, "
            'net_burn, runway, retention, or a P&L line in snake case. "all" gives every one against the period before '
            "and the plan, the MRR bridge, and the segment that a change came from. It takes period, by, per and "
            "chart. The chart of net_new_mrr is the bridge, and that of retention a heat map."
        ),
    },
}


def definition_of(spec: dict[str, Any]) -> str:
    """For a plan. It raises InputError for arguments that no data could make right."""
    names = _checked_names(spec)
    what = listed([KEY_FIGURES.get(name, name.replace("_", " ")) for name in names])
    if not names:
        what = "MRR and its bridge, customers, churn, retention, the P&L, cash, burn and runway"
    how = "by month" if names and spec.get("per") else "against the period before and the plan"
    split = f", for each {spec['by']}" if spec.get("by") else ""
    period = parse_period(spec["period"]) if spec.get("period") else "the data's latest month"
    return f"{what}, {how}{split}, from the exports as they are read. Period: {period}."


def _checked_names(spec: dict[str, Any]) -> list[str]:
    """None for "all"."""
    if stray := [key for key in TABLE_ARGUMENTS if key in spec]:
        raise InputError(f"`metric` has its own definition, so it takes no `{stray[0]}`. Give one or the other.")
    if spec.get("per") not in (None, MONTH):
        raise InputError("The company's metrics are monthly. Give `per: month`, or leave it out.")
    given = [spec["metric"]] if isinstance(spec["metric"], str) else spec["metric"]
    names = list(dict.fromkeys(map(snake_case, given)))
    if ALL in names and (spec.get("by") or (spec.get("per") and not spec.get("chart"))):
        raise InputError('"all" takes no `by` or `per`. Name the metrics to split, such as mrr.')
    if spec.get("chart") and not (spec.get("by") or spec.get("per") or ALL in names or names in WITH_A_FORM):
        raise InputError("A chart needs several values. Give `by` or `per` too.")
    return [] if ALL in names else names


async def measure_company(spec: dict[str, Any], context: ToolContext) -> MetricResult:
    result = await in_thread(_measured, spec, context)
    if path := spec.get("chart"):
        drawn = await in_thread(_headline_by_month, result, context) if is_review(result) else result
        await in_thread(save_chart, chart_of(drawn), place_for_chart(path, context), context)
        result["chart"] = path
        if drawn is not result:
            result["chart_title"] = drawn["name"]
    return result


def _headline_by_month(review: MetricResult, context: ToolContext) -> MetricResult:
    """What "all" draws: the first of the headlines that the period has."""
    measure = next(name for name in HEADLINES if name in review["measures"])
    return _measured({"metric": measure, "per": MONTH, "period": review["period"]}, context)


def headline_measures(context: ToolContext, period: Any) -> list[str]:
    """Blocking. Those of an update's headlines that the inputs give for the period so far, if they can carry one."""
    try:
        with open_company(context) as company:
            wanted, latest = _period(company, period), company.latest_period()
            is_unfinished = latest and wanted.start <= latest.start and latest.end < wanted.end
            facts = company.facts([latest if latest and is_unfinished else wanted], HEADLINES)
    except InputError:
        return []
    given = {fact.measure for fact in facts if fact.scenario is Scenario.ACTUAL}
    if given <= {"revenue"}:  # any list of payments gives that, and its other columns then say more
        return []
    return [measure for measure in HEADLINES if measure in given]


def _measured(spec: dict[str, Any], context: ToolContext) -> MetricResult:
    names = _checked_names(spec)
    with open_company(context) as company:
        period = _period(company, spec.get("period"))
        result = (
            _some(company, period, [*dict.fromkeys(map(company.name_of, names))], spec)
            if names
            else _all(company, period)
        )
    if spec.get("name"):
        result["name"] = spec["name"]
    result["statement"] = _statement(result)
    return result


def _period(company: Company, given: Any) -> Period:
    period = parse_period(given) if given else company.latest_period()
    if period is None:
        raise InputError(
            "The inputs give none of the company's metrics, which need dated invoices or subscriptions, a bank "
            "statement or a P&L. Measure a table's column with `statistic` instead."
        )
    return period


def _all(company: Company, period: Period) -> MetricResult:
    found = company.facts([period.previous, period])
    known = Facts(found)
    current = [fact for fact in found if fact.period == period.code and fact.scenario is Scenario.ACTUAL]
    if not any(fact.measure in HEADLINES for fact in current):
        raise _nothing(company, period, HEADLINES)
    lines, notes = _largest_lines(current, known, period)
    kept = [fact for fact in found if fact.measure in company.measures or fact.measure in lines]
    facts = with_comparisons(kept, period)
    causes, behind, segments = _causes(company, period)
    result = _result(company, period, "Company metrics", [*facts, *behind], groups=[])
    result["notes"] += notes
    result["history"] = packed([*_history(company, period), *segments])
    result["measures"] = [measure for measure in KEY_FIGURES if known.get(measure, period)]
    result["definition"] = ""
    result["missing"] = company.missing(period)
    result["lines"] = lines
    result["causes"] = [asdict(cause) for cause in causes]
    result["summary"] = " ".join(sentence.text for sentence in headlines.summary(Review.of(result)))
    return result


def _causes(company: Company, period: Period) -> tuple[list[Cause], list[Fact], list[Fact]]:
    """With the facts that show them, and the history of each label's values and of each cause's segment."""
    if company.incomplete(period):  # invoices that are still to come would look like customers who left
        return [], [], []
    searched: list[Fact] = []

    def facts_of(periods: Sequence[Period], measures: Sequence[str], by: Sequence[str]) -> list[Fact]:
        facts = company.facts(periods, [*measures, *BY_SEGMENT], by)
        searched.extend(_largest_groups([fact for fact in facts if by])[0])
        return facts

    causes, behind = find_causes(facts_of, company.labels, period)
    named = [cause.labels for cause in causes]
    return causes, behind, [fact for fact in searched if len(fact.labels) == 1 or fact.labels in named]


def _history(company: Company, period: Period) -> list[Fact]:
    with suppress(InputError):  # a metric of the workspace's that nobody asked for must not fail this one
        return [*known_by(period, company.facts(periods_around(period))), *charts.cohorts_of(company.facts, period)]
    return []


def _largest_lines(current: list[Fact], facts: Facts, period: Period) -> tuple[list[str], list[str]]:
    """In the statement's order, with a note if some were left out."""
    lines = [fact for fact in current if fact.is_a_line and fact.measure not in KEY_FIGURES]
    lines = [
        fact for fact in lines if not facts.get(f"total_{fact.measure}", period)
    ]  # a section is given as its total

    def weight(fact: Fact) -> float:
        plan = facts.get(fact.measure, period, Scenario.PLAN)
        return max(abs(fact.value), abs(plan.value) if plan else 0)

    largest = sorted(lines, key=weight, reverse=True)[:MOST_LINES]
    notes = (
        ["Only the largest lines of the P&L are given. Ask for another by its name."] if len(lines) > MOST_LINES else []
    )
    return [fact.measure for fact in lines if fact in largest], notes


def _some(company: Company, period: Period, names: list[str], spec: dict[str, Any]) -> MetricResult:
    by = _labels(company, spec.get("by"))
    if spec.get("per"):
        facts = sorted(company.facts(charts.months_up_to(period), names, by), key=lambda fact: fact.period)
    else:
        facts = with_comparisons(company.facts([period.previous, period], names, by), period)
    facts = [fact for fact in facts if fact.labels.keys() >= set(by)]
    given = {fact.measure: fact for fact in reversed(facts) if fact.measure in names}
    lacking = [name for name in names if name not in given]
    if not given and by and company.facts([period], names):
        raise InputError(f"{listed(names)} cannot be split by {listed(by)}: only what comes from customers can.")
    if not given:
        raise _nothing(company, period, names)
    labels = list(dict.fromkeys(label for fact in facts for label in fact.labels))
    facts, is_cut = _largest_groups(facts)
    measures = [name for name in names if name in given]
    name = listed([given[measure].name for measure in measures])
    if splits := [*by, *([MONTH] if spec.get("per") else [])]:
        name += f" by {listed(splits)}"
    result = _result(company, period, name, facts, groups=[MONTH, *labels] if spec.get("per") else labels)
    result["measures"] = measures
    result["definition"] = " ".join(dict.fromkeys(given[measure].definition for measure in measures))
    missing = company.missing(period) if lacking else {}
    result["missing"] = {name: missing.get(name, f"The P&L has no such line for {period}.") for name in lacking}
    result["cut"] = is_cut
    result["history"] = packed(_history(company, period))
    if spec.get("per"):
        result["previous"] = ""
    return result


def _labels(company: Company, given: str | None) -> list[str]:
    """One label, or two with a comma between them."""
    if not given:
        return []
    names = [snake_case(given)] if snake_case(given) in company.labels else list(map(snake_case, given.split(",")))
    if len(names) > 2:
        raise InputError("A metric is split by one label or by two, as in `by: plan, channel`.")
    for name in names:
        if name not in company.labels:
            offered = f"Split by {listed(list(company.labels), 'or')}." if company.labels else "The inputs have none."
            raise InputError(f"There is no label '{name}' to split the company's metrics by. {offered}")
    return names


def _largest_groups(facts: list[Fact]) -> tuple[list[Fact], bool]:
    sizes: dict[str, float] = {}
    for fact in facts:
        if not is_derived(fact):
            sizes[str(fact.labels)] = sizes.get(str(fact.labels), 0) + abs(fact.value)
    kept = set(sorted(sizes, key=sizes.__getitem__, reverse=True)[:MOST_GROUPS])
    return [fact for fact in facts if str(fact.labels) in kept], len(sizes) > MOST_GROUPS


def _nothing(company: Company, period: Period, names: Sequence[str]) -> InputError:
    missing = company.missing(period)
    causes = dict.fromkeys(missing[name] for name in names if name in missing)
    latest = company.latest_period()
    reach = f" The data's latest month is {latest}." if latest else ""
    return InputError(
        f"The inputs give no {listed(list(names), 'or')} for {period}. {' '.join(causes)}".strip() + reach
    )


def _result(company: Company, period: Period, name: str, facts: list[Fact], groups: list[str]) -> MetricResult:
    """A model that cannot read it all is shown its start, so the statement comes first."""
    table, incomplete = as_table(facts, groups), company.incomplete(period)
    units = {fact.unit for fact in facts}
    sources = dict.fromkeys(fact.source for fact in facts if fact.source and not is_derived(fact))
    return MetricResult(
        statement="",
        name=name,
        period=str(period),
        previous=str(period.previous),
        definition="",
        unit=units.pop() if len(units) == 1 else "",
        left_out="",
        notes=[notice for notice in company.notices(period) if notice not in incomplete],
        incomplete=incomplete,
        sql="\n".join(f"-- {line}" for source in sources for line in source.splitlines()),
        groups=groups,
        columns=table.columns,
        units=table.units,
        rows=table.rows,
        facts=[fact.stored() for fact in facts],
        sections=company.sections(),
    )


def _statement(result: MetricResult) -> str:
    """All that a model needs of it."""
    if "causes" not in result:
        remarks = [*result["incomplete"], *(f"No {name}: {cause}" for name, cause in result["missing"].items())]
        return ". ".join([wording.statement(result), *(remark.rstrip(".") for remark in remarks)])
    review = Review.of(result)
    causes = [sentence.text for cause in review.causes for sentence in changes.cause_sentences(review, cause)]
    shown = [tables.all_figures(review).markdown, tables.statement(review).markdown]
    said = [*causes, *review.incomplete, *(sentence.text for sentence in headlines.gaps(review))]
    return "\n\n".join(
        filter(None, [f"{result['name']} ({result['period']}): {result['summary']}", *shown, " ".join(said)])
    )
