"""The `runs` command."""

import time
from argparse import Namespace
from dataclasses import asdict

from agent.engine import runs
from agent.engine.moments import in_words
from agent.terminal.app import App
from agent.terminal.screen import ACCENT, status_word, styled
from agent.tracer.text import one_line

MOST_RUNS = 20


def when(ts: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(ts)) if ts else ""


def _timing(entry: runs.RunEntry) -> str:
    if entry.wakes_at is None:
        return ""
    return f" ({'sleeps until' if entry.is_sleeping else 'wakes at'} {in_words(entry.wakes_at)})"


async def list_runs(app: App, arguments: Namespace) -> None:
    store = await app.session.store()
    is_whole = arguments.all or app.screen.as_json or not app.screen.interactive
    shown = await runs.list_runs(store, None if is_whole else MOST_RUNS)
    if app.screen.as_json:
        return app.screen.data([asdict(entry) for entry in shown])
    app.screen.table(
        (
            (entry.run_id, ACCENT),
            status_word(entry.status),
            (when(entry.created), "dim"),
            styled(
                one_line(entry.name),
                (f" [{entry.workspace}]" if entry.workspace else "", "dim"),
                (_timing(entry), "dim"),
            ),
        )
        for entry in shown
    )
    if not shown:
        app.screen.say("There are no runs yet.")
    elif not is_whole and (older := len(await store.run_ids()) - MOST_RUNS) > 0:
        app.screen.say((f"{older:,} older: {app.command_line('runs', '--all')}", "dim"))
