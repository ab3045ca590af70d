"""What a provider's web search adds to a run's evidence. Only what a page said is a source."""

from agent.engine import events as ev
from agent.writing.sources import Sources

# Older journals hold these providers' own words as the text of a citation.
NEVER_QUOTES = ("gemini",)


def add_search(evidence: Sources, intent: ev.EffectStarted, outcome: ev.EffectFinished) -> None:
    """For a model's call. A page whose words the provider keeps to itself backs nothing."""
    citations = outcome.output.get("citations", ())
    if not (citations or outcome.output.get("usage", {}).get("web_searches")):
        return
    evidence.add_search([cited.get("title") or cited["url"] for cited in citations])
    if intent.name.partition(":")[0] in NEVER_QUOTES:
        return
    for cited in citations:
        if cited.get("text"):
            evidence.add_text(cited["text"], label=cited.get("title", ""), origin=cited["url"])
