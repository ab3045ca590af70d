"""The chain of decisions that leads to a step, a file or a figure."""

import json
import operator
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import PurePath

from agent.engine.events import EffectStarted
from agent.engine.expressions import as_text
from agent.engine.step_state import DONE
from agent.errors import InputError, nearest
from agent.run.documents import Figure
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives
from agent.tracer import reasons
from agent.tracer.decisions import PLANS, Decision, DecisionFold, TracedStep
from agent.tracer.text import one_line

SHAPING = (*PLANS, "recall", "question", "answer")  # the decisions that a step passes on to the steps that it adds
QUOTED_ARGUMENTS = ("sql", "code", "command", "url")  # of any tool, a user's own too
SHORTEST_QUOTE = 20
LONGEST_UNIT = 10  # characters besides the numbers, in a text that is compared by its digits alone
STANDING = {None: "has not finished", "failed": "failed", "rejected": "was rejected"}
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")

Same = Callable[[str, str], bool]  # given a name in the run, and the target
FoundFigure = tuple[str, Figure]  # with its file


def explain(fold: DecisionFold, target: str, folder: str) -> list[Decision]:
    """An exact name wins: a step, then a file, then a figure. After those, letter case and units may differ."""
    target = target.strip().strip("'\"`")
    file = _as_file(target, folder)
    for same in (operator.eq, _alike):
        if chain := _chain_by_name(fold, target, file, same):
            return chain
    if found := _figures(fold, target, _same_digits):
        return _Chain(fold).to_figures(found)
    hint = nearest(target[:200], _known_names(fold))
    raise InputError(f"This run has no step, file or figure '{one_line(target, 80)}'.{hint}")


def _as_file(target: str, folder: str) -> str:
    path = PurePath(target.removeprefix("@"))
    if path.is_relative_to(folder):
        path = path.relative_to(folder)
    return path.as_posix()


def _chain_by_name(fold: DecisionFold, target: str, file: str, same: Same) -> list[Decision] | None:
    for name, step in fold.steps.items():
        if same(name, target):
            return _Chain(fold).to_step(step)
    for name in (*fold.writes, *fold.checks):
        if name and same(name, file):
            return _Chain(fold).to_file(name)
    for name in _only_read(fold):
        if same(name, file):
            return _Chain(fold).to_readers(name)
    if found := _figures(fold, target, same):
        return _Chain(fold).to_figures(found)
    return None


def _only_read(fold: DecisionFold) -> set[str]:
    """The files that the run read and never wrote."""
    read = {label.removeprefix("input:") for labels in fold.reads.values() for label in labels}
    return read - fold.writes.keys()


def _figures(fold: DecisionFold, target: str, same: Same) -> list[FoundFigure]:
    return [(file, f) for file, check in fold.checks.items() for f in check.figures if same(f.text, target)]


def _known_names(fold: DecisionFold) -> set[str]:
    figures = (figure.text for check in fold.checks.values() for figure in check.figures)
    return {*fold.steps, *fold.writes, *_only_read(fold), *figures}


def _alike(name: str, target: str) -> bool:
    name, target = name.casefold(), target.casefold()
    return name == target or name.endswith(f"/{target}")


def _same_digits(text: str, target: str) -> bool:
    digits = _digits(target)
    return bool(digits) and digits == _digits(text)


def _digits(text: str) -> list[str]:
    if len(NUMBER.sub("", text)) > LONGEST_UNIT:
        return []
    return [number.replace(",", "") for number in NUMBER.findall(text)]


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _quotes(fold: DecisionFold, index: int) -> list[str]:
    """The words by which a figure's source may name a decision."""
    decision = fold.decisions[index]
    if index in fold.calls and not decision.error:
        return _quotes_of_call(fold.calls[index], decision, fold.reads.get(index, []))
    if decision.kind == "answer":
        return [f"your answer to '{decision.inputs['id']}'"]
    if decision.kind == "recall" and isinstance(decision.outputs, list):
        return [f"memory {entry['id']}" for entry in decision.outputs]
    return []


def _quotes_of_call(call: EffectStarted, decision: Decision, read: list[str]) -> list[str]:
    arguments = call.request if isinstance(call.request, dict) else {}
    scripts = [arguments.get(name) for name in QUOTED_ARGUMENTS]
    if isinstance(decision.outputs, dict):  # a metric's query is in its result
        scripts.append(decision.outputs.get("sql"))
    quotes = [script for script in scripts if isinstance(script, str) and script.strip()]
    if params := arguments.get("params"):  # the same query with other values is another source
        quotes += [f"{script} {json.dumps(params)}" for script in quotes]
    quotes.append(f"{call.name}({as_text(arguments)[:300]})")
    if conduct_of(call.name).gives in (Gives.PAGE, Gives.MATCHES):
        quotes += [f"the file {label.removeprefix('input:')}" for label in read]
    return quotes


