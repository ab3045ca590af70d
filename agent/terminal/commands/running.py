"""Commands that start or resume a run."""

import json
import math
import sys
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from agent.engine import events as ev
from agent.engine import runs
from agent.engine.assignment import LONGEST_TASK, Assignment
from agent.engine.codec import with_keys
from agent.engine.definitions import WorkflowDefinition
from agent.engine.secrets import Redactor
from agent.engine.state import RunState, fold
from agent.engine.threads import in_thread
from agent.engine.workflow_file import load_workflow, parse_workflow
from agent.errors import InputError, nearest
from agent.repeat import rerun as again
from agent.repeat.periods import each_text
from agent.repeat.saving import SAVED_FROM
from agent.terminal import driving
from agent.terminal.app import App
from agent.wiring.homes import Move


async def run(app: App, arguments: Namespace) -> int:
    if sum(given is not None for given in (arguments.task, arguments.use_case, arguments.workflow)) != 1:
        raise InputError('Give one of: a "TASK" in quotes, --use-case NAME, or --workflow FILE.')
    if arguments.sample and not arguments.use_case:
        raise InputError("--sample goes with --use-case NAME.")
    inputs, parameters = arguments.input, _parameters(arguments)
    if arguments.use_case is not None:
        assignment = from_use_case(app, arguments.use_case, inputs, parameters, arguments.sample)
    elif arguments.workflow is not None:
        assignment = await from_file(app, arguments.workflow, inputs, parameters)
    else:
        from agent.terminal.commands.coding import start_typed

        return await start_typed(app, Assignment(task_text(app, arguments.task), inputs, parameters))
    return await driving.start(app, assignment)


def task_text(app: App, given: str) -> str:
    is_piped = given == "-" and not app.in_menu
    return sys.stdin.buffer.read(4 * LONGEST_TASK + 1).decode(errors="replace") if is_piped else given


def from_use_case(app: App, name: str, inputs: list[str], parameters: dict[str, Any], sample: bool) -> Assignment:
    cases = app.session.use_cases
    if (case := cases.get(name) or cases.get(name.lower().replace("_", "-"))) is None:
        raise InputError(f"There is no use case '{name}'.{nearest(name, cases)}")
    if sample and not case.has_sample:
        raise InputError(f"{case.name} has no sample data. Give your own with --input PATH.")
    return case.build(inputs, parameters, sample)


def load_here(app: App, path: str) -> WorkflowDefinition:
    """A workflow that this home saved before it was moved or copied gets the paths that the home has now."""
    workflow = load_workflow(Path(path).expanduser())
    if SAVED_FROM not in workflow.parameters or not (move := app.session.workflows.move()).former:
        return workflow
    written = workflow.model_dump(mode="json", by_alias=True, exclude_unset=True)
    if (moved := each_text(written, move)) == written:
        return workflow
    app.screen.warn(f"This home was moved or copied, so the workflow's paths inside it now lead to {move.home}.")
    return parse_workflow(moved)


async def from_file(app: App, path: str, inputs: list[str], parameters: dict[str, Any]) -> Assignment:
    workflow, cache = load_here(app, path), app.session.places.cache
    assignment = await in_thread(again.from_workflow, workflow, inputs, parameters, cache=cache)
    return _for_this_terminal(app, assignment, "workflow")


async def resume(app: App, arguments: Namespace) -> int:
    state = await app.state(arguments.run)
    definition = load_workflow(Path(arguments.workflow).expanduser()) if arguments.workflow else None
    if definition and state.created.kind != "workflow":
        raise InputError(f"Run {state.run_id} did not start from a workflow, so --workflow does not apply to it.")
    if answers := _answers(state, arguments):
        store = await app.session.store()
        await runs.answer(store, state.run_id, answers)
        for name, (choice, _) in answers.items():
            app.session.note_answer(state.questions[name], choice)
        if await store.is_driven(state.run_id):
            from agent.terminal.commands.reading import show

            app.screen.warn("The answer is recorded, and the process that drives the run goes on with it.")
            return await show(app, Namespace(run=state.run_id, at=None))
    with app.session.as_in(state):
        return await driving.drive(app, lambda runner: runner.resume(state.run_id, definition), resuming=True)


