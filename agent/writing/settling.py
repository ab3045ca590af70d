"""Takes a model's markup out of what it wrote, and keeps the citations beside it.

The new text and its citations are recorded before the file is written, so no crash leaves a file without them.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from agent.documents import figures
from agent.documents.text import WEB_PAGES
from agent.engine.effects import StepContext
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.executor.services import Services
from agent.run.alterations import ALTERATIONS, Alteration, AlterationsByFile
from agent.run.documents import ANSWER, Citation
from agent.run.values import Value
from agent.writing.checking import LARGEST_DOCUMENT, is_document, is_formatted, text_of
from agent.writing.citations import CitationsByFile, Cited, anchored, record_citations
from agent.writing.evidence import checker
from agent.writing.markup import has_markup, take_out

Change = Callable[[str, str], str]  # a document's name and text -> its new text, which may have markup
ByRule = Callable[[str], list[Citation]]  # finds the figures of a text that no model wrote


@dataclass(frozen=True)
class Settled:
    text: str | None  # None if it stays as it is
    cited: list[Cited]
    alterations: list[Alteration]


SETTLED: Value[dict[str, Settled]] = Value("settled", dict[str, Settled])


class Settler:
    def __init__(self, services: Services, context: StepContext, write: Callable[[str, str], Awaitable[None]]) -> None:
        """`write` saves a file's new text."""
        self._services, self._context, self._write = services, context, write
        self._reading = services.reading(context.state)

    async def files(self, names: Sequence[str], change: Change, by_rule: ByRule) -> bool:
        """Whether any was written again."""
        settled = await self._settle(partial(self._texts_of, names), change, by_rule)
        texts = {name: one.text for name, one in settled.items() if one.text is not None}
        for name, text in texts.items():
            await self._write(name, text)
        return bool(texts)

    async def answer(self, text: str) -> str:
        if not has_markup(text):
            return text
        settled = await self._settle(lambda: {ANSWER: text}, lambda _, same: same, lambda _: [])
        return (settled[ANSWER].text or text) if settled else text

    async def _settle(self, read: Callable[[], dict[str, str]], change: Change, by_rule: ByRule) -> dict[str, Settled]:
        context = self._context
        settled = await context.record(SETTLED, partial(in_thread, self._worked_out, read, change, by_rule))

        async def citations() -> CitationsByFile:
            return {name: one.cited for name, one in settled.items() if one.cited}

        async def alterations() -> AlterationsByFile:
            return altered

        if any(one.cited for one in settled.values()):
            await record_citations(context, citations)
        if altered := {name: one.alterations for name, one in settled.items() if one.alterations and name != ANSWER}:
            await context.record(ALTERATIONS, alterations)
        return settled

    def _worked_out(self, read: Callable[[], dict[str, str]], change: Change, by_rule: ByRule) -> dict[str, Settled]:
        """Blocking."""
        context = self._context
        check = cache(partial(checker, context.state, self._services.cache, self._reading, context.step))
        settled = {}
        for name, before in read().items():
            new = take_out(change(name, before), lambda text: check().evidence_for(text, name))  # noqa: B023
            citations = [*by_rule(new.text), *new.citations]
            if citations or new.text != before:
                text = None if new.text == before else new.text
                settled[name] = Settled(text, anchored(new.text, citations), new.alterations)
        return settled

    def _texts_of(self, names: Sequence[str]) -> dict[str, str]:
        """Blocking. One that cannot be read is left to the check, which says so."""
        texts = {}
        for name in names:
            path = self._context.folder / name
            is_text = is_document(name) or (is_formatted(name) and name.lower().endswith(WEB_PAGES))
            if is_text and path.is_file() and path.stat().st_size <= 2 * LARGEST_DOCUMENT:
                try:
                    texts[name] = figures.strip(text_of(path, self._reading))
                except (OSError, InputError):
                    continue
        return texts
