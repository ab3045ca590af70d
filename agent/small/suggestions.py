"""The metrics that some tables can support, most relevant first, for a model too small to think of its own."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent.documents.metrics.dating import dates_of
from agent.documents.metrics.money import Money
from agent.documents.readings.columns import flag_value
from agent.documents.readings.model import Kind, Meaning
from agent.documents.readings.propose import Decided, Understood, read_tables
from agent.documents.tables import Column, Table
from agent.run.stored import Json
from agent.words import name_words

# Words that mark what a business reports on, and what it slices that by.
OUTCOMES = {"amount", "revenue", "mrr", "monthly", "churn", "churned", "cancelled", "active", "converted", "retained"}
PEOPLE = {"customer", "user", "account", "client", "member"}
SEGMENTS = {"plan", "contract", "tier", "segment", "product", "feature", "region", "country", "channel"}
FEWEST_FIGURES = 4  # past these, only relevant ones are suggested
CHARTS_OF_A_TABLE = 2


@dataclass(frozen=True)
class Suggestion:
    score: float
    spec: Json  # the arguments of `measure`. A `period` of None says that it can be had for one.
    column: Column | None = None  # whose name may add to the score


def suggest(tables: list[Table], about: str) -> tuple[list[Json], list[Json]]:
    """Single figures, and breakdowns that make a chart."""
    asked = {word[:5] for word in name_words(about) if len(word) > 3}
    figures: list[Suggestion] = []
    charts: list[Suggestion] = []
    for understood in read_tables(tables, Decided()):
        table = understood.table
        if not table.rows or understood.reading.kind is Kind.STATEMENT:
            continue
        found = [_weighed(figure, asked) for figure in _figures(understood)]
        figures += found
        charts += _charts(table, found, asked)
    figures = _best_first(figures)
    if len(figures) > FEWEST_FIGURES:
        good_enough = figures[FEWEST_FIGURES - 1].score
        figures = [figure for figure in figures if figure.score > 1 or figure.score >= good_enough]
    return [figure.spec for figure in figures], [chart.spec for chart in _best_first(charts)]


def _best_first(suggestions: list[Suggestion]) -> list[Suggestion]:
    return sorted(suggestions, key=lambda suggestion: -suggestion.score)


def _weighed(figure: Suggestion, asked: set[str]) -> Suggestion:
    if figure.column is None:
        return figure
    return Suggestion(figure.score + _relevance(figure.column, OUTCOMES, asked), figure.spec)


def _relevance(column: Column, vocabulary: set[str], asked: set[str]) -> float:
    """`asked` has the first five letters of each word of the task."""
    named = name_words(column.name) or [""]
    share_asked = sum(word[:5] in asked for word in named) / len(named)
    return share_asked + 2 if _has_word(column, vocabulary) else share_asked


def _has_word(column: Column, vocabulary: set[str]) -> bool:
    return not vocabulary.isdisjoint(name_words(column.name))


def _charts(table: Table, figures: list[Suggestion], asked: set[str]) -> Iterator[Suggestion]:
    """The best figures by month, and by the most telling segment."""
    segments = [column for column in table.columns if _is_segment(column)]
    segment = max(segments, key=lambda column: _relevance(column, SEGMENTS, asked), default=None)
    for figure in _best_first(_drawable(figures))[:CHARTS_OF_A_TABLE]:
        if "period" in figure.spec:
            yield Suggestion(figure.score + 0.2, figure.spec | {"per": "month"})
        if segment:
            score = figure.score - 0.5 + _relevance(segment, SEGMENTS, asked) / 4
            yield Suggestion(score, figure.spec | {"by": segment.name})


def _is_segment(column: Column) -> bool:
    return column.kind == "text" and 2 <= column.distinct <= 8 and flag_value(column) is None


def _drawable(figures: list[Suggestion]) -> list[Suggestion]:
    drawable = []
    for figure in figures:
        statistic = figure.spec["statistic"]
        if statistic == "recurring" or "name" in figure.spec:
            continue
        penalty = 2 if statistic.startswith("count") else 0  # a count says least
        drawable.append(Suggestion(figure.score - penalty, figure.spec))
    return drawable


@dataclass(frozen=True)
class _Rows:
    """What the rows of a table are."""

    table: Table
    people: list[Column]  # those that say whose row it is
    are_people: bool  # it lists who there is, and not what happened
    spec: Json  # what each of its metrics starts from
    current: Json  # the filter that leaves out former customers, if it has one


def _rows_of(understood: Understood) -> _Rows:
    table = understood.table
    people = [column for column in table.columns if _names_people(column)]
    are_people = any(column.distinct == table.rows for column in people)
    spec: Json = {"table": table.name}
    if dates_of(understood) and not are_people:
        spec["period"] = None
    return _Rows(table, people, are_people, spec, _without_churned(table) if are_people else {})


def _names_people(column: Column) -> bool:
    return _has_word(column, PEOPLE) and column.kind in ("text", "integer") and column.distinct > 12


def _without_churned(table: Table) -> Json:
    for column in table.columns:
        if _has_word(column, {"churn", "churned"}) and (no := flag_value(column, "no")) is not None:
            return {"where": [{"column": column.name, "value": no}]}
    return {}


def _figures(understood: Understood) -> Iterator[Suggestion]:
    rows, table = _rows_of(understood), understood.table
    yield _count(rows)
    for column in table.columns:
        spec = rows.spec | {"column": column.name}
        if flag_value(column) is not None:
            yield Suggestion(0.5, spec | {"statistic": "share"}, column)
        elif money := Money.of(understood, column):
            yield from _of_money(rows, money, spec)
        elif column.kind in ("integer", "number") and not _has_word(column, {"id", "refunded", "refund"}):
            yield Suggestion(0.7, spec | {"statistic": "mean"}, column)


def _count(rows: _Rows) -> Suggestion:
    if rows.current:
        return Suggestion(2.5, rows.spec | rows.current | {"statistic": "count", "name": "Number of current customers"})
    if rows.are_people:
        return Suggestion(2.5, rows.spec | {"statistic": "count"})
    if rows.people:
        return Suggestion(2.5, rows.spec | {"statistic": "count_distinct", "column": rows.people[0].name})
    return Suggestion(1, rows.spec | {"statistic": "count"})


def _of_money(rows: _Rows, money: Money, spec: Json) -> Iterator[Suggestion]:
    column = money.column
    is_recurring = money.is_main and money.understood.reading.interval is Meaning.MONTH
    is_a_level = is_recurring and "period" in spec  # three months of MRR are not its sum
    yield Suggestion(1, spec | {"statistic": "recurring" if is_a_level else "sum"}, column)
    if money.rows.has_longer_plans and not is_recurring:
        yield Suggestion(0.8, spec | {"statistic": "recurring"}, column)
    elif rows.are_people:
        if rows.current:
            name = f"Average {' '.join(name_words(column.name))} of a current customer"
            spec = spec | rows.current | {"name": name}
        yield Suggestion(-0.7, spec | {"statistic": "mean"}, column)
