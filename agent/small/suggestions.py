"""The metrics that some tables can support, most relevant first, for a model too small to think of its own."""

from collections.abc import Iterator
from typing import Any

from agent.documents.metrics.compiler import date_column
from agent.documents.metrics.traps import NO, RECURRING, flag_value, is_money, traps_of, words
from agent.documents.tables import Column, Table

Spec = dict[str, Any]
# Words that mark what a business reports on, and what it slices that by.
OUTCOMES = {"amount", "revenue", "mrr", "monthly", "churn", "churned", "cancelled", "active", "converted", "retained"}
PEOPLE = {"customer", "user", "account", "client", "member"}
FEWEST = 4
SEGMENTS = {"plan", "contract", "tier", "segment", "product", "feature", "region", "country", "channel"}


def suggest(tables: list[Table], about: str) -> tuple[list[Spec], list[Spec]]:
    """Single figures, and breakdowns that make a chart."""
    asked = {word[:5] for word in words(about) if len(word) > 3}

    def relevance(column: Column, vocabulary: set[str]) -> float:
        named = words(column.name) or [""]
        return 2 * bool(vocabulary & {*named}) + sum(word[:5] in asked for word in named) / len(named)

    figures: list[tuple[float, Spec]] = []
    charts: list[tuple[float, Spec]] = []
    for table in (table for table in tables if table.rows):
        scored = [(bonus + (relevance(c, OUTCOMES) if c else 0), s) for bonus, c, s in _figures(table)]
        figures += scored
        segments = [c for c in table.columns if c.kind == "text" and 2 <= c.distinct <= 8 and flag_value(c) is None]
        segment = max(segments, key=lambda column: relevance(column, SEGMENTS), default=None)
        drawable = [(score - 2 * s["statistic"].startswith("count"), s) for score, s in scored]  # a count says least
        for score, spec in sorted(
            (s for s in drawable if s[1]["statistic"] != "recurring" and "name" not in s[1]), key=lambda s: -s[0]
        )[:2]:
            if "period" in spec:
                charts.append((score + 0.2, spec | {"per": "month"}))
            if segment:
                charts.append((score - 0.5 + relevance(segment, SEGMENTS) / 4, spec | {"by": segment.name}))
    enough = sorted((score for score, _ in figures), reverse=True)[:FEWEST][-1:]  # past these, only relevant ones
    return _best([(score, spec) for score, spec in figures if score > 1 or score >= enough[0]]), _best(charts)


def _best(scored: list[tuple[float, Spec]]) -> list[Spec]:
    return [spec for _, spec in sorted(scored, key=lambda item: -item[0])]


def _figures(table: Table) -> Iterator[tuple[float, Column | None, Spec]]:
    people = [
        c for c in table.columns if {*words(c.name)} & PEOPLE and c.kind in ("text", "integer") and c.distinct > 12
    ]
    is_a_list = any(column.distinct == table.rows for column in people)  # of who there is, not of what happened
    base: Spec = {"table": table.name} | ({"period": None} if date_column(table) and not is_a_list else {})
    gone = [c for c in table.columns if {*words(c.name)} & {"churn", "churned"} and flag_value(c, NO) is not None]
    current: Spec = (
        {"where": [{"column": gone[0].name, "value": flag_value(gone[0], NO)}]} if gone and is_a_list else {}
    )
    if current:
        yield 2.5, None, base | current | {"statistic": "count", "name": "Number of current customers"}
    elif is_a_list or not people:
        yield 2.5 if is_a_list else 1, None, base | {"statistic": "count"}
    else:
        yield 2.5, None, base | {"statistic": "count_distinct", "column": people[0].name}
    for column in table.columns:
        spec = base | {"column": column.name}
        if flag_value(column) is not None:
            yield 0.5, column, spec | {"statistic": "share"}
        elif is_money(column):
            is_a_level = "period" in base and RECURRING & {*words(column.name)}  # three months of MRR are not its sum
            yield 1, column, spec | {"statistic": "recurring" if is_a_level else "sum"}
            if traps_of(table, column).interval and not RECURRING & {*words(column.name)}:
                yield 0.8, column, spec | {"statistic": "recurring"}
            elif is_a_list:
                named = {"name": f"Average {' '.join(words(column.name))} of a current customer"} if current else {}
                yield -0.7, column, spec | current | named | {"statistic": "mean"}
        elif column.kind in ("integer", "number") and not {*words(column.name)} & {"id", "refunded", "refund"}:
            yield 0.7, column, spec | {"statistic": "mean"}
