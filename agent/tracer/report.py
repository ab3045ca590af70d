"""A run's spans with their totals."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from agent.tracer.spans import Span
from agent.tracer.text import dollars, duration, one_line
from agent.words import counted

FORMAT = 1
STATUS_WORDS = {"interrupted": "cut off", "unfinished": "running or cut off"}


@dataclass(frozen=True, slots=True)
class CallTotals:
    model_calls: int  # that returned
    tool_calls: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    known_cost_usd: float
    unpriced_calls: int
    unreturned_calls: int  # model calls that were cut off: their tokens are unknown, and may have been billed

    @classmethod
    def of(cls, spans: Iterable[Span]) -> "CallTotals":
        calls = [span for span in spans if span.kind != "step"]
        used = [span for span in calls if span.usage]
        return cls(
            model_calls=len(used),
            tool_calls=sum(span.kind == "tool" for span in calls),
            input_tokens=sum(span.input_tokens for span in used),
            output_tokens=sum(span.output_tokens for span in used),
            cache_read_tokens=sum(span.usage.get("cache_read_tokens", 0) for span in used),
            known_cost_usd=round(sum(span.cost_usd or 0.0 for span in used), 6),
            unpriced_calls=sum(span.cost_usd is None for span in used),
            unreturned_calls=sum(span.kind == "model" and span.status in STATUS_WORDS for span in calls),
        )

    @property
    def cost_usd(self) -> float | None:
        """None unless every call has a price, as in the run's `usage`."""
        return self.known_cost_usd if self.model_calls and not self.unpriced_calls else None

    @property
    def cost_text(self) -> str:
        if self.unpriced_calls:
            return f"at least {dollars(self.known_cost_usd)}" if self.known_cost_usd else "unknown"
        if not self.model_calls:
            return "unknown" if self.unreturned_calls else "none"
        return dollars(self.known_cost_usd)

    @property
    def caveats(self) -> list[str]:
        notes = []
        if self.unpriced_calls:
            notes.append(f"The cost leaves out {counted(self.unpriced_calls, 'model call')} with no known price.")
        if self.unreturned_calls:
            calls = counted(self.unreturned_calls, "model call")
            notes.append(f"Tokens and cost leave out {calls} that never returned, which a provider may still bill.")
        return notes

    @property
    def cells(self) -> tuple[str, str, str]:
        """Tokens in, tokens out and cost, for a row of a table."""
        if not self.model_calls:
            return "", "", ""
        return f"{self.input_tokens:,}", f"{self.output_tokens:,}", self.cost_text


@dataclass(frozen=True, slots=True)
class Report:
    workflow_name: str
    instance_id: str
    status: str
    steps: dict[str, str]  # each step's status
    duration: float  # seconds during which a step was running; waiting for a person is not counted
    spans: list[Span]
    totals: CallTotals

    @property
    def cost_usd(self) -> float | None:
        return self.totals.cost_usd

    @property
    def step_tally(self) -> list[tuple[str, int]]:
        """How many steps have each status, the commonest first."""
        return Counter(self.steps.values()).most_common()

    @property
    def step_counts(self) -> str:
        return ", ".join(f"{number:,} {status}" for status, number in self.step_tally)

    def tree(self) -> Iterator[tuple[int, Span, CallTotals]]:
        """Each span after its parent, with its depth and the totals of everything in it."""
        ids, inside = {span.id for span in self.spans}, defaultdict(list)
        for span in self.spans:
            inside[span.parent if span.parent in ids else None].append(span)

        def flat(span: Span) -> list[Span]:
            return [span, *(inner for child in inside[span.id] for inner in flat(child))]

        def walk(parent: int | None, depth: int) -> Iterator[tuple[int, Span, CallTotals]]:
            for span in inside[parent]:
                yield depth, span, CallTotals.of(flat(span))
                yield from walk(span.id, depth + 1)

        return walk(None, 0)

    def summary(self) -> str:
        title = f"{self.workflow_name} (run {self.instance_id}): {status_words(self.status)}"
        paragraphs = [[title], self._table(), self._errors(), self._sums()]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    def _table(self) -> list[str]:
        if not self.spans:
            return []
        rows = [("Span", "Status", "Time", "In", "Out", "Cost"), *(_row(*entry) for entry in self.tree())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<<>>>>", widths, strict=True))
        return [layout.format(*row).rstrip() for row in rows]

    def _errors(self) -> list[str]:
        errors = dict.fromkeys(f"  {span.step}: {one_line(span.error, 300)}" for span in self.spans if span.error)
        return ["Errors:", *errors] if errors else []

    def _sums(self) -> list[str]:
        totals = self.totals
        cached = f" ({totals.cache_read_tokens:,} from the cache)" if totals.cache_read_tokens else ""
        return [
            f"Steps: {self.step_counts or 'none'}",
            f"Time: {duration(self.duration)}",
            f"Calls: {totals.model_calls:,} to a model, {totals.tool_calls:,} to tools",
            f"Tokens: {totals.input_tokens:,} in{cached}, {totals.output_tokens:,} out",
            f"Estimated cost: {totals.cost_text}",
            *totals.caveats,
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "run_id": self.instance_id,
            "name": self.workflow_name,
            "status": self.status,
            "duration": self.duration,
            "steps": self.steps,
            "totals": asdict(self.totals) | {"cost_usd": self.cost_usd},
            "spans": [span.to_json() for span in self.spans],
        }


def status_words(status: str) -> str:
    return STATUS_WORDS.get(status, status)


def _row(depth: int, span: Span, totals: CallTotals) -> tuple[str, ...]:
    name = "  " * depth + one_line(f"{span.kind} {span.label}", 48)
    return name, status_words(span.status), duration(span.duration), *totals.cells
