"""The `run` command."""

from argparse import Namespace

from agent.engine.assignment import Assignment
from agent.errors import InputError
from agent.repeat.schedule import Schedule
from agent.run.details import Details
from agent.terminal import driving
from agent.terminal.app import App
from agent.terminal.assignments import from_file, from_use_case
from agent.terminal.given import parameters_given, schema_in, task_text


async def run(app: App, arguments: Namespace) -> int:
    if sum(given is not None for given in (arguments.task, arguments.use_case, arguments.workflow)) != 1:
        raise InputError('Give one of: a "TASK" in quotes, --use-case NAME, or --workflow FILE.')
    if arguments.sample and not arguments.use_case:
        raise InputError("--sample goes with --use-case NAME.")
    if arguments.schema is not None and arguments.task is None:
        raise InputError('--schema goes with a "TASK". In a workflow, give an llm step an output_schema.')
    if arguments.once_per and arguments.workflow is None:
        raise InputError("--once-per goes with --workflow FILE. To make one from a run: journeyman save RUN FILE")
    inputs, parameters = arguments.input, parameters_given(arguments)
    if arguments.once_per:
        from agent.terminal.once import run_once  # it loads the readers of tables, which are slow to import

        workspace = app.session.settings.workspace
        return await run_once(app, Schedule.of(arguments.workflow, arguments.once_per, inputs, parameters, workspace))
    if arguments.use_case is not None:
        assignment = from_use_case(app, arguments.use_case, inputs, parameters, arguments.sample)
    elif arguments.workflow is not None:
        assignment = await from_file(app, arguments.workflow, inputs, parameters)
    elif arguments.schema is not None:
        details = Details(output_schema=schema_in(arguments.schema)).stored()
        assignment = Assignment(task_text(app, arguments.task), inputs, parameters, details=details)
    else:
        assignment = Assignment(task_text(app, arguments.task), inputs, parameters)
    return await driving.start(app, assignment)
