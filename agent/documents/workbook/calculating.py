"""Has an engine calculate the sheets, and holds each formula against the fact that it stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from agent.documents.workbook.sheets import Cell, Look, Sheet, cells_of, names_of
from agent.documents.workbook.terms import Address, keys_in, spelled

TRIAL = "(trial)"  # a sheet that only the engine has. `names_of` gives no name with brackets.
LARGEST_FACTOR = 12  # by which a formula multiplies a rounded amount, as that of ARR does

Result = float | str | None  # None for an error


class Fault(NamedTuple):
    """A formula that did not give its fact. Unless it is a check, its cell holds the fact and no formula."""

    address: Address
    cell: Cell  # as it was declared
    formula: str
    result: Result


@dataclass(frozen=True)
class Calculated:
    cells: dict[Address, Cell]  # each that has a formula has the engine's result as its value
    places: dict[str, Address]  # by key
    faults: list[Fault]

    def value_of(self, key: str) -> Result:
        return self.cells[self.places[key]].value


def calculate(sheets: Sequence[Sheet]) -> Calculated:
    """Blocking. Each formula is first tried on the facts themselves, so that one fault does not cause others."""
    cells = cells_of(names_of(sheets))
    places = {cell.key: address for address, cell in cells.items() if cell.key}
    live = {address: cell for address, cell in cells.items() if cell.key or cell.formula}

    held = [address for address, cell in live.items() if cell.formula and cell.value is not None]
    trials = {Address(TRIAL, row, 0): address for row, address in enumerate(held)}
    tried = _results(
        live
        | {address: replace(live[address], formula=None) for address in held}
        | {trial: live[address] for trial, address in trials.items()},
        places,
    )
    wrong = {address: tried[trial] for trial, address in trials.items() if not _agrees(live[address], tried[trial])}
    wrong |= {address: None for address in live if address in tried and tried[address] is None}
    faults = []
    for address, result in wrong.items():
        cell = live[address]
        faults.append(Fault(address, cell, spelled(cell.formula or 0, places, address.sheet), result))
        stays = cell.is_a_check and result is not None
        live[address] = replace(cell, formula=cell.formula if stays else None, look=Look.WARNING)

    calculated = {address: replace(live[address], value=result) for address, result in _results(live, places).items()}
    return Calculated(cells | live | calculated, places, faults)


def _results(cells: Mapping[Address, Cell], places: Mapping[str, Address]) -> dict[Address, Result]:
    """Of the cells that have a formula."""
    import formualizer

    engine = formualizer.Workbook()
    for name in dict.fromkeys(address.sheet for address in cells):
        engine.add_sheet(name)
    for (sheet, row, column), cell in cells.items():
        if not cell.formula and isinstance(cell.value, int | float):
            engine.set_value(sheet, row + 1, column + 1, cell.value / cell.scale)
    formulas = {address: cell.formula for address, cell in cells.items() if cell.formula}
    for (sheet, row, column), formula in formulas.items():
        engine.set_formula(sheet, row + 1, column + 1, f"={spelled(formula, places, sheet)}")
    engine.evaluate_all()
    results: dict[Address, Result] = {}
    for address in formulas:
        result = engine.get_value(address.sheet, address.row + 1, address.column + 1)
        if isinstance(result, int | float):
            results[address] = result * cells[address].scale
        else:
            results[address] = result if isinstance(result, str) else None
    return results


def _agrees(cell: Cell, result: Result) -> bool:
    """As far as it can, since the fact and the formula's inputs were each rounded."""
    if not (isinstance(result, int | float) and isinstance(cell.value, int | float)):
        return result == cell.value
    inputs = len(list(keys_in(cell.formula or 0)))
    if cell.unit in ("%", "points", "months"):
        allowed = cell.rounding + 0.005 * inputs + abs(cell.value) * 1e-4
    else:
        allowed = cell.rounding + 0.005 * max(inputs, LARGEST_FACTOR) + abs(cell.value) * 1e-12
    return abs(result - cell.value) <= allowed
