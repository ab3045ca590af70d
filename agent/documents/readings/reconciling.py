"""All the rows = those counted + each exclusion, with its count and its amount."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agent.words import counted


@dataclass(frozen=True)
class Reconciliation:
    source: str  # SQL for the rows
    amount: str
    currency: str | None
    parts: Sequence[tuple[str, str]]  # each exclusion in words and in SQL. A row falls under the first that it meets.
    where: str = "true"

    @property
    def sql(self) -> str:
        cases = " ".join(f"WHEN {condition} THEN {number}" for number, (_, condition) in enumerate(self.parts, 1))
        part = f"CASE {cases} ELSE 0 END" if cases else "0::INT"
        currency = self.currency or "NULL::TEXT"
        return (
            f"SELECT {part}, {currency}, count(*), fsum({self.amount}) FROM {self.source} WHERE {self.where} "
            "GROUP BY 1, 2 ORDER BY 1, 2"
        )

    def in_words(self, result: Sequence[Sequence[Any]], unit: str | None = None) -> str:
        rows: dict[int, int] = defaultdict(int)
        sums: dict[int, list[str]] = defaultdict(list)
        for part, currency, count, total in result:
            rows[part] += count
            if total is not None:
                code = currency or unit or ""
                sums[part].append(f"{code}{total:,.2f}" if len(code) == 1 else f"{total:,.2f} {code}".strip())
        labels = ["counted", *(words.removeprefix("rows ") for words, _ in self.parts)]
        said = [f"{rows[n]:,} {labels[n]}" + (f" ({', '.join(sums[n])})" if sums[n] else "") for n in sorted(rows)]
        return f"{counted(sum(rows.values()), 'row')} = {' + '.join(said) or '0 counted'}"
