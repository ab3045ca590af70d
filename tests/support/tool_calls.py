"""Calls a tool as a run does: with a fresh context for each call."""

from agent.engine.files import InputFile, file_hash
from agent.tools.context import ToolContext, using


class Workplace:
    def __init__(self, root):
        self.folder, self.cache, self.elsewhere = root / "run", root / "cache", root / "elsewhere"
        self.elsewhere.mkdir()
        self.inputs = ()
        self.trusted = False
        self.last = None  # the context of the latest call

    def give(self, name, content):
        path = put(self.elsewhere / name, content)
        self.inputs += (InputFile(name, str(path), file_hash(path)),)
        return path

    def put(self, name, content):
        return put(self.folder / name, content)

    def context(self):
        return ToolContext(self.folder, self.cache, self.inputs, self.trusted)

    def ask(self, tool, /, **arguments):
        with using(self.context()):
            return tool.ask_first(arguments)

    async def call(self, tool, /, **arguments):
        with using(self.context()) as self.last:
            return await tool.execute(**arguments)

    async def output(self, tool, /, **arguments):
        result = await self.call(tool, **arguments)
        assert result.success, result.error
        return result.output

    async def error(self, tool, /, **arguments):
        result = await self.call(tool, **arguments)
        assert not result.success, result.output
        return result.error


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
