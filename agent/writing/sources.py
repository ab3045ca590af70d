"""Keeps a run's evidence, and what was checked against it, until the run gains a source."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from agent.documents import figures
from agent.documents.facts import Fact
from agent.documents.figures import Evidence
from agent.documents.periods import Period
from agent.run.documents import Citation, Figure

MOST_KEPT = 4  # in one process, of all its runs
MOST_TEXTS = 16  # whose checks each keeps
MOST_PAGES = 3  # that a reason names
LONGEST_TITLE = 60


class KeptEvidence(Evidence):
    """Steps share it, so nothing may be added to it."""

    def __init__(self, *, has_history: bool, period: Period | None) -> None:
        super().__init__(has_history=has_history, period=period)
        self._search_note = ""
        self._pages: dict[str, None] = {}
        self._checked = lru_cache(MOST_TEXTS)(lambda text, citations: figures.check(text, self, citations))

    def check(self, text: str, citations: Iterable[Citation]) -> list[Figure]:
        return [self._noting_search(figure) for figure in self._checked(text, tuple(citations))]

    def add_search(self, pages: list[str]) -> None:
        """A web search was made, and found the pages with these titles. They are no source."""
        self._pages |= dict.fromkeys(" ".join(page.split())[:LONGEST_TITLE] for page in pages)
        named = f" ({'; '.join(list(self._pages)[:MOST_PAGES])})" if self._pages else ""
        self._search_note = (
            f"If it is from the web search{named}, it could not be checked: the provider did not give the page's own "
            "words for it. Look it up there, or give the page as an input."
        )

    def _noting_search(self, figure: Figure) -> Figure:
        if not (self._search_note and figure.verdict == "unsupported"):
            return figure
        return replace(figure, reason=f"{figure.reason} {self._search_note}".strip())


@dataclass(unsafe_hash=True)
class Sources:
    """Takes what an `Evidence` takes, and reads none of it. Two that are equal give the same evidence."""

    run_id: str
    has_history: bool
    period: Period | None
    _given: list[tuple[Callable[..., None], Any, dict[str, Any]]] = field(default_factory=list, hash=False)

    def add_facts(self, facts: Iterable[Fact], **about: Any) -> None:
        self._given.append((Evidence.add_facts, list(facts), about))

    def add_forecast(self, facts: Iterable[Fact]) -> None:
        self._given.append((Evidence.add_forecast, list(facts), {}))

    def add_text(self, text: str, **about: Any) -> None:
        self._given.append((Evidence.add_text, text, about))

    def add_result(self, output: Any, **about: Any) -> None:
        self._given.append((Evidence.add_result, output, about))

    def add_figure(self, text: str, **about: Any) -> None:
        self._given.append((Evidence.add_figure, text, about))

    def add_search(self, pages: list[str]) -> None:
        self._given.append((KeptEvidence.add_search, pages, {}))

    def add_to(self, evidence: KeptEvidence) -> None:
        for add, source, about in self._given:
            add(evidence, source, **about)


@lru_cache(MOST_KEPT)
def evidence_from(sources: Sources) -> KeptEvidence:
    """Blocking."""
    evidence = KeptEvidence(has_history=sources.has_history, period=sources.period)
    sources.add_to(evidence)
    return evidence
