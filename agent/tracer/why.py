"""The chain of decisions that leads to a step, a file or a figure."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

from agent.engine.expressions import as_text
from agent.errors import InputError, nearest
from agent.tracer.decisions import ANSWER, PLANS, Decision, DecisionFold, Step
from agent.tracer.text import one_line

SHAPING = (*PLANS, "recall", "question", "answer")  # what a planning step passes on to the steps that it adds
SHORTEST_QUOTE = 20
STANDING = {None: "has not finished", "failed": "failed", "rejected": "was rejected"}
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")


def explain(fold: DecisionFold, target: str, folder: str) -> list[Decision]:
    """An exact name wins: a step, then a file, then a figure. After those, letter case and units may differ."""
    target = target.strip().strip("'\"`")
    path = PurePath(target.removeprefix("@"))
    file = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
    figures = [(name, figure) for name, (_, found) in fold.checks.items() for figure in found]
    inputs = {label.removeprefix("input:") for labels in fold.reads.values() for label in labels} - fold.writes.keys()
    chain = _Chain(fold)
    for same in (str.__eq__, _alike):
        if steps := [step for name, step in fold.steps.items() if same(name, target)]:
            return chain.to_step(steps[0])
        if files := [name for name in (*fold.writes, *fold.checks) if name and same(name, file)]:
            return chain.to_file(files[0])
        if files := [name for name in inputs if same(name, file)]:
            return chain.to_readers(files[0])
        if found := [(name, figure) for name, figure in figures if same(figure["text"], target)]:
            return chain.to_figures(found)
    if found := [(name, figure) for name, figure in figures if _digits(target) == _digits(figure["text"]) != []]:
        return chain.to_figures(found)
    known = {*fold.steps, *fold.writes, *inputs, *(figure["text"] for _, figure in figures)}
    raise InputError(f"This run has no step, file or figure '{one_line(target, 80)}'.{nearest(target[:200], known)}")


def _alike(name: str, target: str) -> bool:
    name, target = name.casefold(), target.casefold()
    return name == target or name.endswith(f"/{target}")


def _digits(text: str) -> list[str]:
    numbers = NUMBER.findall(text)
    return [number.replace(",", "") for number in numbers] if len(NUMBER.sub("", text)) <= 10 else []


def _squeezed(text: str) -> str:
    return " ".join(text.split())


def _quotable(fold: DecisionFold) -> Iterator[tuple[int, str]]:
    """The words by which a figure's source may name each decision."""
    for index, decision in enumerate(fold.decisions):
        texts: list[Any] = []
        outputs = decision.outputs if isinstance(decision.outputs, dict) else {}
        if (call := fold.calls.get(index)) and not decision.error:
            arguments = call.request if isinstance(call.request, dict) else {}
            texts = [*map(arguments.get, ("sql", "code", "command", "url")), outputs.get("sql")]
            if arguments.get("params"):  # the same query with other values is another source
                texts += [f"{text} {json.dumps(arguments['params'])}" for text in texts if text]
            texts.append(f"{call.name}({as_text(arguments)[:300]})")
            if call.name in ("read_file", "search_files"):
                texts += [f"the file {label.removeprefix('input:')}" for label in fold.reads.get(index, ())]
        elif decision.kind == "answer":
            texts = [f"your answer to '{decision.inputs['id']}'"]
        elif decision.kind == "recall" and isinstance(decision.outputs, list):
            texts = [f"memory {entry['id']}" for entry in decision.outputs]
        yield from ((index, _squeezed(text)) for text in texts if isinstance(text, str) and text.strip())


