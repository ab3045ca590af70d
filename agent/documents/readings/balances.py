"""Finds a running balance by arithmetic. It shows which columns move money, and which way, in any language."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, permutations

from agent.documents.readings.draft import Draft, is_day, is_number
from agent.documents.readings.model import Meaning, Role, Signs
from agent.documents.readings.vocabulary import rank
from agent.documents.tables.sql import quoted

SAMPLE_ROWS = 300
MOST_COLUMNS = 8  # of numbers; every choice of three is tried
MOST_ACCOUNTS = 12
ENOUGH = 0.9  # of the steps from one balance to the next
CENT = 0.011

Cells = Sequence[float | None]


@dataclass(frozen=True)
class Chain:
    """One way in which the amounts lead from each balance to the next."""

    balance: str
    columns: dict[str, Role]
    signs: Signs
    newest_first: bool
    fit: float


def find_running_balance(draft: Draft) -> None:
    table = draft.table
    numbers = [column.name for column in table.columns if is_number(column) and column.unit != "%"][:MOST_COLUMNS]
    if len(numbers) < 2 or table.rows < 2 or not any(is_day(c) or c.ambiguity for c in table.columns):
        return
    few = [column.name for column in table.columns if 1 < column.distinct <= MOST_ACCOUNTS and not column.nulls]
    accounts = [name for name in few if rank(name, "account") is not None]
    for account in [None, *accounts[:1]]:
        sample = _sample(draft, account)
        rows = draft.query(f"SELECT {', '.join(map(quoted, numbers))} FROM {sample}")
        cells: dict[str, Cells] = dict(zip(numbers, zip(*rows, strict=True), strict=True))
        best = max(_chains(cells), key=lambda chain: chain.fit, default=None)
        if best and best.fit >= ENOUGH:
            _adopt(draft, best, sample, cells)
            return


def _sample(draft: Draft, account: str | None) -> str:
    """SQL for the first rows, with each account's together."""
    first = f"(SELECT *, row_number() OVER () AS _row FROM (FROM {draft.source} LIMIT {SAMPLE_ROWS}))"
    return f"{first} ORDER BY {quoted(account) if account else '_row'}, _row"


def _adopt(draft: Draft, best: Chain, sample: str, cells: dict[str, Cells]) -> None:
    if draft.reading.column(Role.AMOUNT) is None and draft.reading.column(Role.MONEY_IN) is None:
        draft.offer(columns={best.balance: Role.BALANCE} | best.columns)
    if any(draft.reading.columns.get(name) is not role for name, role in best.columns.items()):
        return
    if best.signs == "from the balance" and _learn_directions(draft, best, sample, cells):
        draft.overrule(signs="as written")
    else:
        draft.overrule(signs=best.signs)


def _chains(cells: dict[str, Cells]) -> Iterator[Chain]:
    """The simplest first, since the first of equal fits is taken."""
    for balance, amount in permutations(cells, 2):
        moves = [cell or 0 for cell in cells[amount]]
        yield from _both_ways(balance, cells[balance], moves, {amount: Role.AMOUNT}, "as written")
        yield from _both_ways(balance, cells[balance], [-move for move in moves], {amount: Role.AMOUNT}, "reversed")
        if min(moves) >= 0:
            yield from _both_ways(balance, cells[balance], moves, {amount: Role.AMOUNT}, "from the balance")
    for balance, inward, outward in permutations(cells, 3):
        if sum(bool(a and b) for a, b in zip(cells[inward], cells[outward], strict=True)) * 2 > len(cells[inward]):
            continue
        moves = [(a or 0) - abs(b or 0) for a, b in zip(cells[inward], cells[outward], strict=True)]
        roles = {inward: Role.MONEY_IN, outward: Role.MONEY_OUT}
        yield from _both_ways(balance, cells[balance], moves, roles, "as written")


def _both_ways(name: str, balances: Cells, moves: list[float], roles: dict[str, Role], signs: Signs) -> Iterator[Chain]:
    fewest = 1 if rank(name, "balance") is not None else 4
    for newest_first in (False, True):
        step = -1 if newest_first else 1
        steps = list(_steps(balances[::step], moves[::step]))
        # A column that only grows is a cumulative total, and no account's balance.
        if len(steps) < fewest or (fewest > 1 and all(change >= 0 for change, _, _ in steps)):
            continue
        if signs == "from the balance":
            fitting = sum(abs(abs(change) - own) < CENT for change, own, _ in steps)
        else:
            fitting = sum(abs(change - own) < CENT or abs(change - since) < CENT for change, own, since in steps)
        yield Chain(name, roles, signs, newest_first, fitting / len(steps))


def _steps(balances: Cells, moves: Sequence[float]) -> Iterator[tuple[float, float, float]]:
    """Each change of the balance, with its row's amount and with all the amounts since the balance before."""
    known = [(index, balance) for index, balance in enumerate(balances) if balance is not None]
    for (before, opening), (index, closing) in pairwise(known):
        if opening != closing or moves[index]:
            yield closing - opening, moves[index], sum(moves[before + 1 : index + 1])


def _learn_directions(draft: Draft, chain: Chain, sample: str, cells: dict[str, Cells]) -> bool:
    """Whether a column of two values, such as S and H, goes with the way that the balance moves."""
    step = -1 if chain.newest_first else 1
    balances, amounts = cells[chain.balance][::step], cells[next(iter(chain.columns))][::step]
    for column in sorted(draft.table.columns, key=lambda column: rank(column.name, "direction") is None):
        if column.kind != "text" or column.distinct != 2 or column.nulls:
            continue
        marks = draft.query(f"SELECT {quoted(column.name)} FROM {sample}")[::step]
        seen = {
            (mark, Meaning.IN if closing > opening else Meaning.OUT)
            for (mark,), amount, (opening, closing) in zip(marks[1:], amounts[1:], pairwise(balances), strict=True)
            if opening is not None and closing is not None and amount and abs(abs(closing - opening) - amount) < CENT
        }
        if len(seen) == len(dict(seen)) == len({meaning for _, meaning in seen}) == 2:
            draft.overrule(columns={column.name: Role.DIRECTION}, values={column.name: dict(seen)})
            return True
    return False
