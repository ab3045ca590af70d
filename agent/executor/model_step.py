"""A model step: brief the model, let it work, see that its files exist, and check their figures."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from agent.documents.figures import Figure
from agent.engine.effects import StepContext, StepError
from agent.engine.expressions import as_text, task_of
from agent.executor import compact_writing, documents
from agent.executor.answer_form import fill_in, form_in
from agent.executor.briefing import COMPACT_SYSTEM, open_step, request_of, saves_reply
from agent.executor.conversation import Conversation, traits_of
from agent.executor.furnishing import furnish
from agent.executor.loop import ToolLoop
from agent.executor.recalling import recall_for
from agent.executor.revision import revise
from agent.executor.tool_calls import call_tool, has_no_rows, is_built_on
from agent.executor.workbench import Workbench
from agent.models.base import ToolSpec
from agent.tools.edit import WriteFileTool

MOST_REMINDERS = 2
MOST_REPAIRS = 2
LOOKING_TOOLS = ("read_file", "query_data")
SHORT_DOCUMENT = 600  # characters; cheap to write again
CLAIM = re.compile(
    r"\b(?:sav(?:e|ed|ing)|wr(?:ite|ote|itten|iting)|creat(?:e|ed)|generated|stored|updated|produced|attached|ready|"
    r"done|see|find)\b",
    re.IGNORECASE,
)


async def run_model_step(bench: Workbench, context: StepContext) -> str:
    if "revises" in context.step.spec:
        return await revise(bench, context)
    if "question" in context.step.spec:  # an answer changes no file
        bench = replace(bench, default_tools=tuple(name for name in LOOKING_TOOLS if name in bench.registry))
    query = f"{task_of(context.state)} {as_text(context.get('prompt'))}"[:4_000]
    traits = await traits_of(bench, context)
    memories = await recall_for(bench, context, traits, query, ["lesson", "metric", "figure", "note"])
    opening = await context.value("opening", partial(open_step, bench, context, traits, memories))
    conversation = Conversation(
        context,
        bench.model,
        traits,
        opening["system"],
        purpose="reply",
        tools=[ToolSpec(**tool) for tool in opening["tools"]],
        web_search=bench.web_search and traits.web_search,
    )
    conversation.say(opening["prompt"], recorded=True)
    return await _Work(bench, context, conversation, opening).finish()


class _Work:
    def __init__(
        self, bench: Workbench, context: StepContext, conversation: Conversation, opening: dict[str, Any]
    ) -> None:
        self._bench, self._context, self._conversation = bench, context, conversation
        self._loop = ToolLoop(bench, context, conversation, opening)
        self._material = None if self._loop.has_tools else opening["material"]
        self._saved: str | None = None  # the reply that stands as the step's one file

    async def finish(self) -> str:
        context = self._context
        answer = await self._draft()
        await self._require_data()
        answer = await self._require_files(answer)
        names = await context.value("documents", self._list_documents)
        for _ in range(MOST_REPAIRS):
            if not names or not (flagged := await documents.unsupported(self._bench, context, names)):
                break
            answer = await self._repair(answer, flagged)
        if names:
            await documents.seal(self._bench, context, names, partial(furnish, context))
        elif context.state.created.kind == "task" and not context.products():
            await documents.check_answer(self._bench, context, answer)
        return answer

    async def _list_documents(self) -> list[str]:
        return documents.documents_of(self._context)

    async def _draft(self) -> str:
        if self._material:
            return await compact_writing.write_sections(self._context, self._material, partial(self._aside, "section"))
        if self._conversation.traits.compact and self._loop.has_tools and (form := form_in(request_of(self._context))):
            return await self._loop.run(until_result=True) or await fill_in(
                self._conversation, form, self._loop.results
            )
        return await self._loop.run()

    def _aside(self, purpose: str) -> Conversation:
        """A fresh, short conversation, for one small question."""
        return Conversation(
            self._context, self._bench.model, self._conversation.traits, COMPACT_SYSTEM, purpose=purpose
        )

    async def _require_data(self) -> None:
        """Analysis of data that is not there is worse than none."""
        results = self._loop.results
        if results and all(map(has_no_rows, results)) and is_built_on(self._context):
            await self._context.fail_once("Every query of this step found no rows, so there is nothing to analyse.")

    async def _require_files(self, answer: str) -> str:
        reminders = 0
        while True:
            await self._save_reply(answer)
            written = self._loop.written | ({*self._context.products()} if self._saved is not None else set())
            if not (missing := ", ".join(name for name in self._context.products() if name not in written)):
                return answer
            if (reminders := reminders + 1) % (MOST_REMINDERS + 1) == 0:
                await self._context.fail_once(f"The model did not write {missing}, although it was reminded twice.")
            self._context.decide("repair", f"Ask again for {missing}", "The model ended its turn without writing it.")
            how = "Write it with your tools." if self._loop.can_write else "Reply with its full text and nothing else."
            self._conversation.say(f"{missing} does not exist: nothing has written it. {how}")
            answer = await self._loop.run()

    async def _save_reply(self, answer: str, why: str = "The model's reply is the document itself.") -> None:
        """If the model's final text is the step's one file, and no tool wrote that file, save it."""
        if not saves_reply(self._context) or (name := self._context.products()[0]) in self._loop.written:
            return
        text = re.sub(r"\A\s*```\w*\n(.*)\n```\s*\Z", r"\1", answer, flags=re.DOTALL).strip()
        if is_a_claim(text, name) or text + "\n" == self._saved:
            return
        outcome = await call_tool(
            self._bench, self._context, WriteFileTool(), {"path": name, "content": text + "\n"}, why
        )
        if outcome.error is not None:
            raise StepError(outcome.error)
        self._saved = text + "\n"

    async def _repair(self, answer: str, flagged: dict[str, list[Figure]]) -> str:
        listed = [f'- {name}: "{f.text}" in: {f.sentence[:200]}' for name in flagged for f in flagged[name]][:40]
        why = "No tool result, input or word of the user supports them."
        self._context.decide("repair", "Send the unsupported figures back to the model", why, listed)
        traits, saved = self._conversation.traits, self._saved
        is_long = saved and (self._material or len(saved) > SHORT_DOCUMENT)
        if traits.compact and saved and is_long and self._context.products()[0] in flagged:
            answer = await compact_writing.repair(self._aside("repair"), saved, flagged[self._context.products()[0]])
            await self._save_reply(answer, "Unsupported figures were removed, or marked as assumptions.")
            return answer
        how = "Change the file with your tools." if saved is None else "Reply with the whole corrected text."
        self._conversation.say(
            "Nothing supports these:\n" + "\n".join(listed) + "\n"
            f"For each: compute it with a tool, or plainly call it a target or an assumption, or remove it. {how}"
        )
        revised = await self._loop.run()
        if saved is not None and len(revised) < len(saved) / 4 and len(saved) > SHORT_DOCUMENT:
            return answer  # a remark about the document, not the document
        await self._save_reply(revised, "The model's reply is the corrected document.")
        return revised


def is_a_claim(text: str, name: str) -> bool:
    """Whether a reply talks about the file ("I saved report.md") instead of being it."""
    opening = text.partition("\n")[0].lower()
    if opening.startswith("#") and "\n" in text:
        return False
    about_it = name.lower() in opening or re.search(r"\b(?:file|document|report|note|it)\b", opening)
    if name.lower() in opening and CLAIM.search(opening):
        return True
    brief = len(text) < 300 and not re.search(r"\d", text)
    return not text or bool(brief and CLAIM.search(opening) and (about_it or len(text) < 20))
