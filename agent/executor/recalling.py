"""What a step is reminded of, recorded so that the trace can show which memories shaped it."""

from typing import Any

from agent.engine.effects import StepContext
from agent.engine.threads import in_thread
from agent.errors import StoreError
from agent.executor.services import Services
from agent.models.base import Traits

BUDGET = 1_500  # tokens
COMPACT_BUDGET = 200
FOR_TOOLS = ("lesson", "metric")  # of no use to a step that can compute nothing


async def recall_for(
    services: Services, context: StepContext, traits: Traits, query: str, kinds: list[str]
) -> list[dict[str, Any]]:
    async def look_up() -> list[dict[str, Any]]:
        if services.memory is None:
            return []
        from agent.memory.recall import LEFT_OUT, recall

        budget = COMPACT_BUDGET if traits.compact else BUDGET
        wanted = [kind for kind in kinds if kind not in FOR_TOOLS or context.step.stored_spec.get("tools") != []]
        try:
            entries = await in_thread(recall, services.memory, query, budget_tokens=budget, kinds=wanted)
        except StoreError as error:
            context.note("notice", f"No memory or preference applies to this run. {error}", "Memory cannot be read.")
            return []
        for entry in entries:
            if entry.id == LEFT_OUT:  # it is for the user, not for the model
                context.note("notice", entry.text, "Preferences have a limit, so that they cannot fill a prompt.")
        return [{"data": {}} | entry.to_json() for entry in entries if entry.id != LEFT_OUT]

    found: list[dict[str, Any]] = await context.value("recall", look_up)
    if found:
        preferences = sum(entry["kind"] == "preference" for entry in found)
        reasons = [f"{preferences} saved preference(s) always apply"] * bool(preferences)
        reasons += [f"{len(found) - preferences} other(s) share words with this work"] * (len(found) > preferences)
        shown = [{key: entry[key] for key in ("id", "kind", "text")} for entry in found]
        what = f"Recall {len(found)} {'memory' if len(found) == 1 else 'memories'}"
        context.decide("recall", what, f"{'; '.join(reasons)}.", query[:300], shown)
    return found
