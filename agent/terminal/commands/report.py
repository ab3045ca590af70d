"""The `report` and `cost` commands."""

from argparse import Namespace
from pathlib import Path

from agent.engine.state import fold
from agent.orchestrator.run_view import cost_of
from agent.run.details import RunKind
from agent.terminal.app import App
from agent.terminal.screen import ACCENT
from agent.terminal.summary import usage_text
from agent.tracer.page import report_page
from agent.tracer.text import duration
from agent.tracer.tracer import Tracer


async def report(app: App, arguments: Namespace) -> None:
    events, screen = await app.traced(arguments.run), app.screen
    made = Tracer(events).report()
    if arguments.html is not None:
        created = fold(events).created
        # A coding run's folder is its working copy, where the page would become part of the change. A turn has none.
        is_shared = created.kind in (RunKind.CODE, RunKind.TURN)
        folder = app.session.places.outputs / created.run_id if is_shared else Path(created.folder)
        path = Path(arguments.html or folder / "run-report.html").expanduser().absolute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(report_page(events), encoding="utf-8", errors="backslashreplace")
        screen.data(made.to_json() | {"html": str(path)})
        return screen.say((str(path), ACCENT))
    screen.data(made.to_json())
    screen.say(made.summary())


async def cost(app: App, arguments: Namespace) -> None:
    made, screen = Tracer(await app.traced(arguments.run)).report(), app.screen
    by_step = [(span, totals) for depth, span, totals in made.tree() if not depth and totals.model_calls]
    rows = [(span.name, duration(span.duration), totals) for span, totals in by_step]
    rows.append((f"Run {made.instance_id}", duration(made.duration), made.totals))
    head = [(word, "dim") for word in ("Step", "Time", "In", "Out", "Cost")]
    body = [(name, took, f"{t.input_tokens:,}", f"{t.output_tokens:,}", t.cost_text) for name, took, t in rows]
    screen.table([head, *body[:-1], [(cell, "bold") for cell in body[-1]]], right=(1, 2, 3))
    for caveat in made.totals.caveats:
        screen.hang("", (caveat, "dim"))
    screen.hang("", ("This session: ", "dim"), usage_text(cost_of(app.spent)) if app.spent else "no model calls")
