"""Says what each row of a table is, and words what was found."""

from collections import Counter
from dataclasses import dataclass, field

from agent.documents.tables.balances import find_balances
from agent.documents.tables.labels import says_balance
from agent.documents.tables.lines import Line, Reader, Verdicts
from agent.documents.tables.model import SpecialRow
from agent.documents.tables.remarks import find_headings, footer_start, group_labels
from agent.documents.tables.rows import row_text
from agent.documents.tables.stacked_statements import as_stacked_statement
from agent.documents.tables.statements import as_statement
from agent.documents.tables.totals import find_totals
from agent.words import counted


@dataclass(slots=True)
class Sorted:
    """A table's lines, each with its kind."""

    lines: list[Line] = field(default_factory=list)  # without the footer
    footer: list[Line] = field(default_factory=list)
    verdicts: Verdicts = field(default_factory=Verdicts)
    is_statement: bool = False

    @property
    def left_out(self) -> list[Line]:
        return [*self.footer] if self.is_statement else [*self.verdicts.kinds, *self.footer]

    def groups(self) -> dict[int, list[str]]:
        """From each position on, what the headings said that are left out."""
        return {} if self.is_statement else group_labels(self.lines, self.verdicts)

    def label_columns(self) -> list[int]:
        """The columns that a statement's labels are spread over, to indent them."""
        with_figures = {column for line in self.lines for column in line.figures} if self.is_statement else None
        if not with_figures or any(len(line.texts) > 1 for line in self.lines):
            return []
        return sorted({k for line in self.lines for k in line.texts if k < min(with_figures)})

    def special_rows(self, names: dict[int, str]) -> tuple[SpecialRow, ...]:
        found, at = [], 0
        for line in self.lines:
            kind = self.verdicts.kinds.get(line)
            if kind:
                figures = tuple((names[column], value) for column, value in line.figures.items() if column in names)
                found.append(SpecialRow(kind, line.name, at, figures, self.is_statement))
            if self.is_statement or not kind:
                at += line.count
        return tuple(found)

    def notes(self) -> list[str]:
        kinds = self.verdicts.kinds
        if self.is_statement or not kinds:
            return []
        counts: Counter[str] = Counter("total" if kind == "subtotal" else kind for kind in kinds.values())
        wording = {
            "total": f"{counted(counts['total'], 'row')} of totals",
            "balance": f"{counted(counts['balance'], 'row')} of balances",
            "heading": counted(counts["heading"], "heading"),
        }
        what = " and ".join(words for kind, words in wording.items() if counts[kind])
        example = max(kinds, key=lambda line: (kinds[line] == "total", kinds[line] != "heading", -line.position))
        return [f"Left out {what}{':' if len(kinds) == 1 else ', such as'} {row_text(example.cells)}."]

    def caveats(self) -> list[str]:
        verdicts = self.verdicts
        if self.is_statement:
            return []
        caveats = []
        if verdicts.doubtful:
            example = verdicts.doubtful[-1]
            what = "balances" if any(map(says_balance, example.texts.values())) else "totals"
            rows = counted(len(verdicts.doubtful), "row")
            caveats.append(f"Kept {rows} that may hold {what}, and so count twice: {row_text(example.cells)}.")
        if verdicts.unequal:
            totals = counted(len(verdicts.unequal), "total")
            caveats.append(f"The rows do not add up to {totals} in the file: {row_text(verdicts.unequal[-1].cells)}.")
        return caveats


def sort_lines(lines: list[Line], reader: Reader, header: list[str]) -> Sorted:
    end = footer_start(lines, reader)
    table = Sorted(lines[:end], lines[end:])
    if statement := as_stacked_statement(table.lines, reader, header) or as_statement(table.lines, reader, header):
        table.verdicts, table.is_statement = statement, True
        return table
    table.verdicts = find_balances(table.lines, reader)
    if rest := [line for line in table.lines if line not in table.verdicts.kinds]:
        balances = [line for line in table.lines if line in table.verdicts.kinds]
        table.verdicts.add(find_totals(rest, reader, header, balances))
    find_headings(table.lines, table.verdicts)
    return table
