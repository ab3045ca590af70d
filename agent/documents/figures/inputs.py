"""The evidence in a set of files, with no run and no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.documents.figures.evidence import Evidence
from agent.documents.metrics.company import company_of
from agent.documents.options import ReadingOptions
from agent.documents.periods import Period
from agent.documents.tables import load_readable
from agent.documents.told import Told
from agent.engine.files import InputFile


@dataclass(frozen=True)
class Gathered:
    evidence: Evidence
    notices: list[str]  # what was assumed, and what could not be read


def gather(
    inputs: Sequence[InputFile],
    cache: Path,
    reading: ReadingOptions,
    told: Told,
    *,
    context: str = "",
    period: Period | None = None,
    amounts_in: str | None = None,
) -> Gathered:
    """Blocking. `context` is the user's own words on the inputs, such as a table's caption."""
    evidence = Evidence(period=period)
    tables, problems = load_readable(inputs, cache, reading)
    with company_of(tables, told.decided(amounts_in), told.metrics) as company:
        if period := period or company.latest_period():
            for fact in company.facts([period, period.previous]):
                evidence.add_facts([fact], origin=fact.source)
    return Gathered(evidence, list(problems.values()))
