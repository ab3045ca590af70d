"""The built-in tools. A new one is a file, and a line in BUILTIN. Each is imported on first use."""

from importlib import import_module
from typing import Any

from agent.words import name_words

# Each class with its module. A tool is named after its class, as `ReadFileTool` is `read_file`.
BUILTIN = {
    "ReadFileTool": "files",
    "WriteFileTool": "edit",
    "EditFileTool": "edit",
    "ListFilesTool": "files",
    "SearchFilesTool": "files",
    "QueryDataTool": "query",
    "MeasureTool": "measure",
    "ForecastTool": "forecast",
    "CheckDocumentTool": "check_document",
    "MakeChartTool": "chart",
    "RunPythonTool": "scripts",
    "RunShellTool": "scripts",
    "HttpRequestTool": "http",
    "AskUserTool": "ask",
}
CLASS_NAMES = {"_".join(name_words(name.removesuffix("Tool"))): name for name in BUILTIN}  # by the tool's name
BUILTIN_NAMES = frozenset([*CLASS_NAMES, "recall"])


def __getattr__(name: str) -> Any:
    if name not in BUILTIN:
        raise AttributeError(f"module 'agent.tools' has no attribute '{name}'")
    return getattr(import_module(f"agent.tools.{BUILTIN[name]}"), name)
