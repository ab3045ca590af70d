"""Commands about what Journeyman may use: tools, models, permissions and the current folder's settings."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from agent.engine.secrets import SECRET_NAME
from agent.errors import InputError
from agent.models.choose import DEFAULT_IDS, KEY_VARIABLES, key_variable, resolve_spec
from agent.terminal.app import App
from agent.terminal.screen import ACCENT, Screen
from agent.tracer.text import one_line
from agent.wiring.sources import Sources
from agent.wiring.trust import set_trust


async def tools(app: App, arguments: Namespace) -> None:
    registry = (await app.session.services_for())(None, app.session.settings.workspace).registry
    app.screen.data([{"name": t.name, "description": t.description, "schema": t.input_schema()} for t in registry])
    app.screen.table(((tool.name, ACCENT), one_line(tool.description.partition(". ")[0], 160)) for tool in registry)


async def model(app: App, arguments: Namespace) -> None:
    session, screen = app.session, app.screen
    if arguments.model:
        provider = (spec := resolve_spec(arguments.model)).partition(":")[0]
        if provider in DEFAULT_IDS and not key_variable(provider):
            raise InputError(f"{spec} needs a key. Put {KEY_VARIABLES[provider][-1]} in {session.sources.own_env}.")
        session.settings = replace(session.settings, model=spec, flagged=session.settings.flagged | {"model"})
        return screen.say("The model is now ", (spec, ACCENT), ", also for runs that you resume.")
    screen.say("The model is ", (session.model, ACCENT), ". To change it:")
    keys = {
        name: "its key is set" if key_variable(name) else f"needs {KEY_VARIABLES[name][-1]}" for name in DEFAULT_IDS
    }
    rows = [(f"{name}[:ID]", f"{DEFAULT_IDS[name]} by default; {keys[name]}") for name in DEFAULT_IDS]
    rows.append(("openai:ID", "OpenAI, or the server in OPENAI_BASE_URL: Ollama, llama.cpp, vLLM"))
    rows.append(("local[:REPO]", "a small model on this computer; no key"))
    screen.table((((f"/model {form}", ACCENT), (about, "dim")) for form, about in rows), indent="  ")


async def permissions(app: App, arguments: Namespace) -> None:
    saved, which = app.session.permissions, " ".join(arguments.words)
    granted = saved.read()
    numbered = {str(number): scope for number, scope in enumerate(granted, start=1)}
    if arguments.action == "revoke" and which:
        scopes = list(granted) if which == "all" else [numbered.get(which, which)]
        if not set(scopes) <= granted.keys():
            raise InputError(f"No saved permission is '{which}'. List them with: {app.command_line('permissions')}")
        for scope in scopes:
            saved.put(scope, None)
            app.screen.say(("Revoked: ", "dim"), scope)
        return app.screen.data({"revoked": scopes})
    if arguments.action != "list" or which:
        raise InputError("Write it as: permissions, or permissions revoke NUMBER")
    app.screen.data([{"scope": scope, "since": day} for scope, day in granted.items()])
    app.screen.table(((number, ACCENT), (str(granted[scope]), "dim"), scope) for number, scope in numbered.items())
    revoking = f"To take one back: {app.command_line('permissions', 'revoke', 'NUMBER')}"
    app.screen.say((revoking, "dim") if granted else "Nothing is always allowed.")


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
