"""Writes the tables of reference.md and exports.md that the code knows: python -m docs.generate

Each stands between `<!-- generated: NAME -->` and `<!-- end -->`. The rest of each page is written by hand.
"""

import inspect
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import agent
from agent.documents import formats as input_formats
from agent.documents.export import formats as output_formats
from agent.documents.readings.known import KnownExport, known_exports
from agent.documents.readings.model import Kind, Role
from agent.engine.definitions import StepDefinition, WorkflowDefinition
from agent.executor.node_context import NodeContext
from agent.models.providers import PROVIDERS
from agent.server import app, graphs, runs, streams
from agent.terminal.command_table import COMMANDS, Command
from agent.tools.catalogue import builtins
from agent.wiring.option import Option
from agent.wiring.settings import OPTIONS, SERVICE_OPTIONS

PAGE = Path(__file__).with_name("reference.md")
EXPORTS_PAGE = Path(__file__).with_name("exports.md")
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

# The code has the fields' names and defaults, and these are their meanings. A field with none stops the generator.
WORKFLOW_FIELDS = {
    "version": "Of the format",
    "name": "Shown in lists",
    "description": "Model steps are told it as the task",
    "parameters": "Defaults, which `--set` overrides",
    "inputs": "Files that must be given as `--input NAME=PATH`",
    "steps": "A list of steps",
}
STEP_FIELDS = {
    "id": "Letters, digits, `_` and `-`; not `parameters` or `item`",
    "type": "See [workflows](workflows.md#steps)",
    "description": "Its title in the plan",
    "explanation": "Its reason in the trace",
    "depends_on": "Steps to wait for. A failed or rejected one blocks it.",
    "when": "If false, the step is skipped and its dependants still run",
    "tool": "The tool of a `tool` step",
    "inputs": "A tool's arguments, or a sub-workflow's parameters",
    "prompt": "For `llm` and `approval`",
    "tools": "For `llm`. By default `read_file`, `write_file` and `query_data`; in Python, the whole registry.",
    "produces": "Files that the step must write",
    "sections": "For `llm`: each heading, and what goes under it",
    "standing": "For `llm`: headings with text to keep word for word",
    "output_schema": "For `llm`: a JSON Schema for its output, which is then data",
    "deadline": "Seconds after which an approval with no answer is rejected",
    "on_reject": "`continue` lets an approval's dependants run after a no",
    "seconds": "How long a wait lasts, or a template that gives that",
    "until": "The ISO time at which a wait ends, or a template that gives it",
    "map_input": "A list, or a template that gives one",
    "map_step": "The step to run for each `{{item}}`",
    "sub_workflow": "Inline, or a path relative to this file",
    "max_retries": "Further attempts, up to 100",
    "retry_delay": "Seconds before the first retry",
    "retry_backoff": "Multiplies each delay, up to an hour, plus up to 25% jitter",
    "timeout": "Seconds for each attempt. A plain function's thread is abandoned, not stopped.",
}
# The methods that programs may rely on. The classes have others, which may change.
PUBLIC_METHODS = {
    agent.WorkflowRunner: ("run", "start", "resume", "answer", "cancel", "load", "list", "events"),
    agent.Orchestrator: ("run",),
    agent.Agent: ("run",),
    agent.ToolRegistry: ("with_builtins", "register", "register_node"),
    agent.Memory: ("add", "add_many", "search", "entries", "forget", "record_outcome"),
}
CONTEXT_METHODS = ("call", "complete", "ask", "sleep", "read")


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def first_sentence(text: str) -> str:
    return re.split(r"(?<=\.)\s", text.strip())[0]


def argument_usage(name: str, options: dict[str, Any]) -> str:
    value = options.get("metavar", "")
    is_optional = options.get("nargs") in ("?", "*")
    if value and is_optional:
        value = f"[{value}]"
    if not name.startswith("--"):
        return value
    usage = f"{name} {value}".strip()
    if options.get("required"):
        return usage
    return f"[{usage}]..." if options.get("action") == "append" else f"[{usage}]"


def command_row(command: Command) -> list[str]:
    name = command.name if command.in_shell else f"/{command.name}"
    usage = " ".join([name, *(argument_usage(*argument) for argument in command.arguments)])
    return [f"`{usage}`", command.summary if command.in_menu else f"{command.summary} (shell only)"]


def commands() -> str:
    return table(["Command", "Does"], map(command_row, COMMANDS))


def settings(options: Iterable[Option]) -> str:
    rows = []
    for option in options:
        usage = f"{option.flag} {option.value}".strip()
        rows.append([f"`{usage}`", f"{option.help}; may be repeated" if option.many else option.help])
    return table(["Flag", "Meaning"], rows)


