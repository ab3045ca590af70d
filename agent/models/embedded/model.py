"""The embedded model behind the `Model` interface."""

from agent.models.base import ContextOverflowError, Progress, Reply, Request, ToolResults, Traits, Usage
from agent.models.embedded import weights
from agent.models.embedded.jobs import to_job, to_reply
from agent.models.embedded.metadata import read_traits
from agent.models.embedded.process import EngineProcess
from agent.models.prompted import PromptedTools


class EmbeddedModel:
    """Runs a downloaded hub repository, a folder or a GGUF file. None means the default, or else the fallback."""

    def __init__(self, reference: str | None = None) -> None:
        self.spec = f"local:{reference}" if reference else "local"
        self._reference = reference
        self._found: tuple[Traits, EngineProcess] | None = None

    async def traits(self) -> Traits:
        return self._find()[0]

    async def complete(self, request: Request, progress: Progress) -> Reply:
        traits, engine = self._find()
        if request.tools or any(isinstance(message, ToolResults) for message in request.messages):
            return await PromptedTools(self).complete(request, progress)
        event = await engine.run(to_job(request, traits), progress.text)
        if "overflow" in event:
            raise ContextOverflowError(
                f"A prompt of {event['overflow']:,} tokens leaves no room for a reply in the local model's window of "
                f"{traits.window:,}. Shorten the task or use a larger model."
            )
        return to_reply(event["reply"])

    def price(self, usage: Usage) -> float:
        return 0.0

    async def close(self) -> None:
        if self._found:
            await self._found[1].close()

    def _find(self) -> tuple[Traits, EngineProcess]:
        """Looked up on first use, because the download may come after this object is made."""
        if self._found is None:
            source = weights.locate(self._reference)
            self._found = read_traits(source), EngineProcess(source)
        return self._found
