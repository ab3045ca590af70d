"""A coding run's change, as a patch."""

from functools import partial

from agent.coding.git.patch import patch
from agent.coding.workspace import history
from agent.coding.workspace.applied import still_applied
from agent.coding.workspace.changes import load_from
from agent.coding.workspace.working_copy import project_of
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.run.details import RunKind


async def patch_of(store: Store, state: RunState) -> bytes:
    """What the run has applied or, if nothing, what the team last had. It is empty if that is no change."""
    if state.created.kind != RunKind.CODE:
        raise InputError(f"Run {state.run_id} is not a coding run. To compare two runs: journeyman compare RUN RUN")
    applied = still_applied(state)
    changes = applied.changes if applied and applied.changes else history.last_snapshot(state).changes
    if not changes:
        return b""
    loaded = await load_from(partial(store.get_blob, state.run_id), changes)
    return await in_thread(patch, project_of(state), loaded)