def providers() -> str:
    rows = [[f"`{one.name}:ID`", code(one.keys), code(filter(None, [one.default_id]))] for one in PROVIDERS.values()]
    return table(["`--model`", "Key (the first wins)", "Default id"], rows)


def tools() -> str:
    rows = []
    for name, tool in builtins().items():
        schema = tool().input_schema()
        arguments = (key if key in schema.get("required", ()) else f"{key}?" for key in schema["properties"])
        rows.append([f"`{name}({', '.join(arguments)})`", first_sentence(tool.description)])
    return table(["Tool", "Does"], rows)


def fields(model: type[BaseModel], meanings: dict[str, str]) -> str:
    rows = []
    for name, field in model.model_fields.items():
        default = f" (default {field.default:g})" if isinstance(field.default, int | float) else ""
        rows.append([f"`{name}`", meanings[name] + default])
    return table(["Key", "Meaning"], rows)


def call_usage(function: Callable[..., Any]) -> str:
    words = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name == "self":
            continue
        if parameter.default is parameter.empty:
            words.append(str(parameter.replace(annotation=parameter.empty)))
        elif parameter.kind == parameter.KEYWORD_ONLY:
            words.append(f"{parameter.name}=")
        else:
            words.append(f"{parameter.name}?")
    return f"{function.__name__}({', '.join(words)})"


def python() -> str:
    def methods(owner: type, names: Iterable[str]) -> str:
        return code(call_usage(getattr(owner, name)) for name in names)

    rows = [[f"`{call_usage(owner)}`", methods(owner, names)] for owner, names in PUBLIC_METHODS.items()]
    rows.append(["A node's `context`", methods(NodeContext, CONTEXT_METHODS)])
    return table(["Class", "Methods"], rows)


def routes() -> str:
    rows = []
    for route in [*runs.router.routes, *graphs.router.routes, *app.router.routes]:
        (method,) = route.methods
        rows.append([f"`{method} {route.path_format}`", first_sentence(route.description)])
    rows += [[f"`WS {route.path}`", "The run's events."] for route in streams.router.routes]
    return table(["Route", "Does"], rows)


def bodies() -> str:
    return "".join(f"- `{body.__name__}`: {code(body.model_fields)}\n" for body in app.BODIES)


def formats() -> str:
    copies = (f"`{suffix}` ({entry.label})" for suffix, entry in output_formats.FORMATS.items())
    return (
        f"- Read as tables: {code(input_formats.TABLE_SUFFIXES)}\n"
        f"- Read as documents: {code(input_formats.DOCUMENT_SUFFIXES)}, and any text file\n"
        f"- Written by `export`: {', '.join(copies)}\n"
    )


def given_by(export: KnownExport) -> str:
    reading = export.reading
    if reading.column(Role.INTERVAL) or reading.column(Role.COVERS_FROM):
        return "MRR, customers and churn"
    if reading.kind is Kind.BANK:
        return "Cash, burn and runway" if reading.column(Role.BALANCE) else "Burn"
    if reading.kind is Kind.STATEMENT:
        return "The plan" if reading.scenario == "plan" else "Revenue, margin and net income"
    if reading.kind is Kind.CUSTOMERS:
        return "Labels to split by"
    return "No metric" if reading.kind is Kind.LIST else "Sales less refunds"


def export_row(export: KnownExport) -> list[str]:
    signs = code(export.recognised_by[0])
    if export.title:
        signs = f'"{export.title}" above {signs}'
    return [export.name, signs, given_by(export), "Yes" if export.confirmed else "No", export.source]


def exports() -> str:
    header = ["Export", "Recognised by, among others", "Gives", "Confirmed", "Written from"]
    return table(header, map(export_row, known_exports()))


def parts() -> dict[str, str]:
    return {
        "commands": commands(),
        "settings": settings(OPTIONS),
        "service_settings": settings(SERVICE_OPTIONS),
        "providers": providers(),
        "tools": tools(),
        "workflow_fields": fields(WorkflowDefinition, WORKFLOW_FIELDS),
        "step_fields": fields(StepDefinition, STEP_FIELDS),
        "routes": routes(),
        "python": python(),
        "bodies": bodies(),
        "formats": formats(),
    }


def filled(page: str, tables: dict[str, str]) -> str:
    unplaced = dict(tables)
    page = GENERATED.sub(lambda found: f"{found[1]}{unplaced.pop(found[2])}{found[3]}", page)
    if unplaced:
        raise ValueError(f"The page has no place for: {', '.join(unplaced)}")
    return page


def regenerated(page: str) -> str:
    return filled(page, parts())


def regenerated_exports(page: str) -> str:
    return filled(page, {"exports": exports()})


if __name__ == "__main__":
    PAGE.write_text(regenerated(PAGE.read_text()))
    EXPORTS_PAGE.write_text(regenerated_exports(EXPORTS_PAGE.read_text()))
