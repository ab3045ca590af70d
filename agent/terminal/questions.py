"""Puts a run's questions to the person at the terminal."""

from agent.engine import runs
from agent.engine.driver import Answer
from agent.engine.state import RunState
from agent.engine.step_state import Question
from agent.engine.workflow_file import dump_workflow, parse_workflow
from agent.errors import InputError, JourneymanError
from agent.executor.prompts import joined
from agent.orchestrator.cards import card_of, plan_text
from agent.run.card import Card, ChangeBody, DocumentsBody, PlanBody
from agent.terminal import choices, keyboard, slash
from agent.terminal.app import App
from agent.terminal.attachments import Completions, attached
from agent.terminal.card_view import show_card, show_offers, show_review
from agent.terminal.change_view import show_diffs
from agent.terminal.document_view import Pages, document_pages
from agent.terminal.progress import ProgressLines
from agent.terminal.prompt import CtrlC, Prompt
from agent.terminal.steering import Steering

# The word before the cursor: for a kind of question, and for the text that a choice needs.
PROMPTS = {"permission": "allow", "unknown_outcome": "outcome", "input": "answer"}
TEXT_PROMPTS = {
    "drop": "step",
    "confirm": "numbers",
    "remove": "numbers",
    "correct": "N=TEXT",
    "revise": "change",
    "take": "files",
}


class Asker:
    def __init__(self, app: App, view: ProgressLines, steering: Steering) -> None:
        self._app, self._screen, self._view, self._steering = app, app.screen, view, steering
        self.seen: set[str] = set()
        self._prompt = Prompt(app.screen, Completions(), status=app.status_line)
        self._pages = Pages(app.screen, [])
        self._draft = ""

    @property
    def _state(self) -> RunState:
        assert self._view.state is not None
        return self._view.state

    async def __call__(self, question: Question) -> Answer | None:
        """None leaves the question open: Ctrl-D does only that, and Ctrl-C also pauses the steps that are running."""
        self.seen.add(question.id)
        self._view.hold()
        keyboard.discard_typed_ahead()
        try:
            card = card_of(question, self._state)
            await self._show(card)
            return await self._converse(question, card)
        except EOFError:
            return None
        except CtrlC:
            self._app.interrupt()
            return None
        finally:
            self._view.release()

    async def _show(self, card: Card) -> None:
        is_back, self._app.aside = self._app.aside == card.id, None
        self._pages, self._draft = Pages(self._screen, []), ""
        if isinstance(card.body, DocumentsBody):
            self._pages = show_review(self._screen, card, self._app.session.reading, with_work=not is_back)
        else:
            show_card(self._screen, card)
        if choices.free_choice(card) == "revise":
            await self._steering.recorded()
            late = self._steering.unheard() if card.kind == "review" else ""  # after a plan, its steps hear them
            typed = joined(late, self._steering.unsent(), by="\n")
            if len(typed) > 1 and choices.is_in_own_words(card, typed):  # what came before a question never answers it
                self._draft = typed
            if late and self._draft:
                self._screen.hang("", ("The model had finished before you sent this. Enter sends it now.", "yellow"))

    async def _converse(self, question: Question, card: Card) -> Answer | None:
        show_offers(self._screen, card, self._pages.left)
        while not self._app.leaving:
            draft, self._draft = self._draft, ""
            typed = await self._prompt.read(PROMPTS.get(card.kind, card.kind), draft=draft)
            try:
                if slash.is_command(typed):
                    await slash.run(self._app, typed, during_question=True)
                elif not typed and self._pages.left:
                    self._pages.show_next()
                elif self._is_a_message(card, typed, is_repeated=typed == draft):
                    self._app.waiting.appendleft(typed)
                    self._app.aside = card.id
                    return None
                elif answer := await self._answer(card, *choices.understand(card, typed)):
                    _refuse_slip(card, answer, typed)
                    runs.answer_event(question, answer.choice, answer.text)  # refuses here what the driver would
                    self._app.session.note_answer(question, answer.choice)
                    return answer
                show_offers(self._screen, card, self._pages.left)
            except JourneymanError as error:
                self._screen.hang("", (str(error), "yellow"))
        raise CtrlC

    def _is_a_message(self, card: Card, typed: str, *, is_repeated: bool) -> bool:
        """Words at a review of documents may as well be a question, so the conversation's model gets them."""
        if choices.free_choice(card) != "revise" or len(typed) < 2 or not choices.is_in_own_words(card, typed):
            return False
        if choices.is_a_slip(typed) and not is_repeated:
            self._draft = typed
            raise InputError(f"'{typed}' is none of the choices. Press Enter to send it to the model as it is.")
        if self._app.in_menu and isinstance(card.body, DocumentsBody):
            return True
        if attached(typed)[1]:
            raise InputError("A run keeps the files that it began with. Reject this, and ask again with the file.")
        return False

    async def _answer(self, card: Card, choice: str, words: str) -> Answer | None:
        """None if the question is still to be answered."""
        match card.body, choice:
            case ChangeBody() as change, "view":
                show_diffs(self._screen, change.changes)
                return None
            case DocumentsBody() as documents, "view":
                self._pages = document_pages(self._screen, documents, self._app.session.reading)
                self._pages.show_next()
                return None
            case PlanBody() as plan, "edit":
                return await _edited(plan)
            case PlanBody() as plan, "drop":
                words = words or await self._read_text_for(choice)
                return _without_steps(plan, words) if words else None
        if choices.needs_text(card, choice) and not words:
            words = await self._read_text_for(choice)
            if not words:
                return None
        return Answer(choice, words or None)

    async def _read_text_for(self, choice: str) -> str:
        return await self._prompt.read(TEXT_PROMPTS.get(choice, choice))


def _refuse_slip(card: Card, answer: Answer, typed: str) -> None:
    choice = card.choice(answer.choice)
    if choice and choice.warning and typed.lower() != choice.name:
        raise InputError(f"{choice.warning} To go on all the same, type: {choice.name}")


async def _edited(plan: PlanBody) -> Answer:
    shown = plan_text(plan)
    edited = await keyboard.edit_text(shown, "plan.yaml")
    if edited.strip() in ("", shown.strip()):
        raise InputError("The plan was not changed.")
    return Answer("edit", edited)


def _without_steps(plan: PlanBody, names: str) -> Answer:
    workflow = choices.without(plan.workflow, choices.step_names(names))
    return Answer("edit", dump_workflow(parse_workflow(workflow)))
