"""The `trace` and `why` commands, which list decisions."""

import json
import time
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace

from agent.engine import runs
from agent.engine.state import fold
from agent.errors import InputError, StoreError
from agent.terminal.app import App
from agent.terminal.screen import ACCENT, Screen, status_word, styled
from agent.tracer.decisions import Decision
from agent.tracer.text import bounded, one_line
from agent.tracer.tracer import Tracer

COLOURS = {"fail": "red", "reject": "red", "retry": "yellow", "question": "yellow", "answer": "yellow", "tool": "blue"}


async def trace(app: App, arguments: Namespace) -> None:
    if not arguments.all:
        events = await app.traced(arguments.run)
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
    events = await app.traced(arguments.run)
    if not arguments.words:
        from agent.terminal.basis import show_basis  # it loads the figure check

        return show_basis(app.screen, fold(events), Tracer(events))
    try:
        chain = Tracer(events).why(" ".join(arguments.words))
    except InputError:
        if arguments.run or not (app.turn and app.current):
            raise
        chain = Tracer(await app.events(None)).why(" ".join(arguments.words))
    app.screen.data([decision.to_json() for decision in chain])
    told = (d if d.kind == "tool" else replace(d, inputs=None, outputs=None) for d in chain)  # `trace` has the rest
    _show_decisions(app.screen, told, full=False)


def _show_decisions(screen: Screen, decisions: Iterable[Decision], full: bool) -> None:
    if screen.as_json:
        return
    room = max(screen.console.width - 24, 56) if screen.interactive else 200
    for decision in decisions:
        clock = time.strftime("%H:%M:%S", time.localtime(decision.ts))
        where = f" [{decision.step}]" if decision.step and f"'{decision.step}'" not in decision.what else ""
        head = styled((f"{clock} ", "dim"), (f"{decision.kind:<8} ", COLOURS.get(decision.kind, ACCENT)))
        screen.hang(head, (bounded(decision.what), "bold"), (where, "dim"))
        screen.hang((f"{'why':>17} ", "dim"), bounded(decision.why))
        for label, value in (("in", decision.inputs), ("out", decision.outputs)):
            if value not in (None, "", [], {}):
                whole = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
                screen.hang((f"{label:>17} ", "dim"), (whole if full else one_line(value, room), "dim"))
