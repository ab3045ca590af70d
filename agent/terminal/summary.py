"""Draws a run's view: its answer, files, flagged figures, cost, and what to type next."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from agent.documents.export.formats import FORMATS
from agent.engine.moments import in_words
from agent.engine.secrets import Redactor
from agent.orchestrator.instance import WorkflowInstance
from agent.run.card import Card, ChangeBody, Choice, DocumentsBody
from agent.run.details import RunKind
from agent.run.ids import short_id
from agent.run.view import CheckedFigure, Cost, RunView
from agent.terminal.app import App
from agent.terminal.card_view import redacted
from agent.terminal.change_view import show_change
from agent.terminal.screen import ACCENT, Screen, mark
from agent.tracer.text import dollars, duration, one_line
from agent.words import clipped

if TYPE_CHECKING:
    from agent.conversation.record import Response

MOST_LISTED = 12
MOST_ANSWER_CHARACTERS = 20_000


def usage_text(cost: Cost) -> str:
    if not cost.model_calls:
        return "no model calls"
    amount = "cost unknown" if cost.cost_usd is None else dollars(cost.cost_usd)
    return f"{cost.input_tokens:,} tokens in, {cost.output_tokens:,} out · {amount}"


def show_result(app: App, instance: WorkflowInstance, seen: Collection[str] = ()) -> None:
    """`seen` are the questions that the person has just had on the screen."""
    screen, run = app.screen, instance.view
    if screen.as_json:
        screen.data(Redactor().data(instance.to_json()))
        return
    if run.status == "completed":
        if not (seen and run.review in ("approved", "rejected") and run.is_answer_about_files):
            show_answer(screen, run)
        if run.data and run.data.doubt:
            _row(screen, "Doubt", [Redactor()(run.data.doubt)], "yellow")
    _show_status(screen, run)
    _show_steps(screen, run)
    _show_files(screen, run)
    if run.may_undo and not run.commit and _is_under_git(run.project):
        screen.say(("  Commit   ", "dim"), app.command_line("commit", *([] if app.in_menu else [run.run_id])))
    if run.may_undo:
        screen.say(("  Undo     ", "dim"), app.command_line("undo", run.run_id))
    for suffix in run.best_formats:
        command = app.command_line("export", run.run_id, "--format", suffix)
        screen.say(("  Export   ", "dim"), command, (f"  for {FORMATS[suffix].label}", "dim"))
    _show_figures(screen, run)
    _row(screen, "Learnt", [one_line(line, 160) for line in run.learnt[:2]])
    for card in run.cards:
        if card.id not in seen:
            _show_question(screen, redacted(card))
        _show_how_to_answer(app, run.run_id, card)
    if run.wakes_at is not None:
        how = "A running `serve` wakes it then, and so does any later `resume`."
        _row(screen, "Wakes", [in_words(run.wakes_at), how])
    if run.may_resume:
        screen.say(("  Resume   ", "dim"), app.command_line("resume", run.run_id))
    if run.review == "approved" and run.status == "completed" and run.kind != RunKind.CODE and screen.interactive:
        _show_next_steps(app, run)


def show_response(app: App, turn: RunView, response: "Response | None") -> None:
    """To a message at the prompt. With none, its turn failed or was stopped."""
    screen = app.screen
    if response is None:
        for error in turn.errors.values():
            screen.fail(error)
        return
    show_answer(screen, turn)
    _row(screen, "Doubt", response.doubts, "yellow")
    if turn.answer.strip():
        notes = [turn.tally if turn.figures else "", usage_text(turn.cost)]
        notes.append("/why shows the query" if response.looks else "")
        screen.hang("", (" · ".join(filter(None, notes)), "dim"))


def show_code_answer(screen: Screen, turn: RunView) -> None:
    for error in turn.errors.values():
        screen.fail(error)
    show_answer(screen, turn)
    screen.hang("", (usage_text(turn.cost), "dim"))


def _is_under_git(project: str | None) -> bool:
    return project is not None and any((folder / ".git").exists() for folder in (Path(project), *Path(project).parents))


def _show_next_steps(app: App, run: RunView) -> None:
    name = f"{PurePath(run.files[-1]).stem}.yaml" if run.files else "workflow.yaml"
    export, save = (
        app.command_line("export", short_id(run.run_id)),
        app.command_line("save", short_id(run.run_id), name),
    )
    app.screen.say(("  Next     ", "dim"), export, ("  writes clean copies to send", "dim"))
    app.screen.say(" " * 11, save, ("  keeps it to run on next month's files", "dim"))


def show_answer(screen: Screen, run: RunView) -> None:
    if not (answer := Redactor()(run.marked_answer).strip()):
        return
    screen.say()
    if len(answer) > MOST_ANSWER_CHARACTERS and screen.interactive:
        answer = f"{answer[:MOST_ANSWER_CHARACTERS]}…\n\nThe whole answer is in `show {run.run_id} --json`."
    if run.answer_format == "markdown":
        screen.markdown(answer)
    elif run.kind == RunKind.CODE and screen.interactive:
        for line in answer.split("\n"):
            screen.hang("", line)
    else:
        screen.say(answer)
    if run.places:
        screen.say()
    for place in run.places:
        where = f"{place.path}:{place.line}"
        text = clipped(Redactor()(place.text), max(screen.console.width - len(where) - 4, 20))
        screen.say("  ", (where, ACCENT), (f"  {text}", "dim"))
    _row(screen, "Flagged", [_flag_line(figure) for figure in run.flagged if figure.file is None], "yellow")


def _first(lines: list[str]) -> list[str]:
    if len(lines) <= MOST_LISTED + 1:
        return lines
    return [*lines[:MOST_LISTED], f"and {len(lines) - MOST_LISTED:,} more"]


def _row(screen: Screen, label: str, lines: list[str], style: str = "") -> None:
    for number, line in enumerate(_first(lines)):
        screen.hang((f"  {'' if number else label:<9}", "dim"), (line, style))


def _show_status(screen: Screen, run: RunView) -> None:
    facts = f" · run {run.run_id} · {duration(run.seconds)}"
    # An unfinished run may have made calls that never returned, so it never says "no model calls".
    if run.cost.model_calls or run.status == "completed":
        facts += f" · {usage_text(run.cost)}"
    symbol, colour = mark(run.status)
    screen.say()
    screen.hang((f"{symbol} ", colour), (run.status.capitalize(), f"bold {colour}"), (facts, "dim"))


def _show_steps(screen: Screen, run: RunView) -> None:
    if tally := Counter("reused" if step.reused else step.status for step in run.steps.values()):
        _row(screen, "Steps", [", ".join(f"{number:,} {status}" for status, number in tally.items())])
    _row(screen, "Errors", [f"{name}: {error}" for name, error in run.errors.items()], "red")


def _show_files(screen: Screen, run: RunView) -> None:
    is_code = run.kind == RunKind.CODE
    if is_code and run.status != "completed":  # until then its files are only a working copy
        return
    if screen.rich and len(run.files) > 1 and not is_code:
        screen.say(("  Folder   ", "dim"), (run.folder, ACCENT))
        _row(screen, "Files", run.files, ACCENT)
        return
    for number, path in enumerate(_first(run.outputs)):
        screen.say((f"  {'' if number else 'Files':<9}", "dim"), (path, ACCENT))


def _show_figures(screen: Screen, run: RunView) -> None:
    """An answer's flags stand beside it, and an open review lists those of its documents."""
    if run.figures:
        _row(screen, "Figures", [run.tally])
    if not any(isinstance(card.body, DocumentsBody) for card in run.cards):
        _row(screen, "Flagged", [_flag_line(figure) for figure in run.flagged if figure.file], "yellow")
    _row(screen, "Check", run.unreviewed)


