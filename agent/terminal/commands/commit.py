"""The `commit` command."""

from argparse import Namespace

from agent.terminal.app import App
from agent.terminal.applied_changes import commit_each, to_commit


async def commit(app: App, arguments: Namespace) -> int:
    return await commit_each(app, await to_commit(app, arguments.run))
