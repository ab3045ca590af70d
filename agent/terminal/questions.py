"""Puts a run's questions to the person at the terminal."""

import re
from pathlib import Path
from typing import Any

from agent.documents.text import read_text
from agent.engine import runs
from agent.engine.driver import Answer
from agent.engine.secrets import Redactor
from agent.engine.state import Question
from agent.engine.workflow_file import dump_workflow, parse_workflow
from agent.errors import InputError, JourneymanError
from agent.terminal import choices, keyboard, slash
from agent.terminal.app import App
from agent.terminal.attachments import Completions
from agent.terminal.change_view import DIFF_STYLES, show_diffs, show_review
from agent.terminal.plan_tree import show_tree
from agent.terminal.progress import Progress
from agent.terminal.prompt import CtrlC, Prompt
from agent.terminal.screen import ACCENT, literal, styled

TITLES = {"unknown_outcome": "Unknown outcome", "input": "Question", "limit": "Limit reached"}
LABELS = {"permission": "allow", "unknown_outcome": "outcome", "input": "answer"}
WORDS_WANTED = {"drop": "step", "confirm": "numbers", "remove": "numbers", "correct": "N=TEXT", "revise": "change"}
NUMBERED = re.compile(r"\s+\d+\. ")
MOST_HIGHLIGHTED = 40


class Asker:
    def __init__(self, app: App, view: Progress) -> None:
        self._app, self._screen, self._view = app, app.screen, view
        self.seen: set[str] = set()
        self._prompt = Prompt(app.screen, Completions(), status=app.status_line)

    async def __call__(self, question: Question) -> Answer | None:
        """None leaves the question open: Ctrl-D does only that, and Ctrl-C also pauses the steps that are running."""
        assert self._view.state is not None
        self._app.current = self._view.state.run_id
        self.seen.add(question.id)
        self._view.hold()
        keyboard.discard_typed_ahead()
        try:
            self._show(question)
            return await self._converse(question)
        except EOFError:
            return None
        except CtrlC:
            self._app.interrupt()
            return None
        finally:
            self._view.release()

    async def _converse(self, question: Question) -> Answer:
        self._show_offers(question)
        while not self._app.leaving:
            typed = await self._prompt.read(LABELS.get(question.kind, question.kind))
            try:
                if slash.is_command(typed):
                    await slash.run(self._app, typed, during_question=True)
                elif answer := await self._answer(question, *choices.understand(question, typed)):
                    runs.answer_event(question, answer.choice, answer.text)  # refuses here what the driver would
                    self._app.session.note_answer(question, answer.choice)
                    return answer
                self._show_offers(question)
            except JourneymanError as error:
                self._screen.hang("", (str(error), "yellow"))
        raise CtrlC

    async def _answer(self, question: Question, choice: str, words: str) -> Answer | None:
        if choice == "view" and "changes" in question.data:
            show_diffs(self._screen, question.data["changes"])
            return None
        if choice == "view":
            self._view_documents(question)
            return None
        if choice == "edit" and "workflow" in question.data:
            shown = question.data.get("draft") or _as_yaml(question.data["workflow"])
            if (edited := await keyboard.edit_text(shown, "plan.yaml")).strip() in ("", shown.strip()):
                raise InputError("The plan was not changed.")
            return Answer("edit", edited)
        needs_words = choice == "drop" or choice in question.data.get("needs_text", ())
        if needs_words and not (words := words or await self._prompt.read(WORDS_WANTED.get(choice, choice))):
            return None
        if choice == "drop":
            return Answer("edit", _as_yaml(choices.without(question.data["workflow"], choices.step_names(words))))
        return Answer(choice, words or None)

    def _show(self, question: Question) -> None:
        screen, data = self._screen, Redactor().data(question.data)
        if question.kind == "plan" and "workflow" in data:
            return self._show_plan(data)
        if "changes" in data:
            return show_review(screen, data, whole=False)
        asked_by = "" if question.step.partition(".")[0] == question.kind else f"  {question.step}"
        screen.heading(("? ", "yellow"), TITLES.get(question.kind, question.kind.capitalize()), (asked_by, "dim"))
        lines = Redactor()(question.text).split("\n")
        is_diff = any(line.startswith("@@") for line in lines)
        flagged = [literal(figure["text"]) for figure in data.get("flagged", ())[:MOST_HIGHLIGHTED]]
        for line in lines:
            text = styled((line, DIFF_STYLES.get(line[:1], "") if is_diff else ""))
            if flagged and NUMBERED.match(line):
                text.highlight_words(flagged, "yellow")
            if (
                question.kind == "permission" and "download" not in data
            ) or " /" in line:  # exactly as it is, and whole when copied
                screen.say("  ", text)
            else:
                screen.hang("  ", text, under=" " * (2 + min(len(line) - len(line.lstrip()), 8) * 2))
        if "scope" in data:
            screen.hang("  ", (f"Always would allow: {data['scope']}", "dim"))

    def _show_plan(self, data: dict[str, Any]) -> None:
        screen = self._screen
        screen.heading(("Plan  ", f"bold {ACCENT}"), data["goal"])
        show_tree(screen, data["workflow"]["steps"], definitions=data.get("definitions"))
        for note in data.get("notes", ()):
            screen.hang(("! ", "yellow"), note)
        if "problem" in data:
            screen.say()
            screen.hang(("✗ ", "red"), ("Your edit was not used. ", "bold red"), data["problem"])
            screen.hang("  ", ("It is kept: e opens it again. The plan above is unchanged.", "dim"))

    def _show_offers(self, question: Question) -> None:
        parts = [styled((o.key, f"bold {ACCENT}"), f" {o.label}".rstrip()) for o in choices.offers(question)]
        free = {"revise": "or say what to change", "approve": "or type your answer"}
        hint = "or type a new limit" if question.kind == "limit" else free.get(choices.free_choice(question) or "")
        self._screen.say()
        self._screen.flow([*parts, *([styled((hint, "dim"))] if hint else [])])

    def _view_documents(self, question: Question) -> None:
        assert self._view.state is not None
        for name in question.data["documents"]:
            self._screen.heading((f"── {name}", f"bold {ACCENT}"))
            text = read_text(Path(self._view.state.created.folder, name))
            self._screen.markdown(re.sub(r"<!-- /?journeyman:.*?-->", "", text))


def _as_yaml(workflow: dict[str, Any]) -> str:
    return dump_workflow(parse_workflow(workflow))
