"""Recognises a statement, such as a P&L, whose totals are lines that people ask for by name.

Its lines are worked out from the ones above: by adding a section, or by taking costs from income.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, groupby, pairwise, product

from agent.documents.tables.labels import (
    names_a_period,
    says_balance,
    says_everything,
    says_result,
    says_statistic,
    says_total,
)
from agent.documents.tables.lines import Line, Reader, Verdicts, digits, is_telling
from agent.documents.tables.sums import is_only_total

MAX_LINES = 1000
MAX_SIGNED = 7  # the most terms of which each may be added or taken away
MAX_STARTS = 12
CONVINCING_DIGITS = 3.5


@dataclass(slots=True, eq=False)
class Term:
    """A line that no total has used yet."""

    line: Line
    values: list[float]
    is_total: bool = False
    opens: bool = False  # it is the first below a heading, an empty row or a total
    is_headed: bool = False


@dataclass(slots=True)
class Working:
    """How a line follows from the terms from `start` on."""

    start: int
    signs: list[int]
    terms: list[Term]
    evidence: float = 0  # how many digits agree, over all columns

    def parts(self, column: int) -> list[float]:
        return [sign * term.values[column] for sign, term in zip(self.signs, self.terms, strict=True)]


@dataclass(slots=True)
class Outline:
    last: Line  # that has figures
    verdicts: Verdicts = field(default_factory=Verdicts)
    left: list[Term] = field(default_factory=list)
    worked: dict[Line, Working] = field(default_factory=dict)


def as_statement(lines: list[Line], reader: Reader, header: list[str]) -> Verdicts | None:
    """The kind of each line, if the table is a statement."""
    figured = [line for line in lines if line.figures]
    if not 3 <= len(figured) <= MAX_LINES or any(line.dates or not line.cells for line in lines):
        return None
    if len({tuple(line.texts.values()) for line in figured}) * 2 <= len(figured):
        return None
    if any(len(line.texts) > 2 for line in figured) or sum(not line.texts for line in figured) * 3 > len(figured):
        return None
    if sum(is_only_total(total) and says_statistic(line.label) for total, line in pairwise(figured)) > 1:
        return None  # a report that counts or averages each of its groups
    columns = _amount_columns(figured, reader)
    if not columns:
        return None
    outline = _outline(lines, columns, reader, {})
    if len(outline.left) > 1 and (above := _subtotals_above(figured, columns, reader)):
        other = _outline(lines, columns, reader, above)
        if len(other.left) < len(outline.left) and other.worked:
            outline = other
    by_period = sum(names_a_period(header[column]) for column in columns) * 2 >= len(columns)
    if not _is_statement(outline, figured, by_period):
        return None
    for line in lines:
        if line.is_lone_text and not says_total(line.label):
            outline.verdicts.kinds[line] = "heading"
    return outline.verdicts


def _amount_columns(lines: list[Line], reader: Reader) -> list[int]:
    """Not account numbers, which stand before the labels, nor percentages."""
    labels = min((column for line in lines for column in line.texts if column not in reader.numeric), default=0)
    amounts = [column for column in reader.checked if column > labels] or reader.checked  # the labels may come last
    return [column for column in amounts if sum(_is_percentage(line, column) for line in lines) * 2 < len(lines)]


def _is_percentage(line: Line, column: int) -> bool:
    return (line.cells[column] or "").endswith("%")


def _is_ratio(line: Line, columns: list[int]) -> bool:
    """A margin between the lines, which no total includes."""
    own = [column for column in columns if line.figures.get(column)]
    return bool(own) and ("%" in line.label or all(_is_percentage(line, k) or abs(line.figures[k]) < 1 for k in own))


def _outline(lines: list[Line], columns: list[int], reader: Reader, above: dict[Line, list[Line]]) -> Outline:
    """`above` has the subtotals that stand above their lines."""
    outline = Outline(next(line for line in reversed(lines) if line.figures))
    stack, kinds = outline.left, outline.verdicts.kinds
    covered = {part for parts in above.values() for part in parts}
    itemised = _itemised(lines, columns, reader)
    totals: list[Term] = []
    is_headed = False
    for line in lines:
        is_headed = is_headed or line.is_lone_text
        if line in covered or not any(k in line.figures for k in columns) or _is_ratio(line, columns):
            continue
        opens = is_headed or line.after_gap or not stack or stack[-1].is_total
        term = Term(line, [line.figures.get(k, 0) for k in columns], line in above, opens, is_headed)
        is_headed = False
        if term.is_total:
            kinds[line] = "subtotal"
        elif not line.is_data and line not in itemised:
            _work_out(term, outline, totals, columns, reader)
        if term.is_total:
            totals.append(term)
        stack.append(term)
    return outline


def _itemised(lines: list[Line], columns: list[int], reader: Reader) -> set[Line]:
    """The lines between a heading and the total that they add up to. None is a total, whatever else it equals."""
    found: set[Line] = set()
    section: list[Line] = []
    for line in lines:
        if line.is_called_total:
            sums = {column: sum(part.figures.get(column, 0) for part in section) for column in columns}
            if all(reader.agrees(k, line.figures.get(k, 0), sums[k], len(section)) for k in columns):
                found.update(section)
        section = [] if line.is_called_total or line.is_lone_text else [*section, line]
    return found


def _work_out(term: Term, outline: Outline, totals: list[Term], columns: list[int], reader: Reader) -> None:
    """If the term is a total, say so, and take what it is made of off the stack."""
    stack, line = outline.left, term.line
    is_named = _is_named(line)
    lead = max(range(len(columns)), key=lambda index: abs(term.values[index]))
    workings: Iterable[Working] = _workings(stack, totals, term.values[lead], lead, is_named)
    if says_result(line.label):  # a profit that happens to equal the costs above it is still their difference
        workings = sorted(workings, key=lambda working: len(working.terms) == 1)
    for working in workings:
        holding = [
            index
            for index, column in enumerate(columns)
            if reader.agrees(column, term.values[index], sum(working.parts(index)), len(working.terms))
        ]
        if len(holding) * 3 < len(columns) * 2:
            continue
        telling = {
            abs(term.values[index]): digits(term.values[index], working.parts(index))
            for index in holding
            if is_telling(term.values[index], working.parts(index))
        }
        working.evidence = sum(telling.values())
        if is_named or _is_convincing(term, working, holding, len(telling)):
            is_sum = min(working.signs) > 0 and not any(part.is_total for part in working.terms)
            outline.verdicts.kinds[line] = "subtotal" if is_sum and not says_result(line.label) else "total"
            outline.worked[line] = working
            term.is_total = term.opens = True
            term.is_headed = working.terms[0].is_headed
            del stack[working.start :]
            return
    is_bottom_line = says_result(line.label) and line is outline.last
    if (line.is_called_total or is_bottom_line) and stack and outline.worked:
        outline.verdicts.kinds[line] = "total"
        term.is_total = term.opens = True


def _is_named(line: Line) -> bool:
    return not line.texts or any(
        says_total(text) or says_result(text) or says_balance(text) for text in line.texts.values()
    )


def _workings(stack: list[Term], totals: list[Term], value: float, lead: int, is_named: bool) -> Iterator[Working]:
    """The ways in which earlier terms come near the value in the column `lead`, the plainest first."""
    starts = [index for index in range(len(stack) - 1, -1, -1) if stack[index].opens][:MAX_STARTS]
    if is_named:
        starts += [index for index in range(len(stack) - 1, -1, -1) if not stack[index].opens][: MAX_STARTS * 4]
    near = min(abs(value) * 0.005, len(stack) + 1) + 1e-6
    sums = [0.0]
    for term in stack:
        sums.append(sums[-1] + term.values[lead])
    for start in starts:
        if abs(sums[-1] - sums[start] - value) <= near:
            yield Working(start, [1] * (len(stack) - start), stack[start:])
    for start in starts:
        for split in range(start + 1, min(len(stack), start + MAX_STARTS * 4)):
            if abs(2 * sums[split] - sums[start] - sums[-1] - value) <= near:
                yield Working(start, [1] * (split - start) + [-1] * (len(stack) - split), stack[start:])
    for start in starts:
        if is_named or (totals and len(stack) - start <= MAX_SIGNED):
            yield from _signed(stack, start, value, lead, near)
    for first, second in combinations(totals[-MAX_SIGNED:] if is_named else [], 2):
        for sign in (1, -1):
            if abs(first.values[lead] + sign * second.values[lead] - value) <= near:
                yield Working(len(stack), [1, sign], [first, second])


def _signed(stack: list[Term], start: int, value: float, lead: int, near: float) -> Iterator[Working]:
    """Each term, or each section if they are many, is added or taken away."""
    terms = stack[start:]
    sections = [[term] for term in terms]
    if len(terms) > MAX_SIGNED:
        sections = []
        for term in terms:
            if term.opens or not sections:
                sections.append([])
            sections[-1].append(term)
    if not 2 <= len(sections) <= MAX_SIGNED:
        return
    sums = [sum(term.values[lead] for term in section) for section in sections]
    for signs in product((1, -1), repeat=len(sections)):
        if abs(sum(sign * part for sign, part in zip(signs, sums, strict=True)) - value) <= near:
            yield Working(start, [sign for sign, part in zip(signs, sections, strict=True) for _ in part], terms)


def _is_convincing(term: Term, working: Working, holding: list[int], telling: int) -> bool:
    """Whether a line is a total though its label does not say so. `telling` is a number of columns."""
    first, *others = working.terms
    if not others:
        return first.is_headed and not term.is_headed and _repeats(term, first, holding)
    if not telling:
        return False
    is_sum = min(working.signs) > 0
    closes_section = is_sum and first.is_headed and not any(part.opens for part in others)
    if closes_section or all(part.is_total or part.is_headed for part in working.terms):
        return True
    is_plain = len(list(groupby(working.signs))) <= 2 and working.signs[0] > 0
    if is_plain and first.is_total:
        return True
    if is_plain:
        return working.evidence + telling - 1 >= CONVINCING_DIGITS
    return working.evidence >= CONVINCING_DIGITS + 2


def _repeats(term: Term, only: Term, holding: list[int]) -> bool:
    """Whether it totals a section of one line: two lines are rarely the same in several different figures."""
    return len({term.values[index] for index in holding} - {0}) > 1 or digits(only.values[0], [1]) >= CONVINCING_DIGITS


def _subtotals_above(lines: list[Line], columns: list[int], reader: Reader) -> dict[Line, list[Line]]:
    """The lines that are the sum of the two or more below them, each with those."""
    found: dict[Line, list[Line]] = {}
    index = 0
    while index < len(lines):
        line, sums = lines[index], dict.fromkeys(columns, 0.0)
        index += 1
        for count, part in enumerate(lines[index : index + MAX_STARTS * 2], 1):
            if _is_named(part) or line.is_data:
                break
            for column in columns:
                sums[column] += part.figures.get(column, 0)
            if count > 1 and all(reader.agrees(k, line.figures.get(k, 0), sums[k], count) for k in columns):
                found[line] = lines[index : index + count]
                index += count
                break
    return found


def _is_statement(outline: Outline, lines: list[Line], by_period: bool) -> bool:
    """A list also has subtotals and a total. A statement sets income against costs, or its sections stand alone."""
    worked = outline.worked
    if any(_is_result(line, working, lines) for line, working in worked.items()):
        return True
    is_laid_out = any(term.is_headed for working in worked.values() for term in working.terms)
    is_worded = any(line.texts and _is_named(line) for line in worked)
    needed = len(lines) / 6 + len(worked) / 2 if is_laid_out else len(lines) / 3 + 1.5
    if not is_worded and sum(working.evidence for working in worked.values()) < needed:
        return False  # among so many lines, some are bound to add up
    top = lines[0]
    if len(worked) < 2 and (_is_named(top) or says_everything(top.label)) and top not in outline.verdicts.kinds:
        return False  # the last row of a list is its total at the top less the other rows
    nets = [line for line, working in worked.items() if _nets(line, working)]
    if nets:
        return len(outline.verdicts.kinds) > 1 or (by_period and len(lines) < MAX_STARTS)
    sections = [term for term in outline.left if term.is_total and term.is_headed]
    is_balanced = len(sections) == 2 and sections[0].values == sections[1].values
    return is_balanced or (by_period and len(sections) > 1 and all(len(line.texts) < 2 for line in lines))


def _is_result(line: Line, working: Working, lines: list[Line]) -> bool:
    """Whether it is named as a profit is, and is more than a plain sum of lines."""
    is_running = working.terms[0].is_total and not line.is_called_total and all(len(x.texts) < 2 for x in lines)
    is_mixed = min(working.signs) < 0 or min(sum(term.values) for term in working.terms) < 0
    return any(map(says_result, line.texts.values())) and len(working.terms) > 1 and (is_mixed or is_running)


def _nets(line: Line, working: Working) -> bool:
    if min(working.signs) < 0:
        return any(line.figures.values())
    sums = [sum(term.values) for term in working.terms]
    return min(sums) < 0 < sums[0] and bool(line.texts) and not any(map(says_total, line.texts.values()))
