"""A model step: brief the model, let it work, see that its files exist, and check their figures."""

from dataclasses import replace
from functools import partial
from typing import Any

from agent.documents.figures import Figure
from agent.engine.effects import StepContext, StepError
from agent.engine.expressions import TEMPLATE, as_text, task_of
from agent.engine.threads import in_thread
from agent.executor import replies
from agent.executor.briefing import COMPACT_SYSTEM, open_step, request_of, saves_reply
from agent.executor.conversation import Conversation, traits_of
from agent.executor.loop import ToolLoop
from agent.executor.recalling import recall_for
from agent.executor.services import Services
from agent.executor.tool_calls import QUERYING, call_tool, is_built_on
from agent.executor.window import clip
from agent.models.base import ToolSpec
from agent.small import sections
from agent.small.answer_form import fill_in, form_in
from agent.tools.edit import WriteFileTool
from agent.writing import checking
from agent.writing.furnishing import furnish
from agent.writing.placeholders import known_in
from agent.writing.revision import revise, text_before

MOST_REMINDERS = 2
MOST_REPAIRS = 2
REPLY_IS_IT = "The model's reply is the document itself."
LOOKING_TOOLS = ("read_file", "query_data")


async def run_model_step(services: Services, context: StepContext) -> str:
    if "revises" in context.step.stored_spec:
        return await revise(services, context)
    if "question" in context.step.stored_spec:  # an answer changes no file
        services = replace(services, default_tools=tuple(name for name in LOOKING_TOOLS if name in services.registry))
    query = f"{task_of(context.state)} {as_text(context.get('prompt'))}"[:4_000]
    traits = await traits_of(services, context)
    memories = await recall_for(services, context, traits, query, ["lesson", "metric", "figure", "note"])
    opening = await context.value("opening", partial(open_step, services, context, traits, memories))
    conversation = Conversation(
        context,
        services.model,
        traits,
        opening["system"],
        purpose="reply",
        tools=[ToolSpec(**tool) for tool in opening["tools"]],
        web_search=services.web_search and traits.web_search,
    )
    conversation.say(opening["prompt"], recorded=True)
    return await _Work(services, context, conversation, opening).finish()


