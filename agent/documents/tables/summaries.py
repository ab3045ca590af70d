"""Finds the totals that are no sum of the rows just above: one for each currency or the like, and in less out."""

from itertools import combinations, pairwise

from agent.documents.tables.labels import mentions
from agent.documents.tables.lines import Line, Reader, Verdicts, shared_shape
from agent.documents.tables.sums import is_only_total

MAX_SUMMARY_ROWS = 30


def find_summaries(lines: list[Line], reader: Reader, known: Verdicts) -> Verdicts:
    """Among the last lines. `known` has the totals that were found in other ways."""
    found = Verdicts()
    last = lines[-MAX_SUMMARY_ROWS:]
    unsettled = [line for line in last if line.figures and line.cells and not line.is_data and not line.dates]
    unsettled = [line for line in unsettled if line not in known.kinds or line in known.unequal]
    if not unsettled:
        return found
    records = [line for line in lines if line.figures and not line.is_called_total and line not in known.kinds]
    for line in unsettled:
        if line.is_called_total and _sums_its_kind(line, records, reader):
            found.kinds[line] = "subtotal"
    for total, line in pairwise(last):
        if line in unsettled and known.kinds.get(total) == "total" and _is_difference(line, total, reader):
            found.kinds[line] = "total"
    return found


def _sums_its_kind(line: Line, records: list[Line], reader: Reader) -> bool:
    """Whether it adds up the records that have a value which it names, as "Total EUR" does."""
    values = {(column, text) for record in records for column, text in record.texts.items()}
    for column, value in values:
        is_beside = line.texts.get(column) == value
        if not is_beside and not any(mentions(label, value) for label in line.texts.values()):
            continue
        parts = [record for record in records if record.texts.get(column) == value]
        if len(parts) < 2 and not (shared_shape(parts) - line.shape or is_only_total(line)):
            continue
        sums = {k: sum(part.figures.get(k, 0) for part in parts) for k in line.figures}
        if any(sums.values()) and all(reader.agrees(k, line.figures[k], sums[k], len(parts)) for k in sums):
            return True
    return False


def _is_difference(line: Line, total: Line, reader: Reader) -> bool:
    """Whether its one figure is what two figures of the total differ by."""
    if len(line.figures) != 1:
        return False
    ((column, value),) = line.figures.items()
    sizes = [abs(figure) for figure in total.figures.values() if figure]
    return any(reader.agrees(column, abs(value), abs(first - second), 2) for first, second in combinations(sizes, 2))
