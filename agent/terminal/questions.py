"""Puts a run's questions to the person at the terminal."""

import re
from pathlib import Path

from agent.documents.text import read_text
from agent.engine import runs
from agent.engine.driver import Answer
from agent.engine.state import RunState
from agent.engine.step_state import Question
from agent.engine.workflow_file import dump_workflow, parse_workflow
from agent.errors import InputError, JourneymanError
from agent.orchestrator.cards import card_of, plan_text
from agent.run.card import Card, ChangeBody, DocumentsBody, PlanBody
from agent.terminal import choices, keyboard, slash
from agent.terminal.app import App
from agent.terminal.attachments import Completions
from agent.terminal.card_view import show_card, show_offers
from agent.terminal.change_view import show_diffs
from agent.terminal.progress import ProgressLines
from agent.terminal.prompt import CtrlC, Prompt
from agent.terminal.screen import ACCENT

# The word before the cursor: for a kind of question, and for the text that a choice needs.
PROMPTS = {"permission": "allow", "unknown_outcome": "outcome", "input": "answer"}
TEXT_PROMPTS = {"drop": "step", "confirm": "numbers", "remove": "numbers", "correct": "N=TEXT", "revise": "change"}


class Asker:
    def __init__(self, app: App, view: ProgressLines) -> None:
        self._app, self._screen, self._view = app, app.screen, view
        self.seen: set[str] = set()
        self._prompt = Prompt(app.screen, Completions(), status=app.status_line)

    @property
    def _state(self) -> RunState:
        assert self._view.state is not None
        return self._view.state

    async def __call__(self, question: Question) -> Answer | None:
        """None leaves the question open: Ctrl-D does only that, and Ctrl-C also pauses the steps that are running."""
        self._app.current = self._state.run_id
        self.seen.add(question.id)
        self._view.hold()
        keyboard.discard_typed_ahead()
        try:
            card = card_of(question, self._state)
            show_card(self._screen, card)
            return await self._converse(question, card)
        except EOFError:
            return None
        except CtrlC:
            self._app.interrupt()
            return None
        finally:
            self._view.release()

    async def _converse(self, question: Question, card: Card) -> Answer:
        show_offers(self._screen, card)
        while not self._app.leaving:
            typed = await self._prompt.read(PROMPTS.get(card.kind, card.kind))
            try:
                if slash.is_command(typed):
                    await slash.run(self._app, typed, during_question=True)
                elif answer := await self._answer(card, *choices.understand(card, typed)):
                    runs.answer_event(question, answer.choice, answer.text)  # refuses here what the driver would
                    self._app.session.note_answer(question, answer.choice)
                    return answer
                show_offers(self._screen, card)
            except JourneymanError as error:
                self._screen.hang("", (str(error), "yellow"))
        raise CtrlC

    async def _answer(self, card: Card, choice: str, words: str) -> Answer | None:
        """None if the question is still to be answered."""
        match card.body, choice:
            case ChangeBody() as change, "view":
                show_diffs(self._screen, change.changes)
                return None
            case DocumentsBody() as documents, "view":
                self._show_documents(documents)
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

    def _show_documents(self, body: DocumentsBody) -> None:
        for name in body.documents:
            self._screen.heading((f"── {name}", f"bold {ACCENT}"))
            text = read_text(Path(body.folder, name), self._app.session.reading)
            self._screen.markdown(re.sub(r"<!-- /?journeyman:.*?-->", "", text))


async def _edited(plan: PlanBody) -> Answer:
    shown = plan_text(plan)
    edited = await keyboard.edit_text(shown, "plan.yaml")
    if edited.strip() in ("", shown.strip()):
        raise InputError("The plan was not changed.")
    return Answer("edit", edited)


def _without_steps(plan: PlanBody, names: str) -> Answer:
    workflow = choices.without(plan.workflow, choices.step_names(names))
    return Answer("edit", dump_workflow(parse_workflow(workflow)))
