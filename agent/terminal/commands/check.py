"""The `check` command."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from agent.documents.annotated.copy import refuse_unfit, suggested_name, write_annotated
from agent.documents.findings import Findings
from agent.documents.metrics.company import company_of
from agent.documents.periods import parse_period
from agent.documents.readings.draft import Doubt
from agent.documents.text import read_visible
from agent.engine.assignment import collect_inputs
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.terminal.app import App
from agent.terminal.check_view import show_findings
from agent.terminal.exports import Exports, confirm, known_parameters, load_exports
from agent.writing.any_document import Checked, check_file, open_document, placed_in, unread

PARAMETERS = ("period", "rates", "amounts_in")


async def check(app: App, arguments: Namespace) -> int:
    target = Path(arguments.annotate).expanduser() if arguments.annotate else None
    if arguments.input:
        path, run_id = Path(arguments.document).expanduser(), None
        checked = await _against_inputs(app, arguments, path, target)
    else:
        path, run_id, checked = await _against_run(app, arguments, target)
    findings = Findings(checked.document, checked.figures)
    if target:
        await in_thread(write_annotated, target, path, findings, checked.notices)
    listed = [{"file": arguments.document, "place": findings.place(one)} | asdict(one) for one in checked.figures]
    annotated = str(target) if target else None
    app.screen.data({"run_id": run_id, "figures": listed, "notices": checked.notices, "annotated": annotated})
    against = [f"It was checked against run {run_id}. --input PATH checks it against files."] if run_id else []
    show_findings(app.screen, path.name, findings, checked.notices + ([] if arguments.run else against))
    _show_next_step(app, arguments, path, findings)
    return 1 if findings.corrections() else 0


async def _against_inputs(app: App, arguments: Namespace, path: Path, target: Path | None) -> Checked:
    if arguments.run:
        raise InputError("Give --input to check it against files, or --run to check it against a run, but not both.")
    parameters = known_parameters(arguments, PARAMETERS) | {"context": arguments.context}
    if "period" in parameters:
        parse_period(parameters["period"])
    await in_thread(open_document, path, app.session.reading)  # a slip is reported before any question is asked
    inputs = await in_thread(collect_inputs, arguments.input)
    if target:
        refuse_unfit(target, path, (Path(given.path) for given in inputs))
    exports = await load_exports(app, inputs, parameters)
    if app.screen.interactive and not app.session.settings.yes and await in_thread(_doubts, exports):
        await confirm(app, exports, lambda: _doubts(exports))
    cache = app.session.places.cache
    return await in_thread(check_file, path, inputs, cache, exports.reading, exports.told, parameters)


def _doubts(exports: Exports) -> list[Doubt]:
    """Those that a person can answer. Tables that give no company's month are read as printed, and raise none."""
    with company_of(exports.tables, exports.decided) as company:
        return [doubt for doubt in company.doubts if doubt.answers] if company.latest_period() else []


async def _against_run(app: App, arguments: Namespace, target: Path | None) -> tuple[Path, str, Checked]:
    from agent.terminal.earlier_runs import as_it_ran  # a check against files does without what runs need
    from agent.writing.exporting import check_document, document_path

    advice = f"Give what backs it: {app.command_line('check', arguments.document, '--input', 'PATH')}"
    if arguments.context or arguments.set:
        raise InputError(f"--context and --set describe inputs, and there are none. {advice}")
    if arguments.run is None:
        try:
            await app.find(None)
        except InputError as error:
            raise InputError(f"There is no input and no run to check {arguments.document} against. {advice}") from error
    async with as_it_ran(app, arguments.run) as state:
        path, reading = document_path(state, Path(arguments.document)), app.session.reading
        if target:
            sources = [Path(given.path) for given in state.inputs] + [
                Path(given["path"]) for given in state.created.inputs
            ]
            refuse_unfit(target, path, [*sources, *(Path(state.created.folder, name) for name in state.files)])
        found = await in_thread(check_document, state, app.session.places.cache, path, reading)
    document = await in_thread(read_visible, path, reading)
    return path, state.run_id, Checked(document, placed_in(document, found), unread(document))


def _show_next_step(app: App, arguments: Namespace, path: Path, findings: Findings) -> None:
    screen = app.screen
    if arguments.annotate:
        screen.say()
        screen.say("Wrote ", (arguments.annotate, "bold"), ", with each finding in place.")
    elif findings.figures:
        words = ["check", arguments.document, *(["--input", *arguments.input] if arguments.input else [])]
        words += [word for pair in arguments.set for word in ("--set", pair)]
        words += [f"--{name}={value}" for name in ("context", "run") if (value := getattr(arguments, name))]
        screen.say()
        screen.say(("For a copy with each finding in place:", "dim"))
        screen.say("  ", app.command_line(*words, "--annotate", str(suggested_name(path))))
