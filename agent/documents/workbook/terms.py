"""A formula as a tree. Nothing parses text into one, so no text of a user, a file or a model can become a formula."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

Sign = Literal["+", "-", "*", "/", "=", "<", ">", "<=", ">="]
Function = Literal["ABS", "AVERAGE", "IF", "MAX", "MIN", "ROUND", "SUM"]

_BINDING = {"*": 2, "/": 2, "+": 1, "-": 1}  # a comparison binds least
_TAKE_RANGES = ("AVERAGE", "MAX", "MIN", "SUM")


class Term:
    def __add__(self, other: "Operand") -> "Term":
        return Operation(self, "+", other)

    def __sub__(self, other: "Operand") -> "Term":
        return Operation(self, "-", other)

    def __mul__(self, other: "Operand") -> "Term":
        return Operation(self, "*", other)

    def __truediv__(self, other: "Operand") -> "Term":
        return Operation(self, "/", other)


Operand = Term | int


@dataclass(frozen=True)
class Ref(Term):
    key: str  # of a cell


@dataclass(frozen=True)
class Words(Term):
    """A result that is no number. It is always a constant of the program."""

    text: str


@dataclass(frozen=True)
class Operation(Term):
    left: Operand
    sign: Sign
    right: Operand


@dataclass(frozen=True)
class Call(Term):
    function: Function
    arguments: tuple[Operand, ...]


class Address(NamedTuple):
    sheet: str
    row: int  # from 0, as is the column
    column: int

    @property
    def cell(self) -> str:
        """Such as B7."""
        letters, number = "", self.column + 1
        while number:
            number, letter = divmod(number - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return f"{letters}{self.row + 1}"

    def seen_from(self, sheet: str = "") -> str:
        return self.cell if sheet == self.sheet else f"'{self.sheet}'!{self.cell}"


def call(function: Function, *arguments: Operand) -> Term:
    return Call(function, arguments)


def when(left: Operand, sign: Sign, right: Operand, then: Operand, otherwise: Operand) -> Term:
    return call("IF", Operation(left, sign, right), then, otherwise)


def total(parts: Iterable[Term], less: Iterable[Term] = ()) -> Term:
    added, taken = tuple(parts), tuple(less)
    if not taken:
        return added[0] if len(added) == 1 else Call("SUM", added)
    return Operation(total(added) if added else 0, "-", total(taken))


def keys_in(term: Operand) -> Iterator[str]:
    match term:
        case Ref(key):
            yield key
        case Operation(left, _, right):
            yield from (*keys_in(left), *keys_in(right))
        case Call(_, arguments):
            for argument in arguments:
                yield from keys_in(argument)


def spelled(term: Operand, places: Mapping[str, Address], sheet: str = "") -> str:
    """As a spreadsheet reads it on that sheet, without the leading =."""

    def side(operand: Operand, least: int) -> str:
        text = spelled(operand, places, sheet)
        return f"({text})" if isinstance(operand, Operation) and _BINDING.get(operand.sign, 0) < least else text

    match term:
        case Ref(key):
            return places[key].seen_from(sheet)
        case Words(text):
            return f'"{text}"'
        case Operation(left, sign, right):
            binding = _BINDING.get(sign, 0)
            return f"{side(left, binding)}{sign}{side(right, binding + 1)}"
        case Call(function, arguments):
            cells = [places[one.key] for one in arguments if isinstance(one, Ref)]
            if function in _TAKE_RANGES and len(cells) == len(arguments):
                return f"{function}({','.join(_ranges(cells, sheet))})"
            return f"{function}({','.join(spelled(one, places, sheet) for one in arguments)})"
    return str(term)


def _ranges(cells: list[Address], sheet: str) -> Iterator[str]:
    """Neighbours in a row or a column are one range."""
    runs: list[list[Address]] = []
    for cell in sorted(cells):
        if runs and cell in _next_of(runs[-1]):
            runs[-1].append(cell)
        else:
            runs.append([cell])
    for run in runs:
        yield run[0].seen_from(sheet) + (f":{run[-1].cell}" if len(run) > 1 else "")


def _next_of(run: list[Address]) -> list[Address]:
    first, last = run[0], run[-1]
    across, down = last._replace(column=last.column + 1), last._replace(row=last.row + 1)
    if first == last:
        return [across, down]
    return [across if first.row == last.row else down]
