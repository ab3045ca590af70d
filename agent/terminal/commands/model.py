"""The `/model` command."""

from argparse import Namespace
from dataclasses import replace

from agent.errors import InputError
from agent.models import machine
from agent.models.choose import resolve_spec
from agent.models.providers import PROVIDERS, Provider, is_local, provider_of
from agent.terminal.app import App
from agent.terminal.screen import ACCENT


async def model(app: App, arguments: Namespace) -> None:
    if arguments.model:
        _switch_to(app, resolve_spec(arguments.model))
        return
    app.screen.say("The model is ", (app.session.model, ACCENT), ". To change it:")
    local = "no key" if machine.has_local_engine() else "its engine is not installed"
    rows = [*map(_row, PROVIDERS.values()), ("local[:REPO]", f"a small model on this computer; {local}")]
    app.screen.table((((f"/model {form}", ACCENT), (about, "dim")) for form, about in rows), indent="  ")


def _switch_to(app: App, spec: str) -> None:
    session, provider = app.session, provider_of(spec)
    if provider and not (provider.key_variable or provider.has_server):
        raise InputError(f"{spec} needs a key. Put {provider.usual_key} in {session.sources.own_env}.")
    if is_local(spec):
        machine.require_engine()
    session.settings = replace(session.settings, model=spec, flagged=session.settings.flagged | {"model"})
    app.screen.say("The model is now ", (spec, ACCENT), ", also for runs that you resume.")


def _row(provider: Provider) -> tuple[str, str]:
    """How it is named, and what that gives."""
    if provider.default_id is None:
        return f"{provider.name}:ID", provider.about
    key = "its key is set" if provider.key_variable else f"needs {provider.usual_key}"
    return f"{provider.name}[:ID]", f"{provider.default_id} by default; {key}"
