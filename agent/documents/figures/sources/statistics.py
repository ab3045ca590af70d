"""What follows from a list's rows with no query: each column's sum, mean and extremes, and the count of rows."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent.documents.figures.sources.series import Kind, Point, Series, Source, wordings
from agent.documents.figures.text.words import words

MOST_GROUPS = 30  # values of a label by which a column is also summed


def statistics_of(rows: Sequence[Series], source: Source) -> Iterator[Series]:
    """`rows` are a table's series. A statement, whose rows are unlike, gives only sums."""
    families: defaultdict[object, list[Series]] = defaultdict(list)
    for series in rows:
        if series.family and not series.is_total and not series.is_change:
            families[series.family].append(series)
    for number, members in enumerate(families.values()):
        if sum(len(member.points) for member in members) < 2:
            continue
        for labels, group in _groups(members):
            yield from _of_group(group, labels, source, is_counted=number == 0)


def _groups(members: list[Series]) -> Iterator[tuple[dict[str, str], list[Series]]]:
    yield {}, members
    by_label: defaultdict[str, defaultdict[str, list[Series]]] = defaultdict(lambda: defaultdict(list))
    for member in members:
        for name, label in member.labels.items():
            by_label[name][label].append(member)
    for name, groups in by_label.items():
        if 1 < len(groups) <= MOST_GROUPS:
            for label, group in groups.items():
                if sum(len(member.points) for member in group) > 1 and name != "column":
                    yield {name: label}, group


def _of_group(group: list[Series], labels: dict[str, str], source: Source, *, is_counted: bool) -> Iterator[Series]:
    first = group[0]
    is_statement = any(member.measure != first.measure for member in group)
    points = [point for member in group for point in member.points]
    names = wordings(*labels.values())
    measure = "Total" if is_statement else first.measure
    parts = tuple(filter(None, (names, wordings(measure))))
    blank = Series(source, measure, parts, labels, kind=first.kind, unit=first.unit, scale=first.scale)
    if is_statement:
        by_time = defaultdict(list)
        for point in points:
            by_time[point.when, point.scenario].append(point.value)
        sums = [Point(math.fsum(values), *key) for key, values in by_time.items()]
        yield replace(blank, statistic="sum", points=sums, extra=first.extra)
        return
    values = [point.value for point in points]
    worked = {"sum": math.fsum(values), "average": math.fsum(values) / len(values)}
    for statistic, value in (worked | {"highest": max(values), "lowest": min(values)}).items():
        yield replace(blank, measure=f"{statistic} {measure}", statistic=statistic, points=[Point(value)])
    if is_counted:
        parts = (names,) if names else (wordings(*first.labels, source.label.rpartition(".")[0], "rows"),)
        extra = words(" ".join(labels))
        yield Series(source, "rows", parts, labels, extra, Kind.COUNT, statistic="count", points=[Point(len(values))])
