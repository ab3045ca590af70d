"""A step of the plan, done one file at a time."""

from pathlib import PurePosixPath

from agent.coding.checks import is_test_file
from agent.coding.roles.base.plan_step import StepWorker, WorkDone
from agent.small.coding.files import is_module, read_file
from agent.small.coding.writing_code import Written, write_code
from agent.small.coding.writing_tests import write_tests


class FileByFile(StepWorker):
    async def work(self) -> WorkDone:
        """The tests come last, since they import what the other files define."""
        turn, gaps = self.turn, []
        for path in sorted(turn.spec.files, key=is_test_file):
            modules = [change.path for change in await turn.changes() if is_module(change.path)]
            if modules and await self._is_new_python_test(path):
                await write_tests(turn, path, _module_tested_by(path, modules))
            elif not turn.spec.optional and await write_code(turn, path) is Written.TOO_LONG:
                gaps.append(f"{path} is too long for this model. Use a larger one.")
        return WorkDone(gaps=gaps)

    async def _is_new_python_test(self, path: str) -> bool:
        return is_test_file(path) and path.endswith(".py") and not await read_file(self.turn, path, original=True)


def _module_tested_by(tests: str, modules: list[str]) -> str:
    return next((module for module in modules if PurePosixPath(module).stem in tests), modules[0])
