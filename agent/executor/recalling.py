"""What a step is reminded of, recorded so that the trace can show which memories shaped it."""

from functools import partial
from typing import TypedDict, cast

from agent.engine.effects import StepContext
from agent.engine.threads import in_thread
from agent.errors import StoreError
from agent.executor.services import Services
from agent.memory.recall import LEFT_OUT, recall
from agent.models.base import Traits
from agent.run.steps import ModelStep
from agent.run.stored import Json
from agent.run.values import Value

LESSONS_AND_METRICS = ("lesson", "metric")  # of no use to a step that can compute nothing


class Recalled(TypedDict):
    """A memory as a journal holds it. Its other stored keys are there too."""

    id: str
    kind: str
    text: str
    origin: str
    data: Json


RECALLED: Value[list[Recalled]] = Value("recall", list[Recalled])


class MemoryPicker:
    """Picks the memories for one step's prompt."""

    budget = 1_500  # tokens

    def __init__(self, services: Services, context: StepContext) -> None:
        self._memory = services.memory
        self._context = context

    async def look_up(self, query: str, kinds: list[str]) -> list[Recalled]:
        if self._memory is None:
            return []
        spec = self._context.step.spec
        if isinstance(spec, ModelStep) and spec.tools == []:
            kinds = [kind for kind in kinds if kind not in LESSONS_AND_METRICS]
        try:
            entries = await in_thread(recall, self._memory, query, budget_tokens=self.budget, kinds=kinds)
        except StoreError as error:
            notice = f"No memory or preference applies to this run. {error}"
            self._context.note("notice", notice, "Memory cannot be read.")
            return []
        found = []
        for entry in entries:
            if entry.id == LEFT_OUT:  # it is for the user, not for the model
                self._context.note("notice", entry.text, "Preferences have a limit, so that they cannot fill a prompt.")
            else:
                found.append(cast(Recalled, {"data": {}} | entry.to_json()))
        return found


async def recall_for(
    services: Services, context: StepContext, traits: Traits, query: str, kinds: list[str]
) -> list[Recalled]:
    picker = services.strategy_for(traits).choose(MemoryPicker)(services, context)
    found = await context.record(RECALLED, partial(picker.look_up, query, kinds))
    if found:
        what = f"Recall {len(found)} {'memory' if len(found) == 1 else 'memories'}"
        shown = [{"id": entry["id"], "kind": entry["kind"], "text": entry["text"]} for entry in found]
        context.decide("recall", what, _why_recalled(found), query[:300], shown)
    return found


def _why_recalled(found: list[Recalled]) -> str:
    preferences = sum(entry["kind"] == "preference" for entry in found)
    reasons = []
    if preferences:
        reasons.append(f"{preferences} saved preference(s) always apply")
    if others := len(found) - preferences:
        reasons.append(f"{others} other(s) share words with this work")
    return f"{'; '.join(reasons)}."