def _flag_line(figure: CheckedFigure) -> str:
    place = f" ({figure.file}, line {figure.line})" if figure.file else ""
    return Redactor()(f"{one_line(figure.text, 40)}{place}. {one_line(figure.finding, 400)}")


def _show_question(screen: Screen, card: Card) -> None:
    """Under the id that a command answers it by."""
    if isinstance(card.body, ChangeBody):
        show_change(screen, card.title, card.body, whole=True)
        screen.say()
        return
    screen.heading(("? ", "yellow"), card.id, (f" ({card.kind})", "dim"))
    for message in card.body.messages if isinstance(card.body, DocumentsBody) else ():
        screen.hang("  ", message.text)
    screen.hang("  ", card.text)
    if card.deadline:
        screen.hang("  ", (card.deadline, "yellow"))


def _show_how_to_answer(app: App, run_id: str, card: Card) -> None:
    screen = app.screen
    if app.in_menu and screen.interactive:
        screen.say(("  Answer   ", "dim"), app.command_line("resume", run_id), (f"  asks '{card.id}' again", "dim"))
        return
    screen.say(("  Answer with one of:", "dim"))
    for choice in card.choices:
        screen.say("    ", app.command_line("resume", run_id, *_flags(card, choice)))


def _flags(card: Card, choice: Choice) -> list[str]:
    if card.kind == "input" and choice.name == "approve":
        return ["--text", f"{card.id}=YOUR ANSWER"]
    if choice.name in ("approve", "reject"):
        flags = [f"--{choice.name}", card.id]
    else:
        flags = ["--answer", f"{card.id}={choice.name}"]
    if choice.text == "required":
        flags += ["--text", f"{card.id}=YOUR TEXT"]
    return flags
