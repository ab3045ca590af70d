"""The `/model` command."""

from argparse import Namespace
from dataclasses import replace

from agent.errors import InputError
from agent.models.choose import resolve_spec
from agent.models.providers import PROVIDERS, Provider, provider_of
from agent.terminal.app import App
from agent.terminal.screen import ACCENT


async def model(app: App, arguments: Namespace) -> None:
    if arguments.model:
        _switch_to(app, resolve_spec(arguments.model))
        return
    app.screen.say("The model is ", (app.session.model, ACCENT), ". To change it:")
    rows = [*map(_row, PROVIDERS.values()), ("local[:REPO]", "a small model on this computer; no key")]
    app.screen.table((((f"/model {form}", ACCENT), (about, "dim")) for form, about in rows), indent="  ")


def _switch_to(app: App, spec: str) -> None:
    session, provider = app.session, provider_of(spec)
    if provider and not (provider.key_variable or provider.server_variable):
        raise InputError(f"{spec} needs a key. Put {provider.usual_key} in {session.sources.own_env}.")
    session.settings = replace(session.settings, model=spec, flagged=session.settings.flagged | {"model"})
    app.screen.say("The model is now ", (spec, ACCENT), ", also for runs that you resume.")


def _row(provider: Provider) -> tuple[str, str]:
    """How it is named, and what that gives."""
    if provider.default_id is None:
        return f"{provider.name}:ID", provider.about
    key = "its key is set" if provider.key_variable else f"needs {provider.usual_key}"
    return f"{provider.name}[:ID]", f"{provider.default_id} by default; {key}"
