"""Which group of customers is behind a rise or a fall, if any is. It is arithmetic on monthly series alone.

A move is measured against the months before it began. Among dozens of segments one always stands out by chance, so a
segment is named only if it makes up most of the move, and its share of the events is too far from its usual one for
luck, allowing for how many segments were tried.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, variance

EARLIER_START = 2  # months before the period in which a move may have begun
BASELINE_MONTHS, FEWEST_BASELINE_MONTHS = 6, 3
LEAST_MOVE = 1.25  # times the usual level, or its inverse for a fall
LEAST_SHARE = 0.5  # of the company's move that a segment makes up
FINER_SHARE = 0.85  # of a segment's move that a part of it makes up
CHANCE = 0.01  # that any segment is named when all moved alike
FINER_CHANCE = 0.05
PRIOR_EVENTS = 2  # a segment with little history is taken to be like the company, with the weight of so many events
NEARLY_ALL = 0.9

Segment = tuple[tuple[str, str], ...]  # each label with its value, in the order of the labels' names


@dataclass(frozen=True)
class Series:
    """A value for each month, oldest first, up to the period's last."""

    events: Sequence[float]  # such as the customers lost
    exposure: Sequence[float]  # what they could have come from, such as the customers at the month's start
    lump: float = 0.0  # where the events are money: as much as one customer may bring at once

    def without(self, part: "Series") -> "Series":
        events = [max(mine - other, 0) for mine, other in zip(self.events, part.events, strict=True)]
        exposure = [max(mine - other, 0) for mine, other in zip(self.exposure, part.exposure, strict=True)]
        return Series(events, exposure, self.lump)


@dataclass(frozen=True)
class Finding:
    segment: Segment
    rose: bool
    baseline: range  # positions in the series. The move is in the months after it.
    chance: float


def find_segment(company: Series, segments: Mapping[Segment, Series], months: int) -> Finding | None:
    """`months` is the length of the period, which ends each series."""
    moves = list(_moves(company, months))
    limit = CHANCE / max(len(segments) * len(moves), 1)
    best = None
    for move in moves:
        finding = move.best_of(segments, limit)
        if finding and (best is None or finding.chance < best.chance):
            best = finding
    return best


def _moves(company: Series, months: int) -> Iterator["_Move"]:
    """One for each month in which the company's move could have begun."""
    length = len(company.events)
    if length < months:
        return
    for start in range(length - 1, length - months - EARLIER_START - 1, -1):
        baseline = range(max(start - BASELINE_MONTHS, 0), start)
        if len(baseline) < FEWEST_BASELINE_MONTHS or not _total(company.exposure, baseline):
            continue
        move = _Move(company, baseline, range(start, length), range(length - months, length))
        if move.is_large:
            yield move


def _total(values: Sequence[float], months: range) -> float:
    return sum(values[month] for month in months)


