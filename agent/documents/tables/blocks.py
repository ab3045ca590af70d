"""Finds where a second table starts in a sheet: below an empty row, with a header of its own."""

from agent.documents.tables.grid import Row
from agent.documents.tables.labels import says_balance, says_total
from agent.documents.tables.rows import TYPED, YEAR, filled, is_wordy, kinds_of, named_columns, usual_kinds

MAX_TITLE = 12  # rows between the empty one and the header
MAX_WIDE_ROWS = 2  # of words, that are tried as the header: the first may be the upper row of it
NEARBY_ROWS = 3
SAMPLE_ROWS = 20
MAX_PREAMBLE = 15


def next_table(rows: dict[int, Row]) -> int | None:
    """The position at which the table after the first one starts, with its title. No row is missing but empty ones."""
    positions, cells = list(rows), list(rows.values())
    gaps = [index for index in range(1, len(cells)) if positions[index] > positions[index - 1] + 1]
    if len(gaps) * 2 > len(cells) > SAMPLE_ROWS:  # in a double-spaced file it takes a wider gap
        gaps = [index for index in gaps if positions[index] > positions[index - 1] + 2]
    ends = set(gaps)
    first, checked = 0, 0  # the rows before `first` are a preamble
    for gap in gaps:
        header = _header_after(cells, gap, ends) if gap > checked else None
        if header is None:
            continue
        checked = header
        above = cells[first:gap]
        if not _is_table(above, cells[header]):
            first = header
        elif cells[header] not in above[: MAX_PREAMBLE * 4] or _has_new_title(cells[gap:header], cells[:gap]):
            return positions[gap]
    return None


def _header_after(rows: list[Row], gap: int, gaps: set[int]) -> int | None:
    """The index of a header that follows the gap, at once or after a title."""
    tried = 0
    for index in range(gap, min(gap + MAX_TITLE, len(rows) - 1)):
        row = rows[index]
        if len(filled(row)) == 1 and (filled(row)[0] <= filled(rows[index + 1])[0] or len(filled(rows[index + 1])) > 2):
            continue
        kinds = kinds_of(row)
        if not is_wordy(row, kinds):
            if not (row[filled(row)[0]] or "").endswith(":"):
                return None
            continue
        nearby = rows[max(0, gap - NEARBY_ROWS) : index + NEARBY_ROWS * 2]
        if not any(kind in TYPED for other in nearby for kind in kinds_of(other)):
            return None  # among rows of words alone, a header looks like any other
        end = min(index + SAMPLE_ROWS, len(rows))
        end = next((after for after in range(index + 3, end) if after in gaps and is_wordy(*_seen(rows[after]))), end)
        if heads(row, kinds, rows[index + 1 : end], rows[max(0, gap - SAMPLE_ROWS) : gap]):
            return index
        tried += len(filled(row)) > 2
        if tried == MAX_WIDE_ROWS:
            break
    return None


def _seen(row: Row) -> tuple[Row, list[str]]:
    return row, kinds_of(row)


def heads(row: Row, kinds: list[str], below: list[Row], above: list[Row]) -> bool:
    """Whether a row after a gap is a header for the rows below it, and not one more row like those above."""
    below_kinds = [kinds_of(other) for other in below]
    usual = usual_kinds(below_kinds)
    typed = [index for index, kind in enumerate(usual) if kind in TYPED]
    if not typed:
        was_typed = named_columns(row, kinds, usual_kinds([kinds_of(other) for other in above]))
        is_regular = len(below) > 1 and all(filled(other) == filled(row) for other in below[:2])
        return is_regular and bool(was_typed) and not (row[filled(row)[0]] or "").endswith(":")
    named = named_columns(row, kinds, usual)
    if row[typed[0]] is None and set(usual[: typed[0]]) <= {"missing"}:
        typed = typed[1:]  # a first column of dates or numbers often has no name
    if not named or len(named) * 4 < len(typed) * 3:
        return False
    if any(says_total(row[index] or "") for index in filled(row)[:1]) and "number" in kinds:
        return False
    if "number" in kinds:  # years, unless they are figures like the others
        is_alike = any(YEAR.fullmatch(other[index] or "") for other in below + above[-3:] for index in named)
        return not is_alike and (len(named) > 1 or not _has_shape(row, above))
    if (row[filled(row)[0]] or "")[0].isupper() and all((row[index] or "").islower() for index in named):
        return not _has_shape(row, above)  # names are written alike, and remarks in place of figures are not
    is_a_remark = any(other[index] == row[index] for other in below for index in named) and row not in below
    return not is_a_remark and not (len(named) > 1 and len({row[index] for index in named}) == 1)


def _has_shape(row: Row, others: list[Row]) -> bool:
    return any(filled(other) == filled(row) for other in others)


def _has_new_title(title: list[Row], above: list[Row]) -> bool:
    """The same header again is a new page of the same table, unless it has a title that the first did not have."""

    def words(row: Row) -> str:
        text = " ".join(filter(None, row))
        return "" if any(word in text.casefold().split() for word in ("page", "seite", "página", "pagina")) else text

    return bool(set(map(words, title)) - set(map(words, above[: MAX_PREAMBLE * 4])) - {""})


def _is_table(rows: list[Row], next_header: Row) -> bool:
    """Whether rows are a table of their own, and not the title or the "key, value" lines of the next one."""
    rows = [row for row in rows[: MAX_PREAMBLE * 4] if len(filled(row)) > 1]
    if len(rows) > MAX_PREAMBLE * 2 or (len(rows) > MAX_PREAMBLE and len(filled(rows[-1])) > 2):
        return True
    kinds = [kinds_of(row) for row in rows]
    for start in range(len(rows) - 1):
        if is_wordy(rows[start], kinds[start]) and _has_records(rows[start:], kinds[start:], next_header):
            return True
    return len(rows) > 1 and all("date" in own and "number" in own and len(filled(rows[0])) > 2 for own in kinds)


def _has_records(rows: list[Row], kinds: list[list[str]], next_header: Row) -> bool:
    """The first of the rows would be their header."""
    header, records = rows[0], rows[1:]
    usual = usual_kinds(kinds[1:])
    named = named_columns(header, kinds[0], usual)
    texts = [cell for row in rows for cell in row if cell]
    if any(cell.endswith(":") for cell in texts[:2]) or sum(cell.endswith(":") for cell in texts) * 2 > len(rows):
        return False
    if sum("date" in own and "number" in own for own in kinds[1:]) > 1 and named:
        return True
    is_narrower = len(filled(header)) < len(filled(next_header))
    labels = [row[filled(row)[0]] or "" for row in records] if len(records) > 1 else texts
    if is_narrower and any(map(says_balance, labels)):
        return False
    if not named:
        return len(records) > 1 and len(filled(header)) > 2 and all(filled(row) == filled(header) for row in records)
    is_uniform = all(own[index] in (usual[index], "missing") for own in kinds[1:] for index in named)
    if len(filled(header)) > 2:
        is_full = sum(len(filled(row)) > 2 for row in records) * 2 >= len(records)
        return (is_uniform or len(records) > 3) and (is_full or not is_narrower) and "number" in usual
    has_figures = any(usual[index] == "number" for index in named)
    return has_figures and (is_uniform or len(records) > 4) and (len(records) > 1 or not is_narrower)
