"""The `check` command."""

from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from agent.engine.threads import in_thread
from agent.terminal.app import App
from agent.terminal.earlier_runs import as_it_ran
from agent.tracer.text import one_line
from agent.writing.exporting import check_document

FIGURE_STYLES = {"sourced": "green", "proposed": "blue", "unsupported": "bold red"}


async def check(app: App, arguments: Namespace) -> int:
    async with as_it_ran(app, arguments.run) as state:
        cache, reading = app.session.places.cache, app.session.reading
        figures = await in_thread(check_document, state, cache, Path(arguments.document), reading)
    listed = [{"file": arguments.document} | asdict(figure) for figure in figures]
    app.screen.data({"run_id": state.run_id, "figures": listed})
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
