"""Answers a question about the code. It reads the user's own folder, and can change nothing."""

import re
from collections.abc import Collection
from functools import partial

from agent.coding.context.outline import Survey, survey
from agent.coding.roles.base.role import Role
from agent.coding.tools import reading_tools
from agent.coding.workspace.project_workspace import UncopiedWorkspace
from agent.coding.workspace.source import read_source
from agent.engine.state import RunState
from agent.errors import InputError
from agent.executor.prompts import joined, section
from agent.run.coding import SourceLine, TurnResult
from agent.run.values import Value
from agent.tools.base import BaseTool
from agent.words import clipped

OUTLINE_TOKENS = 1_500
LONGEST_LINE = 160
CITATION = re.compile(r"(?<![\w./:@-])((?:[\w.@+-]{1,200}/){0,30}[\w.@+-]{1,200}):(\d{1,7})(?:[-–](\d{1,7}))?(?!\w)")
SURVEY: Value[Survey] = Value("survey", Survey)
CITED: Value[dict[str, SourceLine | None]] = Value("cited", dict[str, SourceLine | None])


class GuideRole(Role):
    prompt = (
        "You answer a question about the project, and change nothing. Read before you answer, making all the calls "
        "that you need at once. The outline gives the line of each definition, so read parts, with offset and limit. "
        "Lead with the answer and keep it short. Name each place as path:line, with the path from the project's root. "
        "Those are checked. If the code does not tell, say so."
    )

    @classmethod
    def needs_copy(cls, state: RunState) -> bool:
        return False

    def tools(self) -> list[BaseTool]:
        return reading_tools(UncopiedWorkspace(self.turn.copy))

    async def run(self) -> TurnResult:
        text = await self.answer(await self.turn.record(SURVEY, self._survey))
        cited = await self._check(text)
        if unknown := _unknown(cited):
            text += f"\n\nNot found in the project: {unknown}"
        return TurnResult(statement=_as_code(text, cited), places=list(dict.fromkeys(filter(None, cited.values()))))

    async def answer(self, project: Survey) -> str:
        turn = self.turn
        files = section("The project's files", project.outline or "The folder is empty.")
        conversation, loop = await self.start_tool_loop("answer", turn.earlier_work, files)
        text = await loop.run()
        if unknown := _unknown(await self._check(text)):
            turn.context.decide("repair", "Send the answer back", f"The project has no {unknown}.")
            conversation.say(f"The project has no such line: {unknown}. Look again, then give the whole answer.")
            text = await loop.run()
        return text.strip()

    def _survey(self) -> Survey:
        turn = self.turn
        request, tokens = joined(turn.request_sections, turn.earlier_work), min(OUTLINE_TOKENS, turn.traits.window // 8)
        files = turn.copy.project_files()
        return survey(turn.copy.project, request, tokens, turn.encoding, rules_budget=0, files=files)

    async def _check(self, text: str) -> dict[str, SourceLine | None]:
        return await self.turn.record(CITED, partial(self._look_up, text))

    def _look_up(self, text: str) -> dict[str, SourceLine | None]:
        """Blocks. By citation. Something like a host and its port, that no file of the project resembles, is none."""
        files = self.turn.copy.project_files()
        suffixes = {name.rpartition(".")[2] for name in files if "." in name}
        cited: dict[str, SourceLine | None] = {}
        for found in CITATION.finditer(text):
            name = found[1].removeprefix("./")
            paths = [name] if name in files else [path for path in files if path.endswith(f"/{name}")]
            if len(paths) == 1:
                cited[found[0]] = self._line(paths[0], int(found[2]), int(found[3] or found[2]))
            elif "." in name and name.rpartition(".")[2] in suffixes and not self._is_installed(name):
                cited[found[0]] = None
        return cited

    def _is_installed(self, name: str) -> bool:
        return ".." not in name and (self.turn.copy.project / name).is_file()

    def _line(self, path: str, first: int, last: int) -> SourceLine | None:
        file = self.turn.copy.project / path
        try:
            lines = (
                [] if file.is_symlink() else read_source(file, path, self.turn.encoding).removesuffix("\n").split("\n")
            )
        except InputError:
            return None
        if not 1 <= first <= last <= len(lines):
            return None
        return SourceLine(path, first, clipped(lines[first - 1].strip(), LONGEST_LINE))


def _as_code(text: str, citations: Collection[str]) -> str:
    """In backticks where they are not yet, or Markdown would take the underscores of `__init__.py` for bold."""

    def marked(found: re.Match[str]) -> str:
        return f"`{found[0]}`" if found[0] in citations else found[0]

    return re.sub(rf"```(?s:.*?)```|`[^`\n]*`|{CITATION.pattern}", marked, text)


def _unknown(cited: dict[str, SourceLine | None]) -> str:
    return ", ".join(citation for citation, line in cited.items() if line is None)


ROLE = GuideRole
