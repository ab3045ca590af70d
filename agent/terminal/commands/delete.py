"""The `delete` command."""

from argparse import Namespace

from agent.coding.start import work_folder
from agent.terminal.app import App
from agent.terminal.deleting import delete_runs


async def delete(app: App, arguments: Namespace) -> None:
    run_id = await app.find(arguments.run)
    has_copy = work_folder(app.session.places.storage, run_id).exists()
    await delete_runs(app.session, await app.session.store(), [run_id])
    kept = "Its working copy is gone too." if has_copy else "Its files, and what it taught memory, are kept."
    app.current = None if app.current == run_id else app.current
    app.screen.data({"run_id": run_id, "deleted": True})
    app.screen.hang("", f"Deleted the record of run {run_id}. {kept}")
