"""Finds the totals in a list of records: rows that are the sum of their neighbours, and have a second sign of it."""

from bisect import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal

from agent.documents.tables.labels import says_statistic
from agent.documents.tables.lines import MAX_LABELS, Line, Reader, Shape, Verdicts, shared_shape
from agent.documents.tables.sums import Match, Span, is_mean, is_only_total, matched
from agent.documents.tables.tally import Start, Tally

CONVINCING_DIGITS = 3.5
MAX_STATISTICS = 6

Sign = Literal["label", "shape", "columns", "pattern"]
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

    def run(self) -> "Walk":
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
        options = []
        for start, is_natural in tally.starts(anywhere=is_called):
            if (is_called or tally.is_near(line, start)) and (
                match := matched(line, tally.span(start, is_natural, is_last), self.reader)
            ):
                options.append((match, start))
        options.sort(key=lambda option: (-len(option[0].holding), not option[0].names_its_group))
        for match, start in options:
            if _family(match.line) not in self.banned and (sign := self._sign(match)):
                self.found[line] = match, sign
                tally.close(start)
                return match
        self.near += [match for match, _ in options if match.telling and match.span.is_natural][:1]
        return None

    def _sign(self, match: Match) -> Sign | None:
        line, span = match.line, match.span
        if line.is_called_total and _fits_its_label(match):
            return "label"
        if not span.is_natural or match.is_record or len(match.own_texts) > 1:
            return None
        if not line.dates and (match.lacking or (match.names_its_group and (span.heading or span.count > 1))):
            return "shape"
        if span.is_whole and span.count > 1 and self._holds_across(match):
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
            return (is_called and is_apart) or ((is_called or is_apart) and is_mean(line, closed.span))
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
        spans = [tally.span(start) for start, _ in tally.starts()]
        ordinary = spans[0] if spans else Span({}, 0, self.lines[index + 1 : index + 4])
        match = Match(line, ordinary, [])
        if not match.lacking or len(match.own_texts) > 1 or match.is_record:
            return False
        if line.dates and all(kind == "figure" for _, kind in match.lacking):
            return False
        lacks_date = any(kind == "date" for _, kind in match.lacking)
        return is_only_total(line) or match.names_its_group or (lacks_date and len(match.lacking) > 1)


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


def _family(line: Line) -> Family:
    """The label counts where it speaks of a total, since a shape may be the same as that of the data."""
    return line.shape, next(iter(line.label.casefold().split()), "") if line.is_called_total else ""


def find_totals(lines: list[Line], reader: Reader, header: list[str], balances: list[Line]) -> Verdicts:
    """`balances` were among the lines: a group may start below each."""
    for balance in balances:
        index = bisect(lines, balance.position, key=lambda line: line.position)
        if index < len(lines):
            lines[index].after_gap = True
    walks = [_careful_walk(order, reader, header) for order in (lines, lines[::-1])]
    if any(walk.near for walk in walks):
        tried = (Walk(walk.lines, reader, header, least_parts=least).run() for least in (1, 2) for walk in walks[:2])
        walks += [walk for walk in tried if _explains_all(walk)]
    best = max(walks, key=lambda walk: (len(walk.found), -len(walk.set_aside)))
    verdicts = _verdicts(best)
    rest = [line for line in best.lines[::-1] if line not in best.found and line not in best.statistics]
    verdicts.add(_opposite_end(best, rest, verdicts))
    near = [match for walk in walks[:2] for match in walk.near] if not verdicts.kinds else best.near
    doubtful = [match.line for match in near if _is_suspect(match)]
    doubtful += [line for line in lines if _is_suspect_by_label(line, verdicts)]
    verdicts.add(Verdicts(doubtful=doubtful))
    return verdicts


def _careful_walk(lines: list[Line], reader: Reader, header: list[str]) -> Walk:
    """A walk that takes no row for a total if too many rows like it are none."""
    banned: set[Family] = set()
    while True:
        walk = Walk(lines, reader, header, banned).run()
        more = _unfounded(walk)
        if not more:
            return walk
        if len(banned) > 2:  # in a table of many shapes, one more walk for each would never end
            more |= {_family(line) for line in lines if not line.is_called_total}
        banned = banned | more


def _unfounded(walk: Walk) -> set[Family]:
    families: defaultdict[Family, list[tuple[Match, Sign]]] = defaultdict(list)
    for line, found in walk.found.items():
        families[_family(line)].append(found)
    if not families:
        return set()
    explained = {walk.lines[0], *walk.found, *walk.statistics, *walk.set_aside}
    others = Counter(_family(line) for line in walk.lines if line not in explained and line.cells and not line.is_data)
    has_labelled = any(sign == "label" and match.telling for match, sign in walk.found.values())
    return {family for family, found in families.items() if not _is_founded(found, others[family], has_labelled)}


