"""The coding team's tools. They work in the working copy, and refuse every other path instead of asking."""

from typing import Any, ClassVar

from agent.coding.workspace.file_edits import FileEdit, change_files
from agent.coding.workspace.project_workspace import ProjectWorkspace
from agent.engine.threads import in_thread
from agent.tools import files
from agent.tools.base import BaseTool
from agent.tools.builtin import BuiltinTool, text
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import current_context

MOST_CHANGES = 200


def optional(kind: str, description: str) -> dict[str, Any]:
    """Some models fill in every field, and send null or "" in those that they do not use."""
    if kind == "string":
        return {"type": ["string", "null"], "description": description}
    return {"type": [kind, "string", "null"], "maxLength": 0, "description": description}


PATH = {**text("From the project's root, such as src/app.py"), "minLength": 1}
FOLDER = optional("string", "A folder. Default: the whole project.")
PATTERN = optional("string", "Only names like this, such as *.py")


class ProjectTool(files.ReadingTool):
    def __init__(self, workspace: ProjectWorkspace | None = None) -> None:
        self.workspace = workspace or ProjectWorkspace()


class ReadFileTool(ProjectTool, files.ReadFileTool):
    description = "Read a text file of the project, or of a package installed in it."
    properties: ClassVar = {
        "path": PATH,
        "offset": {**optional("integer", "First line to read, from 1"), "minimum": 0},
        "limit": {**optional("integer", "Number of lines. Default: all."), "minimum": 0},
        "column": {**optional("integer", files.COLUMN), "minimum": 0},
    }


class ListFilesTool(ProjectTool, files.ListFilesTool):
    description = "List the project's files."
    properties: ClassVar = {"path": FOLDER, "pattern": PATTERN}


class SearchFilesTool(ProjectTool, files.SearchFilesTool):
    description = "Find the lines of the project's files that contain a name or phrase."
    properties: ClassVar = {"query": files.SearchFilesTool.properties["query"], "path": FOLDER, "pattern": PATTERN}


def reading_tools(workspace: ProjectWorkspace) -> list[BaseTool]:
    return [ListFilesTool(workspace), SearchFilesTool(workspace), ReadFileTool(workspace)]


class ChangeFilesTool(BuiltinTool):
    name = "change_files"
    conduct = Conduct(Does.WRITES, takes_back=True)
    description = (
        "Create, edit, delete or move files. Each change has a path and one of: content, old with new, delete, "
        "move_to. They are made in order, and if one fails none is made."
    )
    repeatable = True
    properties: ClassVar = {
        "changes": {
            "type": "array",
            "minItems": 1,
            "maxItems": MOST_CHANGES,
            "items": {
                "type": "object",
                "properties": {
                    "path": PATH,
                    "content": optional("string", "The whole text of a new or rewritten file"),
                    "old": optional("string", "Text that appears exactly once in the file"),
                    "new": optional("string", "What replaces old"),
                    "replace_all": optional("boolean", "true replaces every occurrence of old"),
                    "delete": optional("boolean", "true deletes the file"),
                    "move_to": optional("string", "The file's new path"),
                    "executable": optional("boolean", "true makes the file executable"),
                },
                "required": ["path"],
                "additionalProperties": False,
            },
        }
    }
    required = ("changes",)

    async def perform(self, changes: list[FileEdit]) -> str:
        return await in_thread(change_files, current_context(), changes)


class FinishTool(BuiltinTool):
    """Sent along with the last change, it saves the call in which a model would only say that it has finished."""

    name = "finish"
    conduct = Conduct(Does.COMPUTES, Gives.NO_FACTS)
    description = "End your step. Call it in the same reply as your last change."
    repeatable = True
    properties: ClassVar = {
        "summary": text("For the user: what you changed and why, in one or two sentences"),
        "caveats": {
            "type": ["array", "null"],
            "items": {"type": "string"},
            "description": "Anything that you assumed, left undone or find risky. Usually none.",
        },
    }
    required = ("summary",)

    async def perform(self, summary: str, caveats: list[str] | None = None) -> str:
        return "Your step is over, unless another call of this reply failed. Then mend that, and finish again."
