"""Commands that say what a run did, why, and at what cost."""

import json
import time
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from agent.engine import runs
from agent.engine.state import fold
from agent.errors import InputError, StoreError
from agent.terminal.app import App
from agent.terminal.screen import ACCENT, Screen, status_word, styled
from agent.terminal.summary import usage_text
from agent.tracer.decisions import Decision
from agent.tracer.text import bounded, duration, one_line
from agent.tracer.tracer import Tracer

COLOURS = {"fail": "red", "reject": "red", "retry": "yellow", "question": "yellow", "answer": "yellow", "tool": "blue"}


async def trace(app: App, arguments: Namespace) -> None:
    if not arguments.all:
        events = await app.events(arguments.run)
        decisions = Tracer(events).decisions
        app.screen.data([decision.to_json() for decision in decisions])
        return _show_decisions(app.screen, decisions, arguments.full)
    if arguments.run:
        raise InputError("Give a run or --all, not both.")
    store, found = await app.session.store(), []
    for entry in reversed(await runs.list_runs(store)):
        try:
            decisions = Tracer(await runs.load_events(store, entry.run_id)).decisions
        except (StoreError, InputError) as error:  # damaged, or deleted meanwhile
            app.screen.warn(str(error))
            continue
        found += [{"run_id": entry.run_id} | decision.to_json() for decision in decisions if app.screen.as_json]
        app.screen.heading(f"Run {entry.run_id} ", status_word(entry.status))
        _show_decisions(app.screen, decisions, arguments.full)
    app.screen.data(found)


async def why(app: App, arguments: Namespace) -> None:
    chain = Tracer(await app.events(arguments.run)).why(" ".join(arguments.words))
    app.screen.data([decision.to_json() for decision in chain])
    told = (d if d.kind == "tool" else replace(d, inputs=None, outputs=None) for d in chain)  # `trace` has the rest
    _show_decisions(app.screen, told, full=False)


def _show_decisions(screen: Screen, decisions: Iterable[Decision], full: bool) -> None:
    room = max(screen.console.width - 24, 56) if screen.interactive else 200
    for decision in () if screen.as_json else decisions:
        clock = time.strftime("%H:%M:%S", time.localtime(decision.ts))
        where = f" [{decision.step}]" if decision.step and f"'{decision.step}'" not in decision.what else ""
        head = styled((f"{clock} ", "dim"), (f"{decision.kind:<8} ", COLOURS.get(decision.kind, ACCENT)))
        screen.hang(head, (bounded(decision.what), "bold"), (where, "dim"))
        screen.hang((f"{'why':>17} ", "dim"), bounded(decision.why))
        for label, value in (("in", decision.inputs), ("out", decision.outputs)):
            if value not in (None, "", [], {}):
                whole = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
                screen.hang((f"{label:>17} ", "dim"), (whole if full else one_line(value, room), "dim"))


async def report(app: App, arguments: Namespace) -> None:
    events, screen = await app.events(arguments.run), app.screen
    made = Tracer(events).report()
    if arguments.html is not None:
        from agent.tracer.page import report_page

        created = fold(events).created
        # A coding run's folder is its working copy, where the page would become part of the change.
        folder = app.session.places.outputs / created.run_id if created.kind == "code" else Path(created.folder)
        path = Path(arguments.html or folder / "run-report.html").expanduser().absolute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(report_page(events), encoding="utf-8", errors="backslashreplace")
        screen.data(made.to_json() | {"html": str(path)})
        return screen.say((str(path), ACCENT))
    screen.data(made.to_json())
    screen.say(made.summary())


async def cost(app: App, arguments: Namespace) -> None:
    made, screen = Tracer(await app.events(arguments.run)).report(), app.screen
    by_step = [(span, totals) for depth, span, totals in made.tree() if not depth and totals.model_calls]
    rows = [(span.name, duration(span.duration), totals) for span, totals in by_step]
    rows.append((f"Run {made.instance_id}", duration(made.duration), made.totals))
    head = [(word, "dim") for word in ("Step", "Time", "In", "Out", "Cost")]
    body = [(name, took, f"{t.input_tokens:,}", f"{t.output_tokens:,}", t.cost_text) for name, took, t in rows]
    screen.table([head, *body[:-1], [(cell, "bold") for cell in body[-1]]], right=(1, 2, 3))
    for caveat in made.totals.caveats:
        screen.hang("", (caveat, "dim"))
    screen.hang("", ("This session: ", "dim"), usage_text(app.spent) if app.spent else "no model calls")
