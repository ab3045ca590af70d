"""The `metrics` command."""

from argparse import Namespace
from functools import partial

from agent.documents.metrics.company import company_of
from agent.documents.month_report import month_report
from agent.documents.periods import parse_period
from agent.documents.readings import wording
from agent.documents.readings.draft import Doubt
from agent.documents.readings.propose import Understood
from agent.engine.threads import in_thread
from agent.terminal.app import App
from agent.terminal.exports import Exports, confirm, open_exports, show_reading
from agent.terminal.metrics_view import show_facts, show_missing


async def metrics(app: App, arguments: Namespace) -> None:
    exports, screen = await open_exports(app, arguments, ("period", "rates", "amounts_in")), app.screen
    period = parse_period(exports.parameters["period"]) if "period" in exports.parameters else None
    is_asked = screen.interactive and not app.session.settings.yes
    if is_asked:
        await confirm(app, exports, lambda: _doubts(exports))
    amounts_in = exports.parameters.get("amounts_in")
    wanted = {"amounts_in": amounts_in, "period": period, "measures": arguments.metric, "by": arguments.by}
    report = await in_thread(partial(month_report, exports.tables, exports.problems, exports.told, **wanted))

    unconfirmed = [] if is_asked else report.unconfirmed
    for understood in unconfirmed:
        exports.told.keep_draft(understood)
    screen.data(
        {
            "period": report.period.code if report.period else None,
            "facts": [fact.stored() for fact in report.facts],
            "notices": report.notices(unconfirmed),
            "questions": [doubt.stored() for doubt in report.doubts],
        }
    )
    if report.period:
        show_facts(screen, report.period, report.facts, with_definitions=bool(arguments.metric))
    show_missing(screen, report.missing)
    _show_notes(app, arguments, report.weighty, report.reconciliations, unconfirmed)


def _doubts(exports: Exports) -> list[Doubt]:
    with company_of(exports.tables, exports.decided) as company:
        return company.doubts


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
