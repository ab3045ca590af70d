"""Context's work with a small model."""

import re
import sys

from agent.coding.checks import is_test_file
from agent.coding.context.wording import has_traceback
from agent.coding.roles.base.plans import Plan, PlanItem
from agent.coding.roles.base.records import ProjectBriefing
from agent.coding.roles.context import ContextRole
from agent.executor.schemas import closed
from agent.executor.window import clip
from agent.small.coding import wording
from agent.small.coding.files import name_new_file, name_test_file
from agent.small.coding.replies import code_in
from agent.small.coding.syntax import defined

OUTLINE_TOKENS = 300
MOST_FILES = 3
MOST_CHOICES = 5
MODULE_NAME = {"type": "string", "pattern": "^[a-z][a-z0-9]{1,14}(_[a-z0-9]{1,14}){0,2}$"}


class SmallContext(ContextRole):
    may_test_with_fix = False

    @property
    def rules_tokens(self) -> int:
        return OUTLINE_TOKENS // 2

    @property
    def outline_tokens(self) -> int:
        return OUTLINE_TOKENS


class SteeredContext(SmallContext):
    """For a model that cannot make a plan: rules lay out the steps, and the model only names or picks a file."""

    async def plan(self, correction: str = "") -> Plan:
        turn, briefing = self.turn, self.turn.briefing
        paths = _named_files(correction, briefing.relevant) or await self._files_to_write(briefing)
        existing = (*briefing.changed, *briefing.relevant)
        asked = f": {turn.feedback[-1]}"[:200] if turn.feedback else ""
        steps = []
        for path in paths:
            verb = "Change" if path in existing else "Write"
            steps.append(PlanItem("code", f"{verb} {path}{asked}", [path]))
        modules = [path for path in paths if path.endswith(".py")]
        if modules and not turn.is_fix:
            tests = await name_test_file(turn, modules[0])
            verb = "Renew the" if tests in existing else "Write"
            steps.append(PlanItem("code", f"{verb} tests in {tests}", [tests], optional=True))
        return Plan(steps)

    async def _files_to_write(self, briefing: ProjectBriefing) -> list[str]:
        """Those that the request names, else those of the last round, else the one that it is about, else a new one."""
        turn = self.turn
        request = turn.feedback[-1] if briefing.changed and turn.feedback else turn.task
        changed = [path for path in briefing.changed if not is_test_file(path)]
        sources = changed + [path for path in briefing.relevant if not is_test_file(path)]
        is_traced = has_traceback(request)  # then the files named are where it passed, not where to write
        if not is_traced and (named := _named_files(request, sources)):
            return named[:MOST_FILES]
        if changed:
            return changed[:MOST_FILES]
        if not sources or wording.is_new_code(request):
            return [await self._new_file(briefing)]
        if is_traced or len(sources) == 1:
            return sources[:1]
        return [await self._pick(briefing, sources[:MOST_CHOICES])]

    async def _pick(self, briefing: ProjectBriefing, paths: list[str]) -> str:
        question = f"{briefing.outline}\n\n{clip(self.turn.task, 300)}\n\nWhich file must be changed?"
        reply = await self.turn.ask_once("choice of a file", question).reply_as(closed({"file": {"enum": paths}}))
        return str(reply["file"])

    async def _new_file(self, briefing: ProjectBriefing) -> str:
        suffix = wording.suffix_for(self.turn.task) or wording.suffix_for(briefing.language or "") or "py"
        stem = re.sub(r"^test_|_(?:py|tests?)$", "", (await self._subject()).lower())
        if stem in sys.stdlib_module_names:  # it would hide the library's own
            stem += "_tools"
        return await name_new_file(self.turn, f"{stem}.{suffix}")

    async def _subject(self) -> str:
        """What the request defines or calls, or else the model's name for it."""
        task = self.turn.task
        if pasted := defined(code_in(task)):
            return pasted[-1]
        if called := re.search(r"\b([a-z]\w{2,40})\(", task):
            return called[1]
        question = f"{clip(task, 200)}\n\nGive a short name for the module that does this."
        reply = await self.turn.ask_once("file name", question).reply_as(closed({"module_name": MODULE_NAME}), 40)
        return str(reply["module_name"])


def _named_files(request: str, sources: list[str]) -> list[str]:
    """Apart from tests. A name that is the end of a source's path means that source."""
    found = []
    for name in wording.named_files(request):
        if not is_test_file(name):
            found.append(next((path for path in sources if f"/{path}".endswith(f"/{name}")), name))
    return list(dict.fromkeys(found))
