"""Finds series by the words that name them, by their values and by their ids."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from agent.documents.facts import snake_case
from agent.documents.figures.sources.series import Form, Kind, Point, Series, Source
from agent.documents.figures.text.words import LIGHT, Words, kin

MOST_NAMED = 300  # series that are tried for one figure
MOST_JOINED = 24  # statements in one series
MOST_IN_BULK = 640  # cells of bulk data that a word may be beside and still name one


def loosely(id: str) -> str:
    """The form in which ids are compared: any letter case, and labels in any order and without their names."""
    labels = sorted(snake_case(label.rpartition("=")[2]) for label in re.findall(r"\[([^\]]*)\]", id))
    return "|".join([id.partition("[")[0].lower(), *labels])


class Index:
    def __init__(self, given: Sequence[Series]) -> None:
        self.series = list(_joined(given))
        self.small = [series for series in self.series if not series.source.is_bulk]
        self.totals = [series for series in self.small if series.is_total]
        self._order = {series: number for number, series in enumerate(self.series)}
        self._by_word: defaultdict[str, list[Series]] = defaultdict(list)
        self._splits: defaultdict[str, list[Series]] = defaultdict(list)
        self._in_bulk: defaultdict[str, list[Series]] = defaultdict(list)
        self.families: defaultdict[object, list[Series]] = defaultdict(list)
        for series in self.series:
            if series.family:
                self.families[series.family].append(series)
            self._file_by_words(series)
        sized = [
            (size, series)
            for series in self.small
            if not series.statistic and not _is_a_split(series)
            for size in _sizes(series)
        ]
        self._sized = sorted(sized, key=lambda entry: entry[0])
        self._sizes = [size for size, _ in self._sized]

    def _file_by_words(self, series: Series) -> None:
        """A split is found by its label, a cell of bulk data by its row's name, and any other by all its words."""
        if _is_a_split(series):
            for word in frozenset().union(*series.parts[1]):
                self._splits[word].append(series)
        elif not series.source.is_bulk:
            for word in series.words:
                self._by_word[word].append(series)
        elif series.parts and (len(series.parts) > 1 or not series.labels):
            for word in frozenset().union(*series.parts[0]):
                self._in_bulk[word].append(series)

    def named(self, said: Words, in_view: Words = frozenset()) -> list[Series]:
        """Those that share the most words with it. A metric's label may be among the words that are only in view."""
        shared: Counter[Series] = Counter()
        for word in said:
            for other in (word, *kin(word)):
                shared.update(dict.fromkeys(self._by_word.get(other, ()), _weight(word, other)))
            if word not in LIGHT and len(rows := self._in_bulk.get(word, ())) <= MOST_IN_BULK:
                shared.update(dict.fromkeys(rows, 4))
        related, in_view = said.union(*map(kin, said)), in_view | said
        for series in {series for word in in_view for series in self._splits.get(word, ())}:
            if all(any(wording & in_view for wording in part) for part in series.parts[1:]):
                shared[series] = 2 * (len(series.words & said) + len(series.words & related))
        ranked = sorted(+shared, key=lambda series: (-shared[series], len(series.labels), self._order[series]))
        return ranked[:MOST_NAMED]

    def valued(self, low: float, high: float) -> list[Series]:
        """Those outside bulk data that may be shown with a size in this range, once for each such value."""
        return [series for _, series in self._sized[bisect_left(self._sizes, low) : bisect_right(self._sizes, high)]]

    def position(self, series: Series) -> int:
        return self._order.get(series, 0)

    @cached_property
    def by_id(self) -> dict[str, tuple[Series, Point]]:
        stated = (series for series in self.series if series.source.form is not Form.PROSE)
        return {loosely(series.fact(point).id): (series, point) for series in stated for point in series.points}


def _weight(said: str, found: str) -> int:
    """The very word counts for more than one akin to it, and a light word for least."""
    if said in LIGHT:
        return 1
    return 4 if found == said else 2


def _is_a_split(series: Series) -> bool:
    """A metric for one label is found only by that label."""
    return series.source.form is Form.TYPED and len(series.parts) > 1


def _sizes(series: Series) -> set[float]:
    sizes = {abs(point.value) for point in series.points}
    if series.scale != 1:
        sizes |= {size / series.scale for size in sizes}
    if series.source.form is Form.COMPUTED and series.kind is not Kind.PERCENT:
        sizes |= {size * 100 for size in sizes if size <= 10}
        sizes |= {size / 100 for size in sizes if "cents" in series.column.lower()}
    return sizes


def _joined(given: Iterable[Series]) -> Iterator[Series]:
    """Statements about the same thing, in any documents, are one series, so that a later one can outdate an earlier."""
    alike: defaultdict[tuple[object, ...], list[Series]] = defaultdict(list)
    for series in given:
        if series.source.form is not Form.PROSE or not series.parts:
            yield series
            continue
        points = [replace(point, source=point.source or _quoted(series)) for point in series.points]
        others = alike[series.kind, series.unit, series.is_change]
        if same := next((other for other in others[-MOST_JOINED:] if _may_join(series, other)), None):
            same.points += points
            same.parts, same.extra = ((*same.parts[0], *series.parts[0]),), same.extra | series.extra
        else:
            others.append(replace(series, points=points))
            yield others[-1]


def _quoted(series: Series) -> Source:
    return replace(series.source, definition=series.measure)


def _may_join(one: Series, other: Series) -> bool:
    if len(other.points) >= MOST_JOINED:  # they are a list's rows, and no one thing
        return False
    mine, theirs = one.parts[0][0], other.parts[0][0]
    return mine == theirs or len(mine & theirs) >= max(2, 0.6 * max(len(mine), len(theirs)))
