"""The `metrics` command."""

from argparse import Namespace
from dataclasses import dataclass, field

from agent.documents.facts import Fact
from agent.documents.metrics.company import company_of
from agent.documents.notes import file_line
from agent.documents.periods import Period, parse_period
from agent.documents.readings import wording
from agent.documents.readings.draft import Doubt, Origin
from agent.documents.readings.propose import Understood
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.terminal.app import App
from agent.terminal.exports import Exports, confirm, open_exports, show_reading
from agent.terminal.metrics_view import show_facts, show_missing


@dataclass
class Report:
    period: Period | None
    doubts: list[Doubt]
    tables: list[Understood]
    facts: list[Fact] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)  # by the metric's title
    warnings: list[str] = field(default_factory=list)
    reconciliations: list[str] = field(default_factory=list)


async def metrics(app: App, arguments: Namespace) -> None:
    exports, screen = await open_exports(app, arguments, ("period", "rates", "amounts_in")), app.screen
    period = parse_period(exports.parameters["period"]) if "period" in exports.parameters else None
    is_asked = screen.interactive and not app.session.settings.yes
    if is_asked:
        await confirm(app, exports, lambda: _doubts(exports))
    report = await in_thread(_report, exports, period, arguments.metric, arguments.by)
    if report.period is None and not report.doubts:
        raise InputError(_why_nothing(exports, report))

    unconfirmed = [] if is_asked else [t for t in report.tables if t.has_meaning and t.origin is not Origin.CONFIRMED]
    for understood in unconfirmed:
        exports.told.keep_draft(understood)
    weighty = [*exports.problems, *(doubt.notice for doubt in report.doubts), *report.warnings, *_on_files(report)]
    assumed = [f"Read as: {wording.headline(one)}. {'. '.join(lines)}" for one, lines in wording.outline(unconfirmed)]
    lacking = [f"No {', '.join(titles)}: {why}" for why, titles in _by_reason(report.missing).items()]
    screen.data(
        {
            "period": report.period.code if report.period else None,
            "facts": [fact.stored() for fact in report.facts],
            "notices": [*weighty, *lacking, *assumed, *report.reconciliations],
            "questions": [doubt.stored() for doubt in report.doubts],
        }
    )
    if report.period:
        show_facts(screen, report.period, report.facts, with_definitions=bool(arguments.metric))
    show_missing(screen, _by_reason(report.missing))
    _show_notes(app, arguments, weighty, report.reconciliations, unconfirmed)


def _doubts(exports: Exports) -> list[Doubt]:
    with company_of(exports.tables, exports.decided) as company:
        return company.doubts


def _report(exports: Exports, period: Period | None, measures: list[str], by: list[str]) -> Report:
    with company_of(exports.tables, exports.decided, exports.told.metrics) as company:
        report = Report(period or company.latest_period(), company.doubts, list(company.tables))
        if (period := report.period) is None:
            return report
        report.facts = company.facts([period, period.previous], measures or None)
        if by:
            report.facts += company.facts([period, period.previous], measures or None, by)
        wanted = [company.name_of(name) for name in measures] or list(company.measures)
        report.missing = {
            company.measures[name].title: why for name, why in company.missing(period).items() if name in wanted
        }
        report.warnings, report.reconciliations = company.warnings(period), company.reconciliations()
        return report


def _on_files(report: Report) -> list[str]:
    """Only what the reading does not say already, as it does of totals and balances."""
    tables = [one.table for one in report.tables if one.table.ambiguities or one.table.caveats or _is_guessed(one)]
    return list(filter(None, (file_line(given, tables) for given in dict.fromkeys(table.source for table in tables))))


def _is_guessed(understood: Understood) -> bool:
    """Whether a column that matters was read in one of two possible ways."""
    roles = understood.reading.columns
    return any(
        column.caveat and not column.as_date and roles.get(column.name) != "other"
        for column in understood.table.columns
    )


def _by_reason(missing: dict[str, str]) -> dict[str, list[str]]:
    return {why: [title for title, own in missing.items() if own == why] for why in dict.fromkeys(missing.values())}


def _why_nothing(exports: Exports, report: Report) -> str:
    read = "\n".join(f"  {wording.headline(understood)}" for understood in report.tables[:10])
    return "\n".join(
        [
            *exports.problems,
            *_on_files(report),
            "No input gives a company's month. That takes dated invoices, payments or subscriptions, a bank statement, "
            f"or a P&L. The inputs were read as:\n{read}",
            "If that is wrong, correct it with: journeyman readings --input PATH. With --model, a model proposes.",
        ]
    )


def _show_notes(
    app: App, arguments: Namespace, weighty: list[str], reconciliations: list[str], unconfirmed: list[Understood]
) -> None:
    screen = app.screen
    if weighty:
        screen.say()
    for notice in weighty:
        screen.hang(("! ", "yellow"), notice)
    if reconciliations:
        screen.heading("All rows")
    for line in reconciliations:
        screen.hang("  ", (line, "dim"))
    if unconfirmed:
        screen.heading("Read as")
        for understood, lines in wording.outline(unconfirmed):
            show_reading(app, understood, lines)
        given = [word for path in arguments.input for word in ("--input", path)]
        screen.say(("To confirm or change that: ", "dim"), app.command_line("readings", *given))
