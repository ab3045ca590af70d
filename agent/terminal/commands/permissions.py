"""The `permissions` command."""

from argparse import Namespace

from agent.errors import InputError
from agent.terminal.app import App
from agent.terminal.screen import ACCENT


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