class _Move:
    """The company's events in `window`, which ends where `period` does, against those in `baseline`."""

    def __init__(self, company: Series, baseline: range, window: range, period: range) -> None:
        self._company, self._baseline, self._window, self._period = company, baseline, window, period
        self._usual_rate = _total(company.events, baseline) / _total(company.exposure, baseline)
        self._rose = _total(company.events, window) > self._usual_rate * _total(company.exposure, window)

    @property
    def is_large(self) -> bool:
        """Both since it began, and still in the period."""
        for months in (self._window, self._period):
            seen, usual = _total(self._company.events, months), self._usual(self._company, months)
            larger, smaller = (seen, usual) if self._rose else (usual, seen)
            if larger <= smaller * LEAST_MOVE:
                return False
        return True

    def best_of(self, segments: Mapping[Segment, Series], limit: float) -> Finding | None:
        void = {segment[0] for segment in segments if len(segment) == 1 and self._always_has_them(segments[segment])}
        chances = {
            segment: self._chance(series)
            for segment, series in segments.items()
            if void.isdisjoint(segment) and self._explains(series)
        }
        likely = sorted((segment for segment in chances if chances[segment] < limit), key=chances.__getitem__)
        for segment in likely:
            wider = [other for other in chances if set(other) < set(segment)]
            if all(self._explains_more(segments[segment], segments[other]) for other in wider):
                finer = (other for other in likely if set(segment) < set(other))
                segment = next((one for one in finer if self._explains_more(segments[one], segments[segment])), segment)
                return Finding(segment, self._rose, self._baseline, chances[segment])
        return None

    def _usual(self, series: Series, months: range, lump: float = 1.0) -> float:
        """The events that those months would have had at the series' usual rate."""
        if series is self._company:
            return self._usual_rate * _total(series.exposure, months)
        prior = PRIOR_EVENTS * lump
        # A company that had no events at all is taken to have had half of one.
        company_rate = self._usual_rate or lump / 2 / _total(self._company.exposure, self._baseline)
        events, exposure = _total(series.events, self._baseline), _total(series.exposure, self._baseline)
        return (events + prior) / (exposure + prior / company_rate) * _total(series.exposure, months)

    def _excess(self, series: Series, months: range) -> float:
        """Positive in the direction of the company's move."""
        excess = _total(series.events, months) - self._usual(series, months, series.lump or 1.0)
        return excess if self._rose else -excess

    def _explains(self, series: Series) -> bool:
        spans = (self._window, self._period)
        return all(self._excess(series, span) >= LEAST_SHARE * self._excess(self._company, span) for span in spans)

    def _always_has_them(self, series: Series) -> bool:
        """A segment with nearly all the events is the company by another name, or a label such as "Former"."""
        spans = (self._baseline, self._window)
        return all(_total(series.events, span) > NEARLY_ALL * _total(self._company.events, span) for span in spans)

    def _chance(self, series: Series) -> float:
        """That the segment would have so large a share of the events, or so small a one, had all moved alike."""
        rest = self._company.without(series)
        lump = self._lump(series, rest)
        share = self._usual_share(series, rest, lump)
        if not 0 < share < 1:
            return 1.0
        # The usual share is itself known only from the baseline's few events.
        doubt = sum(1 / (_total(one.events, self._baseline) / lump + PRIOR_EVENTS) for one in (series, rest))
        return self._tail(series, rest, lump, share, weight=1 / (share * (1 - share) * doubt))

    def _explains_more(self, part: Series, whole: Series) -> bool:
        """Whether the move is in this part of a segment, and plainly not in the rest of it."""
        if self._excess(part, self._window) < FINER_SHARE * self._excess(whole, self._window):
            return False
        rest = whole.without(part)
        lump = self._lump(part, rest)
        share = self._usual_share(part, rest, lump)
        return 0 < share < 1 and self._tail(part, rest, lump, share, weight=1e6) < FINER_CHANCE

    def _usual_share(self, series: Series, rest: Series, lump: float) -> float:
        own, others = (self._usual(one, self._window, lump) for one in (series, rest))
        return own / (own + others) if own else 0.0

    def _lump(self, series: Series, rest: Series) -> float:
        """Money comes in lumps, so it is counted in lumps that are as large as its swings from month to month show."""
        if not series.lump:
            return 1.0
        earlier = ([one.events[month] for month in self._baseline] for one in (series, rest))
        return max([series.lump, *(variance(values) / fmean(values) for values in earlier if any(values))])

    def _tail(self, series: Series, rest: Series, lump: float, share: float, weight: float) -> float:
        own, others = (round(_total(one.events, self._window) / lump) for one in (series, rest))
        if self._rose:
            return _at_least(own, own + others, share * weight, (1 - share) * weight)
        return _at_least(others, own + others, (1 - share) * weight, share * weight)


def _at_least(count: int, tries: int, alpha: float, beta: float) -> float:
    """The upper tail of the beta-binomial distribution."""
    constant = math.lgamma(tries + 1) - _log_beta(alpha, beta)
    return sum(
        math.exp(
            constant
            - math.lgamma(hits + 1)
            - math.lgamma(tries - hits + 1)
            + _log_beta(hits + alpha, tries - hits + beta)
        )
        for hits in range(count, tries + 1)
    )


def _log_beta(alpha: float, beta: float) -> float:
    return math.lgamma(alpha) + math.lgamma(beta) - math.lgamma(alpha + beta)
