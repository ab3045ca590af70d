"""A company's month from its exports, with all that a reader should know about it. For the command and for agents."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agent.documents.facts import Fact
from agent.documents.metrics.company import company_of
from agent.documents.notes import file_line
from agent.documents.periods import Period
from agent.documents.readings import wording
from agent.documents.readings.draft import Doubt, Origin
from agent.documents.readings.propose import Understood
from agent.documents.tables import Table
from agent.documents.told import Told
from agent.errors import InputError


@dataclass
class MonthReport:
    period: Period | None
    doubts: list[Doubt]
    tables: list[Understood]
    problems: list[str]  # why a file cannot be read
    facts: list[Fact] = field(default_factory=list)
    missing: dict[str, list[str]] = field(default_factory=dict)  # the titles of metrics, by why there are none
    warnings: list[str] = field(default_factory=list)
    reconciliations: list[str] = field(default_factory=list)

    @property
    def unconfirmed(self) -> list[Understood]:
        return [one for one in self.tables if one.has_meaning and one.origin is not Origin.CONFIRMED]

    @property
    def weighty(self) -> list[str]:
        """The notices that bear on whether a figure is right."""
        return [*self.problems, *(doubt.notice for doubt in self.doubts), *self.warnings, *_on_files(self.tables)]

    def notices(self, unconfirmed: list[Understood]) -> list[str]:
        """All of them. `unconfirmed` has the tables whose readings the reader has not seen."""
        outline = wording.outline(unconfirmed)
        assumed = [f"Read as: {wording.headline(one)}. {'. '.join(lines)}" for one, lines in outline]
        lacking = [f"No {', '.join(titles)}: {why}" for why, titles in self.missing.items()]
        return [*self.weighty, *lacking, *assumed, *self.reconciliations]


def month_report(
    tables: list[Table],
    problems: list[str],
    told: Told,
    *,
    amounts_in: str | None = None,
    period: Period | None = None,
    measures: Sequence[str] = (),
    by: Sequence[str] = (),
) -> MonthReport:
    """Blocking. The period, by default the latest, and the one before. It raises InputError if no table gives one."""
    with company_of(tables, told.decided(amounts_in), told.metrics) as company:
        report = MonthReport(period or company.latest_period(), company.doubts, list(company.tables), problems)
        if (period := report.period) is None:
            if not report.doubts:
                raise InputError(_why_nothing(report))
            return report
        report.facts = company.facts([period, period.previous], list(measures) or None)
        if by:
            report.facts += company.facts([period, period.previous], list(measures) or None, list(by))
        wanted = [company.name_of(name) for name in measures] or list(company.measures)
        for name, why in company.missing(period).items():
            if name in wanted:
                report.missing.setdefault(why, []).append(company.measures[name].title)
        report.warnings, report.reconciliations = company.warnings(period), company.reconciliations()
        return report


def _on_files(read: list[Understood]) -> list[str]:
    """Only what the reading does not say already, as it does of totals and balances."""
    tables = [one.table for one in read if one.table.ambiguities or one.table.caveats or _is_guessed(one)]
    return list(filter(None, (file_line(given, tables) for given in dict.fromkeys(table.source for table in tables))))


def _is_guessed(understood: Understood) -> bool:
    """Whether a column that matters was read in one of two possible ways."""
    roles = understood.reading.columns
    return any(
        column.caveat and not column.as_date and roles.get(column.name) != "other"
        for column in understood.table.columns
    )


def _why_nothing(report: MonthReport) -> str:
    read = "\n".join(f"  {wording.headline(understood)}" for understood in report.tables[:10])
    return "\n".join(
        [
            *report.problems,
            *_on_files(report.tables),
            "No input gives a company's month. That takes dated invoices, payments or subscriptions, a bank statement, "
            f"or a P&L. The inputs were read as:\n{read}",
            "If that is wrong, correct it with: journeyman readings --input PATH. With --model, a model proposes.",
        ]
    )