async def rerun(app: App, arguments: Namespace) -> int:
    state = await _to_repeat(app, arguments.run)
    if state.created.kind == "code":
        from agent.terminal.commands import coding

        if arguments.input or arguments.set:
            raise InputError("A coding run has no inputs or parameters. Only --context applies to it.")
        return await coding.again(app, state, arguments.context)
    cache = app.session.places.cache
    with app.session.as_in(state):
        assignment = await in_thread(again.rerun, state, arguments.input, _parameters(arguments), cache=cache)
        return await driving.start(app, _for_this_terminal(app, assignment, state.created.kind), like=state)


async def fork(app: App, arguments: Namespace) -> int:
    state = await _to_repeat(app, arguments.run)
    assignment = again.fork(state, arguments.at, arguments.instruction)
    with app.session.as_in(state):
        return await driving.start(app, _for_this_terminal(app, assignment, state.created.kind), like=state)


async def _to_repeat(app: App, reference: str | None) -> RunState:
    """A run's state with the keys in its definition put back from the environment, and its paths in this home."""
    redact = Redactor()
    created, *events = (with_keys(event, redact) for event in await app.events(reference))
    assert isinstance(created, ev.RunCreated)
    home = app.session.places.storage.parent
    has_come_along = created.home and Path(created.folder).is_relative_to(home)  # or it only shares a database
    move = Move(str(home), (str(created.home),) if has_come_along else ())
    created = replace(created, task=move(created.task), parameters=each_text(created.parameters, move))
    moved = (
        replace(event, steps=each_text(event.steps, move), parameters=each_text(event.parameters, move))
        if isinstance(event, ev.StepsAdded)
        else event
        for event in events
    )
    return fold([created, *moved])


def _for_this_terminal(app: App, assignment: Assignment, kind: str) -> Assignment:
    """A workflow's documents are reviewed only when someone is there: a scheduled one must run to its end."""
    review = {"review": app.screen.interactive} if kind == "workflow" else {}
    return replace(assignment, details=assignment.details | review)


def _parameters(arguments: Namespace) -> dict[str, Any]:
    parameters = {key: typed(value) for key, value in _pairs("--set", "KEY=VALUE", arguments.set)}
    return parameters | ({"context": arguments.context} if arguments.context else {})


def typed(text: str) -> Any:
    """A JSON number, boolean or list keeps its type, and JSON quotes force text. 007 and 1e999 are text."""

    def finite(number: str) -> float:
        if not math.isfinite(value := float(number)):
            raise ValueError(number)
        return value

    try:
        value = json.loads(text, parse_float=finite, parse_constant=finite)
    except (ValueError, RecursionError):
        return text
    return text if value is None else value


def _pairs(flag: str, form: str, given: Iterable[str]) -> list[tuple[str, str]]:
    pairs = []
    for item in given:
        key, equals, value = item.partition("=")
        if not (equals and key.strip()):
            raise InputError(f"{flag} takes {form}, not '{item}'.")
        pairs.append((key.strip(), value))
    return pairs


def _answers(state: RunState, arguments: Namespace) -> dict[str, tuple[str, str | None]]:
    where = f"(open: {', '.join(state.open_questions) or 'none'})"
    given = [(name, word.strip().lower()) for name, word in _pairs("--answer", f"ID=CHOICE {where}", arguments.answer)]
    given += [(name, choice) for choice in ("approve", "reject") for name in getattr(arguments, choice)]
    choices: dict[str, str] = {}
    for name, choice in given:
        if choices.setdefault(name, choice) != choice:
            raise InputError(f"'{name}' is answered twice, with {choices[name]} and {choice}. Give one.")
    texts = dict(_pairs("--text", f"ID=TEXT {where}", arguments.text))
    for name in texts.keys() - choices.keys():
        if (question := runs.open_question(state, name)).kind != "input":
            raise InputError(f"--text also needs --answer {name}=CHOICE. Choose from: {', '.join(question.choices)}.")
        choices[name] = "approve"
    return {name: (choice, texts.get(name)) for name, choice in choices.items()}
