"""The built-in tools. Each is imported on first use."""

import re
from importlib import import_module
from typing import Any

BUILTIN = {
    "ReadFileTool": "files",
    "WriteFileTool": "edit",
    "EditFileTool": "edit",
    "ListFilesTool": "files",
    "SearchFilesTool": "files",
    "QueryDataTool": "query",
    "MeasureTool": "measure",
    "MakeChartTool": "chart",
    "RunPythonTool": "scripts",
    "RunShellTool": "scripts",
    "HttpRequestTool": "http",
    "AskUserTool": "ask",
}
BUILTIN_NAMES = frozenset(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[:-4]).lower() for name in [*BUILTIN, "RecallTool"])


def __getattr__(name: str) -> Any:
    if name not in BUILTIN:
        raise AttributeError(f"module 'agent.tools' has no attribute '{name}'")
    return getattr(import_module(f"agent.tools.{BUILTIN[name]}"), name)
