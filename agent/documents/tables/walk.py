"""One pass down a list, that sets each row against the sums of the rows before it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from agent.documents.tables.labels import says_statistic
from agent.documents.tables.lines import MAX_LABELS, Line, Reader, Shape, shared_shape
from agent.documents.tables.sums import Match, Span, is_mean, is_only_total, matched
from agent.documents.tables.tally import Start, Tally

CONVINCING_DIGITS = 3.5
MAX_STATISTICS = 6

Sign = Literal["label", "shape", "scope", "columns", "pattern"]
Family = tuple[Shape, str]  # rows that look alike, and so are either all totals or all data


@dataclass(slots=True)
class Walk:
    """One pass over the lines, in which each total follows its rows. To find those above, the lines are reversed."""

    lines: list[Line]
    reader: Reader
    header: list[str]
    banned: set[Family] = field(default_factory=set)
    least_parts: int | None = None  # if set, any sum of so many rows is taken for a total, to see if that explains all
    found: dict[Line, tuple[Match, Sign]] = field(default_factory=dict)
    statistics: list[Line] = field(default_factory=list)
    set_aside: list[Line] = field(default_factory=list)  # totals by label and shape, that do not add up
    near: list[Match] = field(default_factory=list)  # sums with no second sign
    loose_rows: int = 0  # that no subtotal covers
    labels: Counter[str] = field(default_factory=Counter)  # of the lines that are called totals

    def run(self) -> "Walk":
        self.labels = Counter(line.name for line in self.lines if line.is_called_total)
        tally = Tally(self.reader.checked)
        last = _last_row(self.lines)
        closed: Match | None = None
        for index, line in enumerate(self.lines):
            if line.after_gap and self.lines[0].position < line.position:
                tally.add_break()
            if line.is_lone_text and not line.is_called_total:
                tally.add_break(line)
                continue
            if line.is_data or not line.cells or len(line.texts) > MAX_LABELS + 2:
                tally.add(line)
            elif self._is_statistic(index, tally, closed, index >= last):
                self.statistics.append(line)
                continue
            elif closed := self._close(line, tally, index >= last):
                continue
            elif self._is_plainly_a_total(index, tally):
                self.set_aside.append(line)
                tally.add_break()
            else:
                tally.add(line)
                if line.is_called_total or (index == 0 and self.lines[1:] and self.lines[1].shape - line.shape):
                    tally.add_break()
            closed = None
        self.loose_rows = len(tally.rows) - tally.rows_in_groups()
        return self

    def _close(self, line: Line, tally: Tally, is_last: bool) -> Match | None:
        """Takes the line as the total of the rows that it fits best, if it is one."""
        is_called = line.is_called_total
        options: list[tuple[Match, Start]] = []
        for start, is_natural in tally.starts(anywhere=is_called):
            if not is_natural and any(len(match.holding) == len(line.figures) for match, _ in options):
                break
            if ((is_called and is_natural) or tally.is_near(line, start)) and (
                match := matched(line, tally.span(start, is_natural, is_last), self.reader)
            ):
                options.append((match, start))
        options.sort(key=lambda option: (-len(option[0].holding), not option[0].names_its_group))
        for match, start in options:
            if family_of(match.line) not in self.banned and (sign := self._sign(match)):
                self.found[line] = match, sign
                tally.close(start)
                return match
        self.near += [match for match, _ in options if match.telling and match.span.is_natural][:1]
        return None

    def _sign(self, match: Match) -> Sign | None:
        line, span = match.line, match.span
        if line.is_called_total and (_fits_its_label(match) or (span.is_natural and self.labels[line.name] > 1)):
            return "label"
        mostly_holds = span.is_natural and len(match.holding) * 2 >= len(line.figures)
        if mostly_holds and (match.spans_its_parts or (span.count > 1 and match.is_called_summary(self.header))):
            return "scope"  # its label takes in the rows
        if not span.is_natural or match.is_record or len(match.own_texts) > 1:
            return None
        if not line.dates and (match.lacking or (match.names_its_group and (span.heading or span.count > 1))):
            return "shape"
        if span.is_whole and match.lacks_its_key and match.telling:
            return "shape"
        if span.is_whole and span.count > 1 and self._holds_across(match):
            return "columns"
        if len(match.own_texts) == 1 and _holds_beyond_doubt(match):
            return "columns"
        is_exact = len(match.holding) == len(line.figures) or not match.is_contradicted
        if self.least_parts and span.count >= self.least_parts and is_exact and line.texts and not line.dates:
            return "pattern"
        return None

    def _holds_across(self, match: Match) -> bool:
        """Whether a row at the end, that lacks nothing, is a total."""
        telling = match.telling
        if telling and match.is_hinted(self.header):
            return True
        if len(telling) < 2 or match.is_contradicted or (match.line.dates and not match.own_texts):
            return False
        if match.line.dates or not match.own_texts:
            return len(match.evidence) > 1 and sum(match.evidence) >= 2
        return len(match.evidence) > 1 or match.span.count > 2

    def _is_statistic(self, index: int, tally: Tally, closed: Match | None, is_last: bool) -> bool:
        """Whether the line is an average, a count or the like beside a total. `closed` is the total just above."""
        line = self.lines[index]
        is_called = says_statistic(line.label)
        if closed:
            lacks = bool(shared_shape(closed.span.parts) - line.shape) and not line.dates
            is_apart = lacks or (is_last and closed.span.is_whole)
            is_count = set(line.figures.values()) == {closed.span.count}
            return (is_called and (is_apart or is_count)) or ((is_called or is_apart) and is_mean(line, closed.span))
        following = self.lines[index + 1 : index + 2]
        if not tally.rows or not (is_called or (following and is_only_total(following[0]))):
            return False
        for start, _ in tally.starts():
            span = tally.span(start)
            if is_mean(line, span) and (matched(following[0], span, self.reader) if following else is_called):
                return True
        return False

    def _is_plainly_a_total(self, index: int, tally: Tally) -> bool:
        """Whether it is called a total, has only figures beside, and leaves empty what the rows around it fill."""
        line = self.lines[index]
        if not line.is_called_total or not (tally.rows or self.lines[index + 1 :]):
            return False
        before = self.lines[index - 1]
        if index and family_of(before) == family_of(line) and (before in self.found or before in self.set_aside[-1:]):
            return all(other.is_called_total for other in self.lines[index : index + MAX_STATISTICS])
        spans = [tally.span(start) for start, _ in tally.starts()]
        ordinary = spans[0] if spans else Span({}, 0, self.lines[index + 1 : index + 4])
        match = Match(line, ordinary, [])
        if not match.lacking or len(match.own_texts) > 1 or match.is_record:
            return False
        if line.dates and all(kind == "figure" for _, kind in match.lacking):
            return False
        lacks_date = any(kind == "date" for _, kind in match.lacking)
        return is_only_total(line) or match.names_its_group or (lacks_date and len(match.lacking) > 1)


def _holds_beyond_doubt(match: Match) -> bool:
    """Whether so many digits agree, in columns that do not follow from each other, that nothing else is needed."""
    if len(match.holding) < 2 or (match.line.dates and len(match.holding) < len(match.line.figures)):
        return False
    evidence = match.evidence
    return len(evidence) > 1 and sum(evidence) >= CONVINCING_DIGITS * (2.5 if match.is_contradicted else 1.5)


def _fits_its_label(match: Match) -> bool:
    """A label such as "Total Wine" needs more of the arithmetic than "Total" does."""
    line, span = match.line, match.span
    if is_only_total(line) or match.names_its_group:
        return True
    if not span.is_natural:
        return bool(match.lacking and match.telling)
    if match.lacking and not line.dates:
        return True
    holds = len(match.holding) * 2 >= len(line.figures) or not match.is_contradicted
    return holds and bool(match.telling or span.heading or (span.is_whole and span.count > 1) or not line.dates)


def _last_row(lines: list[Line]) -> int:
    """The index of the line where a grand total would be: the last one, or one above a few averages and the like."""
    last = len(lines) - 1
    while last > max(0, len(lines) - MAX_STATISTICS) and says_statistic(lines[last].label):
        last -= 1
    return last - 1 if last > 0 and is_only_total(lines[last - 1]) else last


def family_of(line: Line) -> Family:
    """The label counts where it speaks of a total, since a shape may be the same as that of the data."""
    return line.shape, next(iter(line.name.casefold().split()), "") if line.is_called_total else ""
