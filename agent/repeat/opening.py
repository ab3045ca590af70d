"""What the runner does for a run that repeats earlier work: its opening question, its notices, its old inputs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from agent.engine import events as ev
from agent.engine.expressions import escape
from agent.engine.files import InputFile, file_hash
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError


def behind_question(added: list[ev.StepsAdded], text: str) -> list[ev.StepsAdded]:
    """The same steps, none of which starts until a person has said yes. No flag answers an approval."""
    name, taken = "data", {spec["id"] for event in added for spec in event.steps}
    while name in taken:
        name += "_"
    why = "Old data, or an old period, is never used without asking."
    question = {"id": name, "type": "approval", "description": "Check the data", "prompt": escape(text)}
    held = [
        replace(e, steps=[spec | {"depends_on": spec.get("depends_on") or [name]} for spec in e.steps]) for e in added
    ]
    return [ev.StepsAdded(steps=[question], origin="system", why=why), *held]


async def inherit_inputs(store: Store, created: ev.RunCreated) -> None:
    """An input that has changed or gone since the earlier run comes from that run's copy."""
    earlier = created.details["inputs_of"]
    for given in (InputFile(**fields) for fields in created.inputs):
        path = Path(given.path)
        if path.is_file() and await in_thread(file_hash, path) == given.sha256:
            continue
        if (content := await store.get_blob(earlier, given.sha256)) is None:
            raise InputError(
                f"{path} has changed or gone since run {earlier}, which kept no copy. Put it back, or give a new one: "
                f"journeyman rerun {earlier} --input PATH"
            )
        await store.put_blob(created.run_id, content)


class Notices:
    """An observer that passes on, once each, what the run and its steps have to tell the user."""

    def __init__(self, shown: list[str], show: Callable[[str], None]) -> None:
        self._shown, self._show = shown, show

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        for event in events:
            if isinstance(event, ev.RunCreated):
                self._pass_on(event.details.get("notices", ()))
            elif isinstance(event, ev.DecisionMade) and event.kind == "notice":
                self._pass_on([event.what])

    def on_text(self, step: str, delta: str | None) -> None:
        pass

    def _pass_on(self, notices: Sequence[str]) -> None:
        for notice in notices:
            if notice not in self._shown:
                self._shown.append(notice)
                self._show(notice)
