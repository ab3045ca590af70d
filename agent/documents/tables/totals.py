"""Finds the totals in a list of records: rows that are the sum of their neighbours, and have a second sign of it."""

from bisect import bisect
from collections import Counter, defaultdict

from agent.documents.tables.labels import says_only_total
from agent.documents.tables.lines import Line, Reader, Verdicts, shared_shape
from agent.documents.tables.summaries import find_summaries
from agent.documents.tables.sums import Match, is_only_total, matched
from agent.documents.tables.tally import Start, Tally
from agent.documents.tables.walk import CONVINCING_DIGITS, Family, Sign, Walk, family_of

MANY_TOTALS = 50  # below their rows: then there is no need to look for them above


def find_totals(lines: list[Line], reader: Reader, header: list[str], balances: list[Line]) -> Verdicts:
    """`balances` were among the lines: a group may start below each."""
    for balance in balances:
        index = bisect(lines, balance.position, key=lambda line: line.position)
        if index < len(lines):
            lines[index].after_gap = True
    walks = [_careful_walk(lines, reader, header)]
    if len(walks[0].found) < MANY_TOTALS or len(walks[0].set_aside) > 1:
        walks.append(_careful_walk(lines[::-1], reader, header))
    if any(walk.near for walk in walks):
        tried = (Walk(walk.lines, reader, header, least_parts=least).run() for least in (1, 2) for walk in walks[:2])
        walks += [walk for walk in tried if _explains_all(walk)]
    best = max(walks, key=lambda walk: (len(walk.found), -len(walk.set_aside)))
    verdicts = _verdicts(best)
    rest = [line for line in best.lines[::-1] if line not in best.found and line not in best.statistics]
    verdicts.add(_opposite_end(best, rest, verdicts))
    summaries = find_summaries(lines, reader, verdicts)
    verdicts.unequal = [line for line in verdicts.unequal if line not in summaries.kinds]
    verdicts.add(summaries)
    near = [match for walk in walks[:2] for match in walk.near] if not verdicts.kinds else best.near
    doubtful = [match.line for match in near if _is_suspect(match)]
    doubtful += [line for line in lines if _is_suspect_by_label(line, verdicts)]
    doubtful += _undated_totals(lines)
    doubtful += _bare_ends(lines)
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
            more |= {family_of(line) for line in lines if not line.is_called_total}
        banned = banned | more


def _unfounded(walk: Walk) -> set[Family]:
    families: defaultdict[Family, list[tuple[Match, Sign]]] = defaultdict(list)
    for line, found in walk.found.items():
        families[family_of(line)].append(found)
    if not families:
        return set()
    explained = {walk.lines[0], *walk.found, *walk.statistics, *walk.set_aside}
    others = Counter(
        family_of(line) for line in walk.lines if line not in explained and line.cells and not line.is_data
    )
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
        if match.span.count == 1:
            return stands_alone and match.is_bare and match.lacks_its_key
        is_all_sums = len(match.holding) == len(match.line.figures)
        return stands_alone and (is_telling or match.is_bare or (match.lacks_its_key and is_all_sums))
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
    verdicts = Verdicts(unequal=[line for line in walk.set_aside if any(line.figures.values())])
    rows = sum(line.count for line in walk.lines if line.figures) - len(walk.found) - len(walk.statistics)
    labels = Counter(line.name for line in walk.found)
    for line, (match, _) in walk.found.items():
        covers_all = match.span.count >= rows - len(walk.set_aside) and not match.span.heading
        is_grand = line is walk.lines[-1] and is_only_total(line) and labels[line.name] == 1
        verdicts.kinds[line] = "total" if match.span.is_whole or covers_all or is_grand else "subtotal"
    verdicts.groups = _groups(walk, verdicts)
    for line in walk.set_aside:
        verdicts.kinds[line] = "total" if line in (walk.lines[0], walk.lines[-1]) else "subtotal"
    for line in walk.statistics:
        verdicts.kinds[line] = "total"
    return verdicts


def _groups(walk: Walk, verdicts: Verdicts) -> dict[Line, int]:
    """A subtotal above its rows is their heading too, unless the rows themselves say what group they are in."""
    matches = [match for match, _ in walk.found.values()]
    if walk.lines[0].position < walk.lines[-1].position:
        return {match.span.heading: match.line.position for match in matches if match.span.heading}
    subtotals = [match for match in matches if verdicts.kinds[match.line] == "subtotal"]
    if any(match.names_its_group or not match.own_texts or is_only_total(match.line) for match in subtotals):
        return {}
    return {match.line: match.span.parts[0].position for match in subtotals if any(match.line.figures.values())}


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


def _undated_totals(lines: list[Line]) -> list[Line]:
    """The rows that are called totals and have no date, if every other row has one."""
    figured = [line for line in lines if line.figures and line.cells and not line.is_data]
    others = [line for line in figured if not line.is_called_total]
    if not others or not all(line.dates for line in others):
        return []
    return [line for line in figured if not line.dates]


def _bare_ends(lines: list[Line]) -> list[Line]:
    """Figures alone that outdo every row, as the total is of a report that lists only its first rows."""
    found = []
    for end, others in ((lines[0], lines[1:]), (lines[-1], lines[:-1])):
        if end.figures and end.cells and not end.texts and not end.dates:
            parts = [line for line in others if line.figures and line.cells]
            has_key = any(kind != "figure" for _, kind in shared_shape(parts))
            if has_key and any(
                value > sum(abs(p.figures.get(k, 0)) for p in parts) for k, value in end.figures.items()
            ):
                found.append(end)
    return found


def _is_suspect(match: Match) -> bool:
    """Whether a sum with no second sign is worth a warning."""
    evidence = sum(match.evidence)
    if match.line.is_called_total and evidence >= 1.5:
        return True
    if match.span.is_whole and any(map(says_only_total, match.line.texts.values())):
        return True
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
