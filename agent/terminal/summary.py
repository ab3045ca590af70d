"""How a run stands: its answer, files, flagged figures, cost, and what to type next."""

from collections import Counter
from collections.abc import Collection

from agent.engine.secrets import Redactor
from agent.engine.state import Question, RunState, Totals
from agent.orchestrator.instance import WorkflowInstance
from agent.terminal.app import App
from agent.terminal.change_view import show_review
from agent.terminal.screen import ACCENT, Screen, mark
from agent.tracer.text import count, dollars, duration, one_line

MOST_LISTED = 12
MOST_ANSWER_CHARACTERS = 20_000


def usage_text(usage: Totals) -> str:
    if not usage.model_calls:
        return "no model calls"
    cost = "cost unknown" if usage.cost_usd is None else dollars(usage.cost_usd)
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out · {cost}"


def show_result(app: App, instance: WorkflowInstance, state: RunState, seen: Collection[str] = ()) -> None:
    """`seen` are the questions that the person has just had on the screen."""
    screen = app.screen
    if screen.as_json:
        screen.data(Redactor().data(instance.to_json()))
        return
    if instance.status == "completed":
        show_answer(screen, instance, state)
    tally = Counter("reused" if step.reused else step.status for step in instance.steps.values())
    steps = ", ".join(f"{number:,} {status}" for status, number in tally.items())
    # An unfinished run may have made calls that never returned.
    used = f" · {usage_text(instance.usage)}" if instance.usage.model_calls or instance.status == "completed" else ""
    symbol, colour = mark(instance.status)
    screen.say()
    screen.hang(
        (f"{symbol} ", colour),
        (instance.status.capitalize(), f"bold {colour}"),
        (f" · run {instance.instance_id} · {duration(instance.seconds)}{used}", "dim"),
    )
    _row(screen, "Steps", [steps] if steps else [])
    _row(screen, "Errors", [f"{name}: {step.error}" for name, step in instance.steps.items() if step.error], "red")
    if state.created.kind != "code":
        _show_files(screen, instance, list(state.files))
    elif instance.status == "completed" and instance.outputs:
        _show_files(screen, instance, [])
        screen.say(("  Undo     ", "dim"), app.command_line("undo", instance.instance_id))
    _show_figures(screen, instance)
    _row(screen, "Learnt", [one_line(line, 160) for line in instance.learnt[:2]])
    for question in instance.questions:
        _show_open(app, instance.instance_id, question, question.id in seen)
    if instance.status in ("interrupted", "failed") and "rejected" not in tally and not instance.questions:
        screen.say(("  Resume   ", "dim"), app.command_line("resume", instance.instance_id))


def show_answer(screen: Screen, instance: WorkflowInstance, state: RunState) -> None:
    if not (answer := Redactor()(instance.answer).strip()):
        return
    screen.say()
    if len(answer) > MOST_ANSWER_CHARACTERS and screen.interactive:
        answer = f"{answer[:MOST_ANSWER_CHARACTERS]}…\n\nThe whole answer is in `show {state.run_id} --json`."
    if state.created.kind == "graph" or any(step.type == "llm" for step in state.steps.values()):
        screen.markdown(answer)
    else:  # a tool's output is not prose
        screen.say(answer)


def _first(lines: list[str]) -> list[str]:
    return lines if len(lines) <= MOST_LISTED + 1 else [*lines[:MOST_LISTED], f"and {len(lines) - MOST_LISTED:,} more"]


def _row(screen: Screen, label: str, lines: list[str], style: str = "") -> None:
    for number, line in enumerate(_first(lines)):
        screen.hang((f"  {'' if number else label:<9}", "dim"), (line, style))


def _show_files(screen: Screen, instance: WorkflowInstance, names: list[str]) -> None:
    if screen.rich and len(names) > 1:
        screen.say(("  Folder   ", "dim"), (str(instance.folder), ACCENT))
        return _row(screen, "Files", names, ACCENT)
    for number, path in enumerate(_first(instance.outputs)):
        screen.say((f"  {'' if number else 'Files':<9}", "dim"), (path, ACCENT))


def _show_figures(screen: Screen, instance: WorkflowInstance) -> None:
    tally = Counter(figure["status"] for figure in instance.figures)
    _row(screen, "Figures", [", ".join(f"{number} {status}" for status, number in tally.items())] if tally else [])
    flagged: dict[str, list[str]] = {}
    for figure in instance.figures:
        if figure["status"] == "unsupported":
            flagged.setdefault(figure["file"] or "the answer", []).append(one_line(figure["text"], 40))
    lines = [f"{count(len(texts), 'figure')} in {file}: {', '.join(_first(texts))}" for file, texts in flagged.items()]
    _row(screen, "Flagged", lines, "yellow")


def _show_open(app: App, run_id: str, question: Question, is_seen: bool) -> None:
    screen = app.screen
    if not is_seen and "changes" in question.data:
        show_review(screen, Redactor().data(question.data), whole=True)
        screen.say()
    elif not is_seen:
        screen.heading(("? ", "yellow"), f"{question.id}", (f" ({question.kind})", "dim"))
        screen.hang("  ", Redactor()(question.text))
    if app.in_menu and screen.interactive:
        screen.say(("  Answer   ", "dim"), app.command_line("resume", run_id), (f"  asks '{question.id}' again", "dim"))
        return
    screen.say(("  Answer with one of:", "dim"))
    for choice in question.choices:
        named = [f"--{choice}", question.id] if choice in ("approve", "reject") else []
        words = named or ["--answer", f"{question.id}={choice}"]
        if question.kind == "input" and choice == "approve":
            words = ["--text", f"{question.id}=YOUR ANSWER"]
        elif choice in question.data.get("needs_text", ()):
            words += ["--text", f"{question.id}=YOUR TEXT"]
        screen.say("    ", app.command_line("resume", run_id, *words))