def _is_founded(found: list[tuple[Match, Sign]], others: int, has_labelled: bool) -> bool:
    """`others` is how many rows of the same family are not sums."""
    matches, signs = [match for match, _ in found], {sign for _, sign in found}
    if "label" in signs:
        if others > len(found) and not any(match.span.is_whole and match.telling for match in matches):
            return False
        is_plain = any(is_only_total(match.line) or match.names_its_group or match.lacking for match in matches)
        return is_plain or has_labelled or any(match.span.count > 1 for match in matches)
    if "shape" not in signs:
        return True
    is_telling = any(match.telling for match in matches)
    if not any(match.lacking for match in matches):  # each names its group
        return is_telling and len(found) > 1
    if len(found) == 1:
        (match,) = matches
        if match.span.is_whole and sum(match.evidence) >= CONVINCING_DIGITS:
            return True
        if not match.lacks_its_key and sum(match.evidence) < (2 if match.is_contradicted else 0.5):
            return False
        stands_alone = not others and (match.span.is_whole or bool(match.span.heading and match.names_its_group))
        return stands_alone and match.span.count > 1 and (is_telling or match.is_bare)
    is_marked = all(match.is_bare or match.span.heading or match.names_its_group for match in matches)
    is_several = sum(match.span.count > 1 for match in matches) > 1
    return others * 4 <= len(found) and (is_telling or (is_marked and is_several))


def _explains_all(walk: Walk) -> bool:
    """Whether the sums cut the whole table into groups, which does not happen by chance."""
    matches = [match for match, _ in walk.found.values()]
    groups = [match for match in matches if not match.span.is_whole]
    in_groups = sum(match.span.count for match in groups)
    rows = sum(line.count for line in walk.lines if line.figures and line not in walk.found)
    if len(groups) < 2 or walk.loose_rows > 1 or in_groups < rows - 1 - len(walk.statistics):
        return False
    ends = [line for line in (walk.lines[0], walk.lines[-1]) if line.is_called_total]
    has_grand_total = len(groups) < len(matches)
    if walk.loose_rows:
        top = Walk([line for line in walk.lines[::-1] if line not in walk.found], walk.reader, walk.header, set(), 2)
        has_grand_total = any(match.span.is_whole for match, _ in top.run().found.values())
        if not has_grand_total:
            return False
    evidence = sum(sum(match.evidence) for match in matches)
    return evidence >= CONVINCING_DIGITS or (has_grand_total and (bool(ends) or evidence >= 1.5))


def _verdicts(walk: Walk) -> Verdicts:
    verdicts = Verdicts(unequal=[line for line in walk.set_aside if line.figures])
    rows = sum(line.count for line in walk.lines if line.figures) - len(walk.found) - len(walk.statistics)
    is_upward = walk.lines[0].position > walk.lines[-1].position
    for line, (match, _) in walk.found.items():
        covers_all = match.span.count >= rows - len(walk.set_aside) and not match.span.heading
        verdicts.kinds[line] = "total" if match.span.is_whole or covers_all else "subtotal"
        if is_upward and verdicts.kinds[line] == "subtotal" and not match.names_its_group and match.own_texts:
            if not is_only_total(line):
                verdicts.groups[line] = match.span.parts[0].position
        elif match.span.heading and not is_upward:
            verdicts.groups[match.span.heading] = line.position
    for line in walk.set_aside:
        verdicts.kinds[line] = "total" if line in (walk.lines[0], walk.lines[-1]) else "subtotal"
    for line in walk.statistics:
        verdicts.kinds[line] = "total"
    return verdicts


def _opposite_end(best: Walk, rest: list[Line], verdicts: Verdicts) -> Verdicts:
    """A grand total may stand above rows whose subtotals are below them, or the other way round."""
    found = Verdicts()
    if not best.found or len(rest) < 3:
        return found
    rest = [line for line in rest[:-1] if line not in best.set_aside] + rest[-1:]
    tally = Tally(best.reader.checked)
    for line in rest[:-1]:
        if line.figures:
            tally.add(line)
    end = rest[-1]
    match = matched(end, tally.span(Start(0), is_last=True), best.reader) if tally.rows and not end.is_data else None
    if match and end.cells and (end.is_called_total or (match.telling and len(best.found) > 1)):
        found.kinds[end] = "total"
        verdicts.unequal = [line for line in verdicts.unequal if line is not end]
    return found


def _is_suspect(match: Match) -> bool:
    """Whether a sum with no second sign is worth a warning."""
    evidence = sum(match.evidence)
    if match.is_record or (match.is_contradicted and not match.lacking):
        return False
    if match.span.is_whole:
        is_named = bool(match.own_texts) and len(match.own_texts) < 2
        return evidence > (0.5 if is_named or match.lacking else 2) or (is_named and len(match.telling) > 1)
    return evidence >= CONVINCING_DIGITS + (2 if match.line.dates else 0)


def _is_suspect_by_label(line: Line, verdicts: Verdicts) -> bool:
    if line.is_data or not line.figures or not line.is_called_total:
        return False
    return is_only_total(line) or (len(line.texts) == 1 and not line.dates)
