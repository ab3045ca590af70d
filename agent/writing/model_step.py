"""A model step: brief the model, let it work, see that its files exist, and check their figures."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from agent.documents.metrics.result import MetricResult
from agent.documents.update.bound import citations_in
from agent.documents.update.sheet import ids_line
from agent.engine.effects import StepContext
from agent.engine.expressions import as_text, task_of
from agent.engine.outcomes import StepError
from agent.engine.scheduler import ancestors
from agent.engine.threads import in_thread
from agent.executor.conversation import Conversation, start_conversation, traits_of
from agent.executor.looking import looking_tools
from agent.executor.opening import STEP_OPENING, StepOpening
from agent.executor.recalling import recall_for
from agent.executor.services import Services
from agent.executor.structured import Structured, ask_for_value, how_to_reply
from agent.executor.tool_loop import GIVE_UP, start_tool_loop
from agent.executor.window import clip
from agent.models.base import Reply
from agent.run.documents import ANSWER, DOCUMENTS, Citation, Figure, FiguresByFile
from agent.run.steps import ModelStep
from agent.run.stored import Json
from agent.tools.conduct import Does
from agent.tools.edit import WriteFileTool
from agent.writing import checking, mending, replies
from agent.writing.blank_files import is_blank, may_be_blank
from agent.writing.briefing import can_write, is_answer_checked, open_step, saves_reply
from agent.writing.company_draft import CompanyDraft, company_draft, with_draft
from agent.writing.data_check import accepted
from agent.writing.for_reviewer import record_message, split_message
from agent.writing.furnishing import Furnisher
from agent.writing.mending import Fault
from agent.writing.placeholders import Placeholders
from agent.writing.revision import text_before
from agent.writing.settling import Settler
from agent.writing.tool_step import is_built_on, tell_findings

MOST_REMINDERS = 2
MOST_REPAIRS = 2


async def run_model_step(services: Services, context: StepContext) -> Any:
    spec = context.step.spec.as_kind(ModelStep)
    query = f"{task_of(context.state)} {as_text(context.fill(spec.prompt))}"[:4_000]
    traits = await traits_of(services, context)
    memories = await recall_for(services, context, traits, query, ["lesson", "metric", "figure", "note"])
    draft = await company_draft(services, context)

    async def open_with_draft() -> StepOpening:
        opening = await open_step(services, context, traits, memories)
        return with_draft(opening, draft) if draft else opening

    opening = await context.record(STEP_OPENING, open_with_draft)
    web_search = services.web_search and traits.web_search
    conversation = start_conversation(
        services,
        context,
        traits,
        opening.system,
        purpose="reply",
        tools=opening.tools,
        web_search=web_search,
        hears_remarks=True,
    )
    conversation.say(opening.prompt, recorded=True)
    writer = services.strategy_for(traits).choose(Writer)(services, context, conversation, opening, draft)
    return await writer.run()


async def run_follow_up(services: Services, context: StepContext) -> Any:
    """For a question that an earlier release added to a run. The model can only look."""
    looking = [name for name in looking_tools(services) if services.conduct_of(name).draws_to is None]
    return await run_model_step(replace(services, default_tools=tuple(looking)), context)


@dataclass(frozen=True)
class Shortfall:
    """Files that a step still owes."""

    files: str
    cause: str  # for the trace
    reminder: str  # for the model
    failure: str  # for the user, when reminders have not helped


class Writer:
    """Takes a model that has been briefed to its answer and its checked files."""

    can_renew = True  # the model can be handed the last period's text, to bring up to date

    def __init__(
        self,
        services: Services,
        context: StepContext,
        conversation: Conversation,
        opening: StepOpening,
        draft: CompanyDraft | None,
    ) -> None:
        self._services, self._context, self._conversation, self._opening = services, context, conversation, opening
        self._company_draft = draft
        self._loop = start_tool_loop(services, context, conversation, opening)
        self._loop.before_running = lambda: self._settle(list(self._loop.written))
        self._settler = Settler(services, context, self._write_again)
        self._can_write = can_write(services, self._loop.tool_names)
        self._message = ""  # for the reviewer
        self._saved: str | None = None  # the reply that stands as the step's one file
        self._is_rewritten = False  # that file is no longer the reply as it came
        self._why_unsaved: str | None = None  # the last reply, which would have replaced a file
        self._left_alone: set[str] = set()  # flagged sentences that the model was shown, and did not change
        self._is_left_as_it_was = False  # asked for a revision, the model only remarked on the document

    async def run(self) -> Any:
        """The model's final text or, in a step with a schema, its value."""
        schema = self._context.step.spec.schema_of_output
        if schema is None:
            return await self._write()
        if self._context.products():
            give = partial(self._give_data_about, await self._write(), schema)
            return await accepted(self._services, self._context, schema, give)
        data = await accepted(self._services, self._context, schema, partial(self._give_data, schema))
        if self._loop.written:
            await self._seal(await self._context.record(DOCUMENTS, self._list_documents))
        return data

    async def _give_data(self, schema: Json) -> Structured:
        """All of the model's work in a step that has a schema and produces no file. A retry calls it again."""
        may_search = self._services.web_search and self._conversation.traits.web_search
        if not (self._own_tools() or may_search):
            self._conversation.say(how_to_reply(schema))
            return await ask_for_value(self._conversation, schema, check=self._services.value_check)
        self._conversation.say(f"Use your tools first, if the answer needs them.\n{how_to_reply(schema)}")
        return await ask_for_value(self._conversation, schema, await self._loop.run(), self._services.value_check)

    async def _give_data_about(self, answer: str, schema: Json) -> Structured:
        """The value of a step that has written its files. They may have been made outside this conversation."""
        has_spoken = any(isinstance(message, Reply) for message in self._conversation.history)
        written = "" if has_spoken else f"You wrote:\n{clip(answer, self._conversation.traits.window // 4)}\n\n"
        self._conversation.say(f"{written}The files are saved. {how_to_reply(schema)}")
        return await ask_for_value(self._conversation, schema)

    async def _write(self) -> str:
        answer = await self._draft()
        await self._require_data()
        answer = await self._require_files(answer)
        documents = await self._context.record(DOCUMENTS, self._list_documents)
        if documents:
            await self._settle(documents)
            answer = await self._repair_figures(answer, documents)
        answer = await self._without_markup(answer)
        for finding in self._loop.findings:
            if finding.conduct.checks_an_input:
                tell_findings(self._context, finding.output)
        await self._check_answer(answer, documents)
        if documents:
            await self._seal(documents)
            said = await self._settler.answer(self._message) or ("" if self._is_reply_the_file() else answer)
            await record_message(self._services, self._context, said)
        return answer

    async def _draft(self) -> str:
        return await self._work()

    async def _work(self) -> str:
        """The model's next final reply, without what it says to the reviewer unless that is all."""
        reply, message = split_message(await self._loop.run())
        self._message = message or self._message
        return reply or (message if self._loop.written else "")

    def _tables(self) -> list[Json]:
        """The results so far that are a query's."""
        outputs = (finding.output for finding in self._loop.findings if finding.conduct.gives_rows)
        return [output for output in outputs if isinstance(output, dict)]

    async def _require_data(self) -> None:
        """Analysis of data that is not there is worse than none."""
        tables = self._tables()
        found_nothing = len(tables) == len(self._loop.findings) and all(table.get("rows") == [] for table in tables)
        if tables and found_nothing and is_built_on(self._context):
            await self._context.fail_once("Every query of this step found no rows, so there is nothing to analyse.")

    async def _require_files(self, answer: str) -> str:
        reminders = 0
        while True:
            answer = await self._save_reply(answer, self._why_saved()) or answer
            shortfall = await self._shortfall(answer)
            if shortfall is None:
                return answer
            reminders += 1
            if reminders % (MOST_REMINDERS + 1) == 0:
                await self._context.fail_once(shortfall.failure)
            self._context.decide("repair", f"Ask again for {shortfall.files}", shortfall.cause)
            self._conversation.say(shortfall.reminder)
            answer = await self._work()

    async def _shortfall(self, answer: str) -> Shortfall | None:
        said = f" It said: {clip(answer.strip(), 150)}" if answer.strip() else ""
        if missing := ", ".join(self._missing_files()):
            failure = f"The model did not write {missing}, although it was reminded twice."
            if self._why_unsaved:
                cause = "Its reply could not take the place of the file."
                return Shortfall(missing, cause, self._why_unsaved, f"{failure} It was told: {self._why_unsaved}")
            how = "Write it with your tools." if self._can_write else "Reply with its full text and nothing else."
            reminder = f"{missing} does not exist: nothing has written it. {how}"
            return Shortfall(missing, "The model ended its turn without writing it.", reminder, failure + said)
        if blank := ", ".join(await self._blank_files()):
            failure = f"The model left {blank} empty, although it was reminded twice.{said}"
            reminder = f"{blank} is empty. Write its full text with your tools."
            return Shortfall(blank, "The model wrote it with nothing in it.", reminder, failure)
        return None

    async def _blank_files(self) -> list[str]:
        """By the stored copies of what the calls wrote, since on a replay the folder already has what came later."""
        blank = []
        for name in self._context.products():
            if name in self._loop.written and not may_be_blank(name):
                content = await self._context.content(self._loop.written[name])
                if content is not None and is_blank(content):
                    blank.append(name)
        return blank

    def _why_saved(self) -> str:
        """What the trace says of a file that was made from the draft."""
        return "The model's reply is the document itself."

    def _missing_files(self) -> list[str]:
        if self._saved is not None or self._is_left_as_it_was:
            return []
        return [name for name in self._context.products() if name not in self._loop.written]

    def _is_reply_the_file(self) -> bool:
        """Whether a reply was saved as the step's file, and no tool has written that file since."""
        return self._saved is not None and not set(self._context.products()) <= self._loop.written.keys()

    async def _save_reply(self, answer: str, why: str) -> str | None:
        """If the model's final text holds the step's one file, and no tool wrote that file, save it and return it."""
        self._why_unsaved = None
        if not saves_reply(self._context):
            return None
        (name,) = self._context.products()
        if name in self._loop.written:
            return None
        text = self._document_in(answer, name)
        if text is None:
            return None
        content = f"{text}\n"
        if content != self._saved:
            arguments = {"path": name, "content": content}
            outcome = await self._loop.call_for_model(WriteFileTool(), arguments, why)
            if outcome.error is not None:
                has_another_way = bool(self._loop.tool_names) and self._saved is None and outcome.ending != "declined"
                if not has_another_way:
                    raise StepError(outcome.error)
                self._why_unsaved = outcome.error
                return None
            self._saved, self._is_rewritten = content, False
        return answer if answer.strip() == text else text

    def _document_in(self, answer: str, name: str) -> str | None:
        """In a revision, a mere remark must not replace the document."""
        text = replies.document_in(answer, name)
        earlier = text_before(self._context, name)
        if earlier is None or self._saved is not None:
            return text
        if text and not replies.is_a_revision(text, earlier, could_write=self._can_write):
            text = None
        self._is_left_as_it_was = text is None and not replies.is_a_claim(answer.strip(), name)
        return text

    async def _list_documents(self) -> list[str]:
        return checking.documents_of(self._context, self._services.reading(self._context.state))

    async def _settle(self, names: list[str]) -> None:
        draft = self._company_draft
        await self._settler.files(names, lambda _, text: draft.filled_in(text) if draft else text, self._by_rule)

    def _by_rule(self, text: str) -> list[Citation]:
        return citations_in(text, self._company_draft.bound) if self._company_draft else []

    async def _write_again(self, name: str, text: str) -> None:
        why = "The model's text, with its citations worked out and any sentences that it mended."
        outcome = await self._loop.call_for_model(WriteFileTool(), {"path": name, "content": text}, why, by_rule=True)
        if outcome.error is not None:
            raise StepError(outcome.error)
        if self._is_reply_the_file() and name in self._context.products():
            self._saved, self._is_rewritten = text, True

    async def _repair_figures(self, answer: str, documents: list[str]) -> str:
        if self._is_left_as_it_was:
            return answer
        for _ in range(MOST_REPAIRS):
            flagged = self._to_send_back(await checking.unsupported(self._services, self._context, documents))
            if not flagged:
                break
            self._note_repair(flagged)
            if (mended := await self._send_back(answer, flagged)) is None:
                break
            answer = mended
        return answer

    def _to_send_back(self, flagged: FiguresByFile) -> FiguresByFile:
        """Not what rules wrote, nor what the model has already chosen to leave. Those flags are for a person."""
        draft = self._company_draft

        def is_open(figure: Figure) -> bool:
            return figure.sentence not in self._left_alone and not (draft and draft.has_written(figure))

        return {name: own for name, found in flagged.items() if (own := list(filter(is_open, found)))}

    def _note_repair(self, flagged: FiguresByFile) -> None:
        why = "No tool result, input or word of the user supports them."
        self._context.decide("repair", "Send the unsupported figures back to the model", why, mending.listed(flagged))

    async def _send_back(self, answer: str, flagged: FiguresByFile) -> str | None:
        """Has the sentences mended, and returns the step's answer as it then is. None if nothing was changed."""
        if not self._opening.may_cite:
            return await self._go_on_with(answer, flagged)
        faults = await checking.faults(self._services, self._context, flagged)
        has_tools = any(self._services.conduct_of(name).does is not Does.WRITES for name in self._own_tools())
        texts = await self._mend(faults, has_tools=has_tools)
        if texts is None:
            return await self._go_on_with(answer, flagged)
        left = [fault for at, fault in enumerate(faults[: mending.MOST_SENTENCES]) if at not in texts]
        self._left_alone.update(figure.sentence for fault in left for figure in fault.flagged)
        names = list(dict.fromkeys(faults[at].file for at in texts))
        if names and await self._settler.files(names, partial(mending.mended, faults, texts), self._by_rule):
            return answer
        return None

    def _own_tools(self) -> list[str]:
        return [name for name in self._loop.tool_names if name != GIVE_UP.name]

    async def _mend(self, faults: list[Fault], *, has_tools: bool) -> dict[int, str] | None:
        conversation = self._new_conversation("repair", mending.SYSTEM)
        return await mending.ask_to_mend(conversation, faults, self._sources(), has_tools=has_tools)

    async def _go_on_with(self, answer: str, flagged: FiguresByFile) -> str:
        """The dear way: the flags go into the step's own conversation, where the model has its tools."""
        saved = self._saved
        how = "Change the file with your tools." if saved is None else "Reply with the whole corrected text."
        self._conversation.say(
            "Nothing supports these:\n" + "\n".join(mending.listed(flagged)) + "\n"
            f"For each: compute it with a tool, or plainly call it a target or an assumption, or remove it. {how}"
        )
        revised = await self._work()
        if saved is None or not self._is_reply_the_file():
            answer = revised
        elif replies.is_a_correction(revised, saved):
            answer = await self._save_reply(revised, "The model's reply is the corrected document.") or answer
        if await self._blank_files():
            answer = await self._require_files(answer)
        await self._settle(list(dict.fromkeys([*self._context.products(), *self._loop.written])))
        return answer

    def _new_conversation(self, purpose: str, system: str, *, hears_remarks: bool = False) -> Conversation:
        """A fresh, short one, for one small question."""
        where = (self._services, self._context, self._conversation.traits)
        return start_conversation(*where, system, purpose=purpose, hears_remarks=hears_remarks)

    def _sources(self) -> str:
        """What a mended sentence may cite. A flag's reason has the value, so the company's facts are only named."""
        before = ancestors(self._context.state, self._context.step)
        results = [step.output for step in before if self._services.conduct_of(step.spec.tool_name or "").gives_rows]
        lines = []
        for result in [*(one for one in results if isinstance(one, dict)), *self._tables()]:
            lines.append(ids_line(cast(MetricResult, result)) or as_text(result.get("statement") or result))
        return "\n".join(dict.fromkeys(lines))

    async def _without_markup(self, answer: str) -> str:
        if self._is_reply_the_file():
            return self._saved.strip() if self._saved and self._is_rewritten else answer
        settled = await self._settler.answer(answer)
        if settled == answer or not (faults := await checking.faults_in_answer(self._services, self._context, settled)):
            return settled
        self._note_repair({ANSWER: [figure for fault in faults for figure in fault.flagged]})
        texts = await self._mend(faults, has_tools=False) or {}
        return await self._settler.answer(mending.mended(faults, texts, ANSWER, settled))

    async def _check_answer(self, answer: str, documents: list[str]) -> None:
        if self._is_reply_the_file():  # it is checked as a document
            return
        if self._context.step.spec.schema_of_output is not None:  # its value takes the answer's place
            return
        if documents or is_answer_checked(self._context):
            about_files = bool(documents or self._context.products())
            await checking.check_answer(self._services, self._context, answer, about_files=about_files)

    async def _seal(self, documents: list[str]) -> None:
        services, context = self._services, self._context
        strategy, placeholders = services.strategy_for(self._conversation.traits), None
        if context.state.details.use_case:
            kind = strategy.choose(Placeholders)
            placeholders = await in_thread(kind.of_run, context.state, services.cache, services.reading(context.state))
        await checking.seal(services, context, documents, strategy.choose(Furnisher)(context, placeholders).furnish)
