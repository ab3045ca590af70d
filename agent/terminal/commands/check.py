"""The `check` command."""

from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from agent.engine.assignment import collect_inputs
from agent.engine.threads import in_thread
from agent.terminal.app import App
from agent.terminal.earlier_runs import as_it_ran
from agent.terminal.exports import known_parameters, load_exports
from agent.tracer.text import one_line
from agent.writing.any_document import check_file
from agent.writing.exporting import check_document

FIGURE_STYLES = {"sourced": "green", "proposed": "blue", "unsupported": "bold red"}


async def check(app: App, arguments: Namespace) -> int:
    path, cache = Path(arguments.document).expanduser(), app.session.places.cache
    if arguments.input:
        parameters = known_parameters(arguments, ("period", "rates", "amounts_in")) | {"context": arguments.context}
        inputs = await in_thread(collect_inputs, arguments.input)
        exports = await load_exports(app, inputs, parameters)
        checked = await in_thread(check_file, path, inputs, cache, exports.reading, exports.told, parameters)
        figures, notices, run_id = checked.figures, checked.notices, None
    else:
        async with as_it_ran(app, arguments.run) as state:
            figures = await in_thread(check_document, state, cache, path, app.session.reading)
        notices, run_id = [], state.run_id
    listed = [{"file": arguments.document} | asdict(figure) for figure in figures]
    app.screen.data({"run_id": run_id, "figures": listed, "notices": notices})
    app.screen.table(
        (
            (f"line {figure.line}", "dim"),
            one_line(figure.text, 24),
            (figure.status, FIGURE_STYLES[figure.status]),
            (one_line(figure.source or figure.sentence, 160), "dim"),
        )
        for figure in figures
    )
    tally = Counter(figure.status for figure in figures)
    app.screen.say(", ".join(f"{number} {status}" for status, number in tally.items()) or "It has no figures.")
    return 1 if tally["unsupported"] else 0
