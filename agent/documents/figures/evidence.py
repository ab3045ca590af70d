"""Everything that a document's figures may come from."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agent.documents import facts
from agent.documents.figures import matching
from agent.documents.figures.arithmetic import Worked, work_out
from agent.documents.figures.facts import BULK_ROWS, Fact, from_output, from_text, texts_of
from agent.documents.figures.literals import CONVERSIONS, TypedNumbers, analyse
from agent.documents.figures.matching import FactIndex, Match, Source, Surroundings
from agent.documents.figures.numbers import Quantity, scan
from agent.documents.figures.trends import Trend, trends_in
from agent.documents.figures.words import plain, words
from agent.documents.periods import Period
from agent.errors import InputError, nearest


class Evidence:
    """Add sources in the order in which they arose: a calculation counts only if its inputs were known before it."""

    def __init__(self, *, has_history: bool = True, period: Period | None = None) -> None:
        self.period = period  # that the document reports on
        self._by_id: dict[str, facts.Fact] = {}
        self.has_history = has_history  # False when nothing could show a change over time
        self._facts: list[tuple[Fact, Source]] = []
        self._indexes: dict[str, FactIndex] = {}
        self._wordings: list[tuple[str, str, Source]] = []  # the text, and what the model typed to get it
        self._statements: list[tuple[str, Source]] = []
        self._trends: list[tuple[Trend, Source]] | None = None
        self._confirmed: dict[str, Source] = {}

    def add_facts(self, given: list[facts.Fact], *, origin: str) -> None:
        """Facts whose meaning is known, such as the company's metrics."""
        for one in given:
            self._by_id[one.id] = one
            self._add([Fact(one.value, one.name, unit=one.unit)], Source(one.name, origin))

    def fact(self, id: str) -> facts.Fact:
        """It raises InputError, with the nearest ids, if there is none."""
        if id not in self._by_id:
            raise InputError(f"There is no fact '{id}'.{nearest(id, self._by_id)}")
        return self._by_id[id]

    def work_out(self, formula: str) -> Worked:
        return work_out(formula, self.fact)

    def add_text(self, text: str, *, label: str, origin: str, period: Period | None = None) -> None:
        """The user's words, an input document or a web page."""
        source = self._add(list(from_text(text)), Source(label, origin))
        self._wordings.append((f" {plain(text)} ", "", source))
        self._statements.append((text, source))
        self._trends = None

    def add_result(self, output: Any, *, label: str, origin: str, typed: str = "") -> None:
        """A tool's result. `typed` is the SQL or code that the model wrote, then a line with its params as JSON."""
        written = analyse(typed)
        facts = list(from_output(output))
        if typed:
            grounded = self._is_grounded(written)
            echoed = {value: written.echoes(value, derived=not grounded) for value in {fact.value for fact in facts}}
            facts = [fact for fact in facts if fact.bound or not echoed[fact.value]]
            facts += (Fact(value, name, bound=True) for name, value in written.bounds)
            if not (written.reads_data or grounded):
                return
        definition = output.get("definition") if isinstance(output, dict) else None
        source = self._add(facts, Source(label, origin, definition if isinstance(definition, str) else ""))
        self._wordings.append((f" {' | '.join(map(plain, texts_of(output)))} ", f" {plain(typed)} ", source))

    def add_figure(self, text: str, *, label: str, origin: str) -> None:
        """A figure that a person confirmed, now or in an earlier run: the `text` of a number, quotation or trend."""
        source = Source(label, origin, confirmed=True)
        self._confirmed[" ".join(text.casefold().split())] = source
        found = scan(text, years=True)
        # Confirming that "revenue grew 10%" is a trend leaves the 10% to be confirmed on its own.
        if len(text.split()) <= 2 or sum(item.end - item.start for item in found) * 2 > len(text):
            self._add(
                [Fact(item.readings[0].value, label, unit=item.unit or "plain", prose=True) for item in found], source
            )

    def confirmation(self, text: str) -> Source | None:
        return self._confirmed.get(" ".join(text.casefold().split()))

    def number(self, quantity: Quantity, around: Surroundings) -> Match | None:
        if quantity.unit not in self._indexes:
            self._indexes[quantity.unit] = matching.build_index(self._facts, quantity.unit)
        return matching.find(quantity, around, self._indexes[quantity.unit])

    def quotation(self, text: str) -> Source | None:
        """The source that holds these words in this order. An ellipsis or [an insertion] may stand for others."""
        parts = [f" {part} " for piece in re.split(r"\.{3}|…|\[[^\]]*\]", text) if (part := plain(piece))]
        for wording, typed, source in self._wordings:
            position = 0
            for part in parts:
                if (position := wording.find(part, position)) < 0 or part in typed:
                    break
            else:
                return source
        return self.confirmation(text)

    def trend(self, claim: Trend, text: str) -> Source | None:
        if self._trends is None:
            self._trends = [(told, source) for said, source in self._statements for told in trends_in(said)]
        stated = (source for told, source in self._trends if told.supports(claim))
        return self.confirmation(text) or next(stated, None)

    def _is_grounded(self, written: TypedNumbers) -> bool:
        """Whether arithmetic on typed numbers started from known ones only, as in `print(1869 / 7043)`."""
        inputs = written.literals - CONVERSIONS
        known = (
            [abs(fact.value) for fact, source in self._facts if source.size < 2 and not fact.bound] if inputs else []
        )
        return bool(inputs) and all(
            any(abs(value * scale - typed) <= typed * 2e-3 for value in known for scale in (1, 100, 0.01))
            for typed in inputs
        )

    def _add(self, facts: list[Fact], source: Source) -> Source:
        measured = [fact for fact in facts if not fact.bound]
        rows = max(Counter(fact.name for fact in measured).values(), default=0)
        if len(measured) > matching.MANY or rows > BULK_ROWS:
            source = replace(source, size=2)
            facts = list(_keyed(facts))
        elif len(measured) > matching.FEW:
            source = replace(source, size=1)
        self._facts += ((fact, source) for fact in dict.fromkeys(facts))
        self._indexes.clear()
        return source


def _keyed(facts: list[Fact]) -> Iterator[Fact]:
    """Keep only labels that pick out a few rows. "Month-to-month" beside 3,875 customers identifies none of them."""
    uses = Counter((fact.name, label) for fact in facts for label in fact.row)
    names = Counter(fact.name for fact in facts)
    for fact in facts:
        row = tuple(label for label in fact.row if uses[fact.name, label] <= matching.FEW)
        keys = words(" ".join((*row, fact.name) if names[fact.name] <= matching.FEW else row))
        yield replace(fact, row=row, words=keys)
