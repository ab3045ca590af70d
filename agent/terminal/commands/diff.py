"""The `diff` command."""

import sys
from argparse import Namespace

from agent.coding.patches import patch_of
from agent.terminal.app import App
from agent.terminal.change_view import DIFF_STYLES


async def diff(app: App, arguments: Namespace) -> None:
    state, screen = await app.state(arguments.run), app.screen
    patch = await patch_of(await app.session.store(), state)
    if not patch:
        screen.warn(f"Run {state.run_id} has changed no file.")
    if screen.as_json:
        screen.data({"run_id": state.run_id, "patch": patch.decode(errors="replace")})
    elif sys.stdout.isatty():
        with screen.console:  # one write
            for line in patch.decode(errors="replace").split("\n")[:-1]:
                screen.say((line.removesuffix("\r"), DIFF_STYLES.get(line[:1], "")))
    else:  # byte for byte, or it would not apply
        sys.stdout.flush()
        sys.stdout.buffer.write(patch)
        sys.stdout.buffer.flush()
