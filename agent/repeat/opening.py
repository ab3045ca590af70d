"""What the runner does for a run that repeats earlier work: its opening question, its notices, its old inputs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from agent.engine import events as ev
from agent.engine import kept_files
from agent.engine.expressions import escape
from agent.engine.files import InputFile
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.errors import InputError
from agent.run.details import Details
from agent.run.steps import Approval, held_back, id_of


def behind_question(added: list[ev.StepsAdded], text: str) -> list[ev.StepsAdded]:
    """The same steps, none of which starts until a person has said yes. No flag answers an approval."""
    name, taken = "data", {id_of(stored) for event in added for stored in event.steps}
    while name in taken:
        name += "_"
    why = "Old data, or an old period, is never used without asking."
    question = Approval(id=name, description="Check the data", prompt=escape(text)).stored()
    held = [replace(event, steps=[held_back(stored, [name]) for stored in event.steps]) for event in added]
    return [ev.StepsAdded(steps=[question], origin="system", why=why), *held]


async def inherit_inputs(store: Store, created: ev.RunCreated) -> None:
    """An input that has changed or gone since the earlier run comes from that run's copy."""
    earlier = Details.read(created.details).inputs_of
    if earlier is None:
        return
    for given in (InputFile(**fields) for fields in created.inputs):
        if await kept_files.is_unchanged(given):
            continue
        if not await kept_files.share(store, earlier, created.run_id, given.sha256):
            raise InputError(
                f"{given.path} has changed or gone since run {earlier}, which kept no copy. "
                f"Put it back, or give a new one: journeyman rerun {earlier} --input PATH"
            )


class Notices:
    """An observer that passes on, once each, what the run and its steps have to tell the user."""

    def __init__(self, shown: list[str], show: Callable[[str], None]) -> None:
        self._shown, self._show = shown, show

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        for event in events:
            if isinstance(event, ev.RunCreated):
                self._pass_on(state.details.notices)
            elif isinstance(event, ev.DecisionMade) and event.kind == "notice":
                self._pass_on([event.what])

    def on_text(self, step: str, delta: str | None) -> None:
        pass

    def _pass_on(self, notices: Sequence[str]) -> None:
        for notice in notices:
            if notice not in self._shown:
                self._shown.append(notice)
                self._show(notice)
