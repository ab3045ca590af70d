"""The `/model` command."""

from argparse import Namespace
from dataclasses import replace

from agent.errors import InputError
from agent.models.choose import DEFAULT_IDS, KEY_VARIABLES, key_variable, resolve_spec
from agent.terminal.app import App
from agent.terminal.screen import ACCENT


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
