"""The `resume` command."""

from argparse import Namespace
from pathlib import Path

from agent.engine import runs
from agent.engine.state import RunState
from agent.engine.workflow_file import load_workflow
from agent.errors import InputError
from agent.run.details import RunKind
from agent.terminal import driving
from agent.terminal.app import App
from agent.terminal.commands.show import show
from agent.terminal.given import pairs


async def resume(app: App, arguments: Namespace) -> int:
    state = await app.state(arguments.run)
    definition = load_workflow(Path(arguments.workflow).expanduser()) if arguments.workflow else None
    if definition and state.created.kind != RunKind.WORKFLOW:
        raise InputError(f"Run {state.run_id} did not start from a workflow, so --workflow does not apply to it.")
    if answers := _answers(state, arguments):
        store = await app.session.store()
        await runs.answer(store, state.run_id, answers)
        for name, (choice, _) in answers.items():
            app.session.note_answer(state.questions[name], choice)
        if await store.is_driven(state.run_id):
            app.screen.warn("The answer is recorded, and the process that drives the run goes on with it.")
            return await show(app, Namespace(run=state.run_id, at=None))
    return await driving.go_on(app, state, definition=definition)


def _answers(state: RunState, arguments: Namespace) -> dict[str, tuple[str, str | None]]:
    where = f"(open: {', '.join(state.open_questions) or 'none'})"
    given = [(name, word.strip().lower()) for name, word in pairs("--answer", f"ID=CHOICE {where}", arguments.answer)]
    given += [(name, choice) for choice in ("approve", "reject") for name in getattr(arguments, choice)]
    choices: dict[str, str] = {}
    for name, choice in given:
        if choices.setdefault(name, choice) != choice:
            raise InputError(f"'{name}' is answered twice, with {choices[name]} and {choice}. Give one.")
    texts = dict(pairs("--text", f"ID=TEXT {where}", arguments.text))
    for name in texts.keys() - choices.keys():
        if (question := runs.open_question(state, name)).kind != "input":
            raise InputError(f"--text also needs --answer {name}=CHOICE. Choose from: {', '.join(question.choices)}.")
        choices[name] = "approve"
    return {name: (choice, texts.get(name)) for name, choice in choices.items()}