class _Chain:
    def __init__(self, fold: DecisionFold) -> None:
        self._fold = fold
        self._chosen = {0}  # the task
        self._placed: set[Step] = set()
        self._quotable: list[tuple[int, str]] | None = None

    def to_step(self, step: Step) -> list[Decision]:
        self._take_upstream([step])
        if step.start is not None:
            return self._decisions()
        name, steps = step.spec["id"], self._fold.steps
        unmet = [need for need in step.spec.get("depends_on", ()) if steps[need].ended not in ("completed", "skipped")]
        why = " ".join(f"It needs '{need}', which {STANDING[steps[need].ended]}." for need in unmet[:5])
        if name in self._fold.dropped:
            why = "A new plan dropped it."
        last = self._fold.decisions[-1].ts
        why = why or "The run has not reached it."
        return [*self._decisions(), Decision("step", name, f"'{name}' has not started", why, None, None, last)]

    def to_file(self, file: str) -> list[Decision]:
        checked = [self._fold.checks[file][0]] if file in self._fold.checks else []
        self._take_upstream(touch.step for touch in (*self._fold.writes.get(file, ()), *checked))
        return self._decisions()

    def to_readers(self, file: str) -> list[Decision]:
        for index, labels in self._fold.reads.items():
            if file in labels or f"input:{file}" in labels:
                self._take(index)
        return self._decisions()

    def to_figures(self, found: list[tuple[str, dict[str, Any]]]) -> list[Decision]:
        verdicts = []
        for file, figure in found:
            check, _ = self._fold.checks[file]
            assert check.decision is not None
            self._place(check.step)
            writes = [touch.decision for touch in self._fold.writes.get(file, ()) if touch.decision is not None]
            holding = [index for index in writes if figure["text"] in str(self._fold.decisions[index].inputs)]
            for index in (*(holding or writes)[-1:], *self._sources(figure.get("source"), check.decision)):
                self._take(index)
            verdicts.append(_verdict(file, figure, self._fold.decisions[check.decision]))
        return [*self._decisions(), *verdicts]

    def _sources(self, source: str | None, before: int) -> list[int]:
        """The decision that the source quotes at the greatest length, and the latest of those."""
        source = _squeezed(source or "")
        if self._quotable is None:
            self._quotable = list(_quotable(self._fold))
        # A short command could turn up inside any text, so it must open the source.
        quoted = [
            (len(text), index)
            for index, text in self._quotable
            if index < before and (source.startswith(text) or (len(text) >= SHORTEST_QUOTE and text in source))
        ]
        return [max(quoted)[1]] if quoted else []

    def _take(self, index: int) -> None:
        self._chosen.add(index)
        self._place(self._fold.owners[index])

    def _take_upstream(self, steps: Iterable[Step]) -> None:
        """Everything that these steps did, and every step whose result reached them."""
        queue = list(dict.fromkeys(steps))
        entries = [(step, True) for step in queue]
        seen = set(entries)
        for step, whole in entries:
            self._place(step)
            if whole:
                self._chosen.update(step.decisions)
            needs = [self._fold.steps[name] for name in step.spec.get("depends_on", ())]
            after = [(other, True) for other in (*needs, *(step.children if whole else ()))]
            if step.added.children and step.adder:  # what its map needed, without the other items
                after.append((step.adder, False))
            entries += [entry for entry in after if entry not in seen]
            seen.update(after)

    def _place(self, step: Step | None) -> None:
        """How the step came to be in the run: its start, its plan, and the same for the step that added it."""
        while step and step not in self._placed:
            self._placed.add(step)
            self._chosen.update(index for index in (*step.failures, step.planned, step.start) if index is not None)
            step = step.adder
            if step and step not in self._placed:
                self._chosen.update(index for index in step.decisions if self._fold.decisions[index].kind in SHAPING)

    def _decisions(self) -> list[Decision]:
        return [self._fold.decisions[index] for index in sorted(self._chosen)]


def _verdict(file: str, figure: dict[str, Any], check: Decision) -> Decision:
    label = f" ({one_line(figure['label'], 200)})" if figure.get("label") else ""
    why = {
        "sourced": f"Its source{label} is: {one_line(figure.get('source') or '', 400)}",
        "proposed": "The document offers it as a target or an assumption, so it has no source.",
    }.get(figure["status"], "No input or tool result supports it.")
    what = f"{figure['text']} in {file or ANSWER}, line {figure['line']}, is {figure['status']}"
    outputs = {key: figure.get(key) for key in ("status", "value", "label", "source")}
    return Decision("figure", check.step, what, why, {"file": file, "sentence": figure["sentence"]}, outputs, check.ts)
