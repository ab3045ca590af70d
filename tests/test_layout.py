"""The rules of the layout that the import rules cannot see, because they are about strings and attributes."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

from agent.tools import BUILTIN_NAMES

ROOT = Path(__file__).parents[1]
STORED = {"stored_spec", "details"}  # the JSON behind `step.spec` and `state.details`, which mypy guards
SIZE_TRAITS = {"compact", "needs_steering"}
RELEASED = {
    "agent": "Agent BaseTool Graph JourneymanError Memory Orchestrator StepDefinition StepType ToolRegistry ToolResult "
    "WorkflowDefinition WorkflowRunner WorkflowStore load_workflow node tool "
    "InputError Model NodeContext OutcomeUnknownError RunEvent RunNotFoundError RunSummary WorkflowInstance",
    "agent.testing": "ScriptedModel",
    "agent.errors": "InputError JourneymanError OutcomeUnknownError RunBusyError StoreError UnavailableError",
    "agent.tools": "AskUserTool EditFileTool HttpRequestTool ListFilesTool MakeChartTool MeasureTool QueryDataTool "
    "ReadFileTool RunPythonTool RunShellTool SearchFilesTool WriteFileTool",
    "agent.memory.entries": "Draft",
    "agent.memory.recall": "recall",
    "agent.orchestrator.assignment": "Assignment",
    "agent.tracer.logs": "configure",
    "agent.tracer.page": "report_page",
    "use_cases": "UseCase",
}


def places(matches, *, within=("agent", "use_cases"), but=()):
    found = []
    for path in (path for folder in within for path in (ROOT / folder).rglob("*.py")):
        name = path.relative_to(ROOT).as_posix()
        if not name.startswith(but):
            found += [f"{name}:{node.lineno}" for node in ast.walk(ast.parse(path.read_text())) if matches(node)]
    return found


def reads_by_key(node):
    match node:
        case ast.Subscript(value=ast.Attribute(attr=name), slice=ast.Constant(value=str())):
            return name in STORED
        case ast.Call(func=ast.Attribute(value=ast.Attribute(attr=name), attr="get" | "pop" | "keys")):
            return name in STORED
        case ast.Compare(left=ast.Constant(), ops=[ast.In() | ast.NotIn()], comparators=[ast.Attribute(attr=name)]):
            return name in STORED
    return False


def asks_for_size(node):
    return isinstance(node, ast.Attribute) and node.attr in SIZE_TRAITS


def names_a_tool(node):
    return isinstance(node, ast.Constant) and node.value in BUILTIN_NAMES


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        (reads_by_key, "step.stored_spec['tool']"),
        (reads_by_key, "created.details.get('project')"),
        (reads_by_key, "'service' in created.details"),
        (asks_for_size, "traits.compact"),
        (names_a_tool, "'measure'"),
    ],
)
def test_each_rule_sees_what_it_forbids(rule, code):
    assert rule(ast.parse(code, mode="eval").body)


def test_details_and_steps_are_read_through_their_types():
    assert places(reads_by_key, but=("agent/run/",)) == []


def test_the_main_path_never_asks_whether_the_model_is_small():
    assert places(asks_for_size, but=("agent/small/", "agent/models/", "agent/wiring/")) == []


def test_the_engine_knows_no_tool_except_to_read_format_1():
    assert places(names_a_tool, within=["agent/engine"], but=("agent/engine/version1.py",)) == []


@pytest.mark.parametrize("module", RELEASED)
def test_released_names_are_where_they_were(module):
    assert [name for name in RELEASED[module].split() if not hasattr(import_module(module), name)] == []
