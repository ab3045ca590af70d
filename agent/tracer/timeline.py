"""Lays a run's spans out as bars along a line of time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from agent.tracer.report import CallTotals, Report
from agent.tracer.spans import Span

MOST_CALL_ROWS = 200  # past this many spans, calls are drawn inside their step's bar only


@dataclass(frozen=True)
class Bar:
    kind: str
    left: float  # in percent of the track, as is the width
    width: float
    is_broken: bool


@dataclass(frozen=True)
class TimelineRow:
    depth: int
    span: Span
    totals: CallTotals
    bars: list[Bar]  # its own, then those of its calls


@dataclass(frozen=True)
class Timeline:
    seconds: float
    is_long: bool
    rows: list[TimelineRow]


def lay_out(report: Report) -> Timeline:
    clock = _Clock(report.spans)
    is_long = len(report.spans) > MOST_CALL_ROWS
    calls = defaultdict(list)
    for span in report.spans:
        if span.kind != "step":
            calls[span.parent].append(span)

    rows = []
    for depth, span, totals in report.tree():
        if is_long and span.kind != "step":
            continue
        bars = [_bar(part, clock) for part in (span, *calls[span.id])]
        rows.append(TimelineRow(depth, span, totals, bars))
    return Timeline(clock.length, is_long, rows)


class _Clock:
    """Time as the timeline shows it: it stands still while no step runs, so a night's wait takes no room."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._starts: list[float] = []  # of each stretch of work
        self._idle: list[float] = []  # the time that is left out before each
        idle = end = 0.0
        for span in sorted(spans, key=lambda span: span.start):
            if span.start > end or not self._starts:
                idle += span.start - end
                self._starts.append(span.start)
                self._idle.append(idle)
            end = max(end, span.end)
        self.length = max(end - idle, 1e-4)

    def percent(self, ts: float) -> float:
        return 100 * (ts - self._idle[bisect_right(self._starts, ts) - 1]) / self.length


def _bar(span: Span, clock: _Clock) -> Bar:
    width = 100 * span.duration / clock.length
    return Bar(span.kind, clock.percent(span.start), width, is_broken=span.status in ("failed", "interrupted"))
