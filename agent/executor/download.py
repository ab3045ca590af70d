"""Asks before the embedded model's one download. The question belongs to the run, so parallel steps share it."""

from agent.engine.effects import StepContext
from agent.engine.outcomes import Rejected
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.executor.services import Services
from agent.models import machine
from agent.run.questions import DownloadPermission, topic_of


async def ensure_downloaded(services: Services, context: StepContext) -> None:
    provider, _, name = services.model.spec.partition(":")
    if provider != "local":
        return
    from agent.models.embedded import lineup, weights  # other runs do without the embedded model's adapter

    async with services.downloading:
        if weights.installed(name or None):
            return
        offer = await in_thread(weights.offer, name or None, _last_offered(context.state))
        text = (
            f"{offer.notice} Download {offer.repo} ({offer.size_bytes / 1e9:.1f} GB) from Hugging Face, once? "
            f"{lineup.needs_in_words(offer.size_bytes, machine.memory_bytes())} "
            "An API key for Claude or Gemini gives much better work."
        )
        if context.ask_for_run(DownloadPermission(download=offer.repo).ask(text.strip())).choice == "reject":
            raise Rejected("The model was not downloaded. Set ANTHROPIC_API_KEY or GEMINI_API_KEY, and start again.")
        await in_thread(weights.download, offer.repo, services.on_download)


def _last_offered(state: RunState) -> str | None:
    """A run that waited at the question goes on with the model that it named, whatever would be offered today."""
    topics = map(topic_of, reversed(state.questions.values()))
    return next((topic.download for topic in topics if isinstance(topic, DownloadPermission)), None)
