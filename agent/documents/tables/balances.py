"""Finds the rows of an account that state its balance: opening, closing, and carried forward."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise, takewhile

from agent.documents.tables.labels import says_balance, says_closing, says_only_balance, says_opening, shared_stem
from agent.documents.tables.lines import MAX_LABELS, Line, Reader, Verdicts, digits, is_telling, shared_shape

MAX_COLUMNS = 8
MAX_AT_AN_END = 4
SAMPLED_LINES = 40
CONVINCING_DIGITS = 2


@dataclass(frozen=True, slots=True)
class Movement:
    """Where a row's amount is: in one column, or in one for money in and another for money out."""

    plus: int | None
    minus: int | None = None

    @property
    def columns(self) -> list[int]:
        return [column for column in (self.plus, self.minus) if column is not None]

    def of(self, line: Line) -> float:
        added, taken = (0 if k is None else line.figures.get(k, 0) for k in (self.plus, self.minus))
        return added - (abs(taken) if len(self.columns) == 2 else taken)


def find_balances(lines: list[Line], reader: Reader) -> Verdicts:
    entries = [line for line in lines if _is_called_balance(line) or (line.figures and not line.is_called_total)]
    if len(entries) < 2 or not any(line.texts for line in entries):
        return Verdicts()
    movements = list(_movements(entries, reader))
    found = _by_running_balance(entries, movements, reader)
    is_settled = found is not None
    if found is None:
        orders = [order for rows in (entries, entries[::-1]) for order in _orders(rows)]
        found = max((_by_sum(order, way, reader) for order in orders for way in movements), key=len, default=[])
    verdicts = Verdicts(kinds={line: "balance" for line in found if not line.is_data})
    for order in (entries, entries[::-1]):
        ends = list(takewhile(_is_called_balance, order[:MAX_AT_AN_END]))
        ordinary = [line for line in order[len(ends) :][:SAMPLED_LINES] if not _is_called_balance(line)]
        if not any(line.dates for line in ordinary):
            continue
        for end in ends:
            if end in verdicts.kinds or end.is_data:
                continue
            if not end.dates or not end.figures or len(shared_shape(ordinary) - end.shape) > 1:
                verdicts.kinds[end] = "balance"
            elif not is_settled and sum(line.texts == end.texts for line in entries) == 1:
                verdicts.doubtful.append(end)
    if not is_settled:
        named = [line for line in entries if line.dates and any(map(says_only_balance, line.texts.values()))]
        if len(named) * 2 < len(entries):
            verdicts.add(Verdicts(doubtful=[line for line in named if not line.is_data]))
    return verdicts


def _is_called_balance(line: Line) -> bool:
    return len(line.texts) <= MAX_LABELS + 1 and any(map(says_balance, line.texts.values()))


def _orders(entries: list[Line]) -> Iterator[list[Line]]:
    """The rows from each one that may be the opening balance: the first, the first so called, or one at the end."""
    yield entries
    called = [index for index, line in enumerate(entries) if _is_called_balance(line)]
    if len(called) > 2 and called[0] > 0:
        yield entries[called[0] :]
    if called == [len(entries) - 2, len(entries) - 1] and called[0] > 0:
        *moves, first, second = entries
        yield from ([first, *moves, second], [second, *moves, first])


def _movements(entries: list[Line], reader: Reader) -> Iterator[Movement]:
    columns = reader.checked[:MAX_COLUMNS]
    for first, second in combinations(columns, 2):
        both = sum(bool(line.figures.get(first) and line.figures.get(second)) for line in entries[:SAMPLED_LINES])
        if both * 4 < len(entries[:SAMPLED_LINES]):
            yield from (Movement(first, second), Movement(second, first))
    for column in columns:
        yield from (Movement(column), Movement(None, column))


def _by_running_balance(entries: list[Line], movements: list[Movement], reader: Reader) -> list[Line] | None:
    """The rows that move nothing, if a column holds the balance after each row."""
    best, most = None, 0
    for column in reader.checked[:MAX_COLUMNS]:
        for movement in movements:
            for step in (1, -1) if column not in movement.columns else ():
                links = _links(entries[:SAMPLED_LINES][::step], movement, column, reader)
                if links > most:
                    best, most = (step, movement, column), links
    if best is None:
        return None
    step, movement, column = best
    return _stated(entries[::step], movement, column)


def _links(entries: list[Line], movement: Movement, column: int, reader: Reader) -> int:
    """How many rows have the balance of the one before plus their own amount. 0 unless most do."""
    holding = failing = 0
    for before, line in pairwise(entries):
        amount, balance = movement.of(line), line.figures.get(column)
        if not amount or balance is None or column not in before.figures or abs(amount) == abs(balance):
            continue
        if reader.agrees(column, balance, before.figures[column] + amount, 1):
            holding += 1
        else:
            failing += 1
        if failing > holding + 3:
            return 0
    return holding if holding >= failing * 2 else 0