class _Chain:
    """Gathers the decisions that lead to one target. Each instance answers once."""

    def __init__(self, fold: DecisionFold) -> None:
        self._fold = fold
        self._chosen = {0}  # the task
        self._placed: set[TracedStep] = set()

    def to_step(self, step: TracedStep) -> list[Decision]:
        self._take_upstream([step])
        if step.start is not None:
            return self._decisions()
        what, last = f"'{step.spec.id}' has not started", self._fold.decisions[-1]
        unstarted = Decision("step", step.spec.id, what, self._why_not_started(step), None, None, last.ts)
        return [*self._decisions(), unstarted]

    def _why_not_started(self, step: TracedStep) -> str:
        if step.spec.id in self._fold.dropped:
            return "A new plan dropped it."
        unmet = [need for need in self._needs(step) if need.ended not in DONE]
        if not unmet:
            return "The run has not reached it."
        return " ".join(f"It needs '{need.spec.id}', which {STANDING[need.ended]}." for need in unmet[:5])

    def to_file(self, file: str) -> list[Decision]:
        steps = [write.step for write in self._fold.writes.get(file, ())]
        if check := self._fold.checks.get(file):
            steps.append(check.step)
        self._take_upstream(steps)
        return self._decisions()

    def to_readers(self, file: str) -> list[Decision]:
        for index, labels in self._fold.reads.items():
            if file in labels or f"input:{file}" in labels:
                self._take(index)
        return self._decisions()

    def to_figures(self, found: list[FoundFigure]) -> list[Decision]:
        verdicts = []
        for file, figure in found:
            check = self._fold.checks[file]
            self._place(check.step)
            self._take(self._writer(file, figure))
            self._take(self._source(figure, before=check.decision))
            verdicts.append(_verdict(file, figure, self._fold.decisions[check.decision]))
        return [*self._decisions(), *verdicts]

    def _writer(self, file: str, figure: Figure) -> int | None:
        """The last call that put the figure into the file, or else the last that wrote the file at all."""
        writes = [write.decision for write in self._fold.writes.get(file, ()) if write.decision is not None]
        for index in reversed(writes):
            if figure.text in str(self._fold.decisions[index].inputs):
                return index
        return writes[-1] if writes else None

    def _source(self, figure: Figure, before: int) -> int | None:
        """The decision that the figure's source quotes at the greatest length, and the latest of those."""
        source = _squeezed(figure.source or "")
        # A short command could turn up inside any text, so it must open the source.
        quoted = [
            (len(text), index)
            for index, text in self._quotable
            if index < before and (source.startswith(text) or (len(text) >= SHORTEST_QUOTE and text in source))
        ]
        return max(quoted)[1] if quoted else None

    @cached_property
    def _quotable(self) -> list[tuple[int, str]]:
        indexes = range(len(self._fold.decisions))
        return [(index, _squeezed(text)) for index in indexes for text in _quotes(self._fold, index)]

    def _needs(self, step: TracedStep) -> list[TracedStep]:
        return [self._fold.steps[name] for name in step.spec.depends_on]

    def _take(self, index: int | None) -> None:
        if index is not None:
            self._chosen.add(index)
            self._place(self._fold.owners[index])

    def _take_upstream(self, steps: Iterable[TracedStep]) -> None:
        """Everything that these steps did, and every step whose result reached them."""
        queue = [(step, True) for step in dict.fromkeys(steps)]
        seen = set(queue)
        for step, is_whole in queue:  # it grows as it is read
            self._place(step)
            upstream = [(need, True) for need in self._needs(step)]
            if is_whole:
                self._chosen.update(step.decisions)
                upstream += [(child, True) for child in step.children]
            if step.added.children and step.adder:  # what its map needed, without the other items
                upstream.append((step.adder, False))
            queue += [entry for entry in upstream if entry not in seen]
            seen.update(upstream)

    def _place(self, step: TracedStep | None) -> None:
        """How the step came to be in the run: its start, its plan, and the same for the step that added it."""
        while step and step not in self._placed:
            self._placed.add(step)
            self._chosen.update(index for index in (*step.failures, step.planned, step.start) if index is not None)
            step = step.adder
            if step and step not in self._placed:
                self._chosen.update(index for index in step.decisions if self._fold.decisions[index].kind in SHAPING)

    def _decisions(self) -> list[Decision]:
        return [self._fold.decisions[index] for index in sorted(self._chosen)]


def _verdict(file: str, figure: Figure, check: Decision) -> Decision:
    what = f"{figure.text} in {reasons.place(file)}, line {figure.line}, is {figure.verdict}"
    inputs = {"file": file, "sentence": figure.sentence}
    outputs = {"status": figure.status, "value": figure.value, "label": figure.label, "source": figure.source}
    outputs |= {"verdict": figure.verdict, "expected": figure.expected, "formula": figure.formula}
    return Decision("figure", check.step, what, reasons.for_figure(figure), inputs, outputs, check.ts)