class _Work:
    def __init__(
        self, services: Services, context: StepContext, conversation: Conversation, opening: dict[str, Any]
    ) -> None:
        self._services, self._context, self._conversation = services, context, conversation
        self._loop = ToolLoop(services, context, conversation, opening)
        self._material = None if self._loop.has_tools else opening["material"]
        self._saved: str | None = None  # the reply that stands as the step's one file
        self._stands = False  # asked for a revision, the model only remarked on the document

    async def finish(self) -> str:
        context = self._context
        answer = await self._draft()
        await self._require_data()
        answer = await self._require_files(answer)
        names = await context.value("documents", self._list_documents)
        for _ in range(MOST_REPAIRS):
            if self._stands or not names or not (flagged := await checking.unsupported(self._services, context, names)):
                break
            answer = await self._repair(answer, flagged)
        is_the_document = self._saved is not None and not {*context.products()} <= self._loop.written
        if (names or context.state.created.kind == "task") and not is_the_document:
            await checking.check_answer(self._services, context, answer, about_files=bool(names or context.products()))
        if names:
            known = None
            if context.state.created.details.get("use_case"):
                compact = self._conversation.traits.compact
                known = await in_thread(known_in, context.state, self._services.cache, compact=compact)
            await checking.seal(self._services, context, names, partial(furnish, context, known))
        return answer

    async def _list_documents(self) -> list[str]:
        return checking.documents_of(self._context)

    async def _draft(self) -> str:
        if self._material:
            return await sections.write_sections(self._context, self._material, partial(self._aside, "section"))
        is_steered = self._conversation.traits.needs_steering and self._loop.has_tools
        if is_steered and (form := form_in(TEMPLATE.sub("", request_of(self._context, filled_in=False)))):
            return await self._loop.run(until_result=True) or await fill_in(self._conversation, form, self._tables())
        return await self._loop.run()

    def _aside(self, purpose: str) -> Conversation:
        """A fresh, short conversation, for one small question."""
        return Conversation(
            self._context, self._services.model, self._conversation.traits, COMPACT_SYSTEM, purpose=purpose
        )

    def _tables(self) -> list[dict[str, Any]]:
        """The results so far that are a query's."""
        calls = (call for call in self._context.step.effects("tool") if call.intent.name in QUERYING)
        queried = {id(call.outcome.output) for call in calls if call.outcome}
        return [result for result in self._loop.results if id(result) in queried and isinstance(result, dict)]

    async def _require_data(self) -> None:
        """Analysis of data that is not there is worse than none."""
        tables = self._tables()
        found_nothing = len(tables) == len(self._loop.results) and all(table.get("rows") == [] for table in tables)
        if tables and found_nothing and is_built_on(self._context):
            await self._context.fail_once("Every query of this step found no rows, so there is nothing to analyse.")

    async def _require_files(self, answer: str) -> str:
        reminders = 0
        while True:
            why = "The document was put together from its sections." if self._material else REPLY_IS_IT
            answer = await self._save_reply(answer, why) or answer
            is_settled = self._saved is not None or self._stands
            written = self._loop.written | ({*self._context.products()} if is_settled else set())
            if not (missing := ", ".join(name for name in self._context.products() if name not in written)):
                return answer
            if (reminders := reminders + 1) % (MOST_REMINDERS + 1) == 0:
                said = f" It said: {clip(answer.strip(), 150)}" if answer.strip() else ""
                await self._context.fail_once(
                    f"The model did not write {missing}, although it was reminded twice.{said}"
                )
            self._context.decide("repair", f"Ask again for {missing}", "The model ended its turn without writing it.")
            how = "Write it with your tools." if self._loop.can_write else "Reply with its full text and nothing else."
            self._conversation.say(f"{missing} does not exist: nothing has written it. {how}")
            answer = await self._loop.run()

    async def _save_reply(self, answer: str, why: str) -> str | None:
        """If the model's final text holds the step's one file, and no tool wrote that file, save it and return it."""
        if not saves_reply(self._context) or (name := self._context.products()[0]) in self._loop.written:
            return None
        text = replies.document_in(answer, name)
        if self._saved is None and (earlier := text_before(self._context, name)) is not None:
            if text and not replies.is_a_revision(text, earlier, could_write=self._loop.can_write):
                text = None
            self._stands = text is None and not replies.is_a_claim(answer.strip(), name)
        if text is None:
            return None
        document = answer if answer.strip() == text else text
        if text + "\n" == self._saved:
            return document
        outcome = await call_tool(
            self._services, self._context, WriteFileTool(), {"path": name, "content": text + "\n"}, why
        )
        if outcome.error is not None:
            raise StepError(outcome.error)
        self._saved = text + "\n"
        return document

    async def _repair(self, answer: str, flagged: dict[str, list[Figure]]) -> str:
        listed = [f'- {name}: "{f.text}" in: {f.sentence[:200]}' for name in flagged for f in flagged[name]][:40]
        why = "No tool result, input or word of the user supports them."
        self._context.decide("repair", "Send the unsupported figures back to the model", why, listed)
        traits, saved = self._conversation.traits, self._saved
        is_long = saved and (self._material or len(saved) > replies.SHORT_DOCUMENT)
        if (self._material or traits.needs_steering) and saved and is_long and self._context.products()[0] in flagged:
            answer = await sections.repair(self._aside("repair"), saved, flagged[self._context.products()[0]])
            await self._save_reply(answer, "Unsupported figures were removed, or marked as assumptions.")
            return answer
        how = "Change the file with your tools." if saved is None else "Reply with the whole corrected text."
        self._conversation.say(
            "Nothing supports these:\n" + "\n".join(listed) + "\n"
            f"For each: compute it with a tool, or plainly call it a target or an assumption, or remove it. {how}"
        )
        revised = await self._loop.run()
        if saved is None or {*self._context.products()} <= self._loop.written:
            return revised
        if not replies.is_a_correction(revised, saved):
            return answer
        return await self._save_reply(revised, "The model's reply is the corrected document.") or answer