def _stated(entries: list[Line], movement: Movement, column: int) -> list[Line]:
    """`entries` has the oldest first."""
    moving = [line for line in entries if movement.of(line) and line.cells]
    steps = [(line.figures.get(column, 0), [movement.of(line)]) for line in moving[:SAMPLED_LINES]]
    evidence = sum(digits(balance, amount) for balance, amount in steps if abs(balance) >= 10)
    is_account = evidence >= CONVINCING_DIGITS and any(line.dates and line.texts for line in moving)
    labels = Counter(tuple(line.texts.values()) for line in moving)
    found: list[Line] = []
    for before, line in zip([None, *entries], entries, strict=False):
        amount, balance = abs(movement.of(line)), line.figures.get(column)
        if balance is None or not line.cells or amount not in (0, abs(balance)):
            continue
        is_unchanged = before is not None and before.figures.get(column) == balance
        is_end = before is None or line is entries[-1]
        if _is_called_balance(line):
            is_stated = not amount or is_unchanged or before is None or (bool(found) and found[-1] is before)
        elif amount:
            is_stated = is_account and (is_unchanged or (before is None and not line.dates))
        else:
            is_alone = line.figures.keys() == {column} and not labels[tuple(line.texts.values())]
            is_like_another = any(other.texts == line.texts for other in found[:2])
            is_stated = is_account and is_alone and (is_end or is_like_another) and (is_unchanged or before is None)
        if is_stated:
            found.append(line)
    first = entries[0]
    repeats_as_amount = abs(movement.of(first)) == abs(first.figures.get(column, 0)) != 0
    if found and first not in found and repeats_as_amount and movement.of(found[-1]):
        found.append(first)  # the closing row repeats the balance as its amount, and so does the opening one
    return found


def _by_sum(entries: list[Line], movement: Movement, reader: Reader) -> list[Line]:
    """The rows that are an earlier balance plus the amounts since, with the rows that they start from."""
    if movement.plus is None:
        return []
    found: list[Line] = []
    moves: list[Line] = []
    opening = entries[0]
    balance = _amount(opening, movement)
    for line, following in zip(entries[1:], [*entries[2:], None], strict=True):
        value = _amount(line, movement)
        is_equal = line.cells and reader.agrees(movement.plus, abs(value), abs(balance), 1)
        is_again = not moves and bool(found)
        if is_equal and is_again and (_is_called_balance(line) or shared_stem(line.label, found[-1].label)):
            found.append(line)
        elif is_again and _is_called_balance(line):
            opening, balance = line, value  # of another account
        elif is_equal and moves and (marked := _closes(opening, moves, line, following, movement, value * balance)):
            found += [row for row in marked if row not in found[-1:] and row not in found[:1]]
            moves = []
        else:
            moves.append(line)
            balance += movement.of(line)
    return list(dict.fromkeys(found))


def _amount(line: Line, movement: Movement) -> float:
    """A balance may stand in a column of its own."""
    if len(line.figures) == 1 and not line.figures.keys() & movement.columns:
        return next(iter(line.figures.values()))
    return movement.of(line)


def _closes(
    opening: Line, moves: list[Line], line: Line, following: Line | None, movement: Movement, product: float
) -> list[Line]:
    """Which of a sum and the row it starts from are balances. `product` is below 0 if the sum has the other sign."""
    is_opened = _is_called_balance(opening) or says_opening(opening.name)
    is_closed = _is_called_balance(line) or (is_opened and says_closing(line.name))
    if is_opened and is_closed and (opening.label != line.label or not any(map(_is_called_balance, moves[:20]))):
        return [opening, line]
    sample = moves[:20]
    amounts = [_amount(opening, movement), *map(movement.of, sample)]
    is_last = following is None or _is_called_balance(following)
    if product < 0 or not is_last or not is_telling(_amount(line, movement), amounts):
        return []
    if is_opened and not is_closed:
        return [opening, line] if len(line.texts) <= len(opening.texts) and line.texts != sample[-1].texts else []
    stems = (shared_stem(text, line.texts.get(column, "")) for column, text in opening.texts.items())
    others = " ".join(text for move in sample for text in move.texts.values()).casefold()
    is_pair = any(stem and stem not in others for stem in stems)
    lacks_alike = opening.shape == line.shape and any(kind != "figure" for _, kind in shared_shape(sample) - line.shape)
    if is_closed:
        return [opening, line] if is_pair or lacks_alike else [line]
    is_account = len(moves) > 1 and any(move.dates for move in sample)
    return [opening, line] if is_account and (is_pair or lacks_alike) else []
