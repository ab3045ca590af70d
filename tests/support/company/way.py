"""What a way of saving the company is: the files that it changes, and the causes that a question may name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from . import tables
from .files import Rows, csv_file, workbook
from .simulation import Company

Files = dict[str, bytes]


def both_scenarios(company: Company, **options: int) -> dict[str, Rows]:
    return {
        "Actuals": tables.statement(company, "actual", **options),
        "Budget": tables.statement(company, "plan", **options),
    }


USUAL: dict[str, Callable[[Company], Files]] = {
    "billing": lambda company: {"invoices.csv": csv_file(tables.invoices(company))},
    "crm": lambda company: {"crm.csv": csv_file(tables.crm(company))},
    "bank": lambda company: {"bank.csv": csv_file(tables.bank(company))},
    "statement": lambda company: {"pnl.xlsx": workbook(both_scenarios(company))},
}


@dataclass(frozen=True)
class Way:
    name: str
    files: Callable[[Company], Files]
    # For each area that this way saves differently, the pattern of a question that names what is different.
    causes: dict[str, str]
    currency: str = "USD"
    # A line's measure is its label, so a translated line has another measure.
    measures: dict[str, str] = field(default_factory=dict)

    def save(self, company: Company, folder: Path) -> Path:
        files = self.files(company)
        for area, usual in USUAL.items():
            if area not in self.causes:
                files |= usual(company)
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return folder


def way(
    *, currency: str = "USD", measures: dict[str, str] | None = None, **causes: str
) -> Callable[[Callable[[Company], Files]], Way]:
    """Make a way of a function that gives the files of the areas named. Other areas are saved as usual."""
    return lambda files: Way(files.__name__, files, causes, currency, measures or {})
