"""The chart of a result of the company's metrics, in the form that suits what was measured."""

import math
from dataclasses import replace

from agent.documents.charts.arranging import arrange
from agent.documents.charts.chart import Chart, Kind
from agent.documents.facts import COHORT, Fact, Scenario
from agent.documents.metrics import wording
from agent.documents.metrics.comparisons import Facts, period_of
from agent.documents.metrics.fact_table import MONTH, as_table
from agent.documents.metrics.history import history_of
from agent.documents.metrics.result import MetricResult
from agent.documents.periods import parse_period
from agent.documents.update import charts
from agent.errors import InputError

NET_NEW = "net_new_mrr"
WITH_A_FORM = ([charts.RETENTION], [NET_NEW])  # these need no `by` or `per` to be drawn


def chart_of(result: MetricResult) -> Chart:
    period, known = parse_period(result["period"]), Facts([*history_of(result), *wording.facts_of(result)])
    measures, groups = result["measures"], result["groups"]
    usual = None
    if measures == [charts.RETENTION] and set(groups) <= {MONTH, COHORT}:
        usual = charts.retention(known, period)
    elif measures == [NET_NEW] and not groups:
        usual = charts.bridge(known, period)
    elif len(measures) == 1 and groups == [MONTH] and (usual := charts.by_month(known, measures[0], period)):
        usual = replace(usual, title=result["name"])
    return usual or _of_values(result, known)


def _of_values(result: MetricResult, known: Facts) -> Chart:
    """The values themselves, without their comparisons."""
    groups, is_a_series = result["groups"], MONTH in result["groups"]
    facts = [fact for fact in wording.facts_of(result) if fact.measure in result["measures"]]
    if not is_a_series:
        facts = [fact for fact in facts if fact.period == parse_period(result["period"]).code]
    units = {fact.unit for fact in facts}
    if len(units) > 1:
        raise InputError("These metrics have different units, so they cannot share a chart. Draw one at a time.")
    if not groups:
        raise InputError(f"{result['name']} has too few values for a chart. Give `per: month`.")
    table = as_table(facts, groups[:1])
    unit = units.pop()
    columns = [column.removesuffix(f" ({unit})") for column in table.columns]
    kind = Kind.BAR if not is_a_series else Kind.STACKED if _are_parts(facts, known) else Kind.LINE
    return arrange(kind, result["name"], columns, table.rows, unit or " ", charts.source_of(facts))


def _are_parts(facts: list[Fact], known: Facts) -> bool:
    """Whether the segments of each month add up to the company's own value, as amounts do and rates do not."""
    if len({fact.measure for fact in facts}) > 1 or any(fact.scenario is not Scenario.ACTUAL for fact in facts):
        return False
    sums: dict[str, float] = {}
    wholes = {}
    for fact in facts:
        wholes[fact.period] = known.get(fact.measure, period_of(fact))
        sums[fact.period] = sums.get(fact.period, 0) + fact.value
    return all(fact.labels for fact in facts) and all(
        whole and math.isclose(whole.value, sums[month], rel_tol=1e-4, abs_tol=0.05) for month, whole in wholes.items()
    )
