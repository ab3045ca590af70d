"""The `trust` command, and the same offer at start-up."""

import json
from argparse import Namespace
from pathlib import Path

from agent.engine.secrets import SECRET_NAME
from agent.errors import InputError
from agent.terminal.app import App
from agent.terminal.screen import ACCENT, Screen
from agent.wiring.sources import Sources
from agent.wiring.trust import set_trust


async def trust(app: App, arguments: Namespace) -> None:
    sources, here = app.session.sources, Path.cwd().resolve()
    if not (arguments.revoke or sources.fingerprint):
        raise InputError(
            f"Nothing in {here} needs trust: it has no .env, journeyman.toml or .mcp.json, or is your own."
        )
    set_trust(here, None if arguments.revoke else sources.fingerprint)
    app.screen.data({"folder": str(here), "trusted": not arguments.revoke})
    if arguments.revoke:
        return app.screen.say(f"{here} is not trusted.")
    _show_held(app.screen, sources)
    app.screen.say(f"{here} is trusted until its settings change.")


def offer_trust(screen: Screen, sources: Sources) -> bool:
    screen.heading(("? ", "yellow"), "This folder has settings that can start programs or send your keys elsewhere")
    _show_held(screen, sources)
    try:
        agreed = input("Trust this folder? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        agreed = False
    if agreed:
        set_trust(Path.cwd().resolve(), sources.fingerprint)
    return agreed


def _show_held(screen: Screen, sources: Sources) -> None:
    for file in sources.held:
        screen.say("  ", (file.path.name, ACCENT))
        for name, value in file.values.items():
            shown = "(hidden)" if SECRET_NAME.search(name) else json.dumps(value, ensure_ascii=False, default=str)
            screen.hang("    ", f"{name} = {shown}")
