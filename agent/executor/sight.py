"""Follows what a model is shown of files, and what it writes to them.

It is fed only the recorded outcomes of the step's calls, so a replay comes to the same.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.step_state import StepState
from agent.models.base import Message, Reply, ToolOutcome, ToolResults
from agent.run.documents import ORIGINALS
from agent.run.steps import ModelStep, Rewrite, RoleStep
from agent.run.stored import Json
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.files import files_with_hits
from agent.tools.paging import Position, without_notice
from agent.tools.seen import Edit, Page, Seen, changes_in, whole_text_in


@dataclass(frozen=True, slots=True)
class PageShown:
    page: Page
    result: tuple[str, str]  # the id of the call and its result, by which the history shows if it still has the page


class Sight:
    def __init__(self, context: StepContext, tools: Collection[str]) -> None:
        self._context, self._tools = context, tools
        self._parts: dict[str, list[PageShown | Edit]] = defaultdict(list)
        self._looked_at: set[str] = set()
        self._own = _earlier_attempts(context)

    def note_call(self, conduct: Conduct, arguments: Json, outcome: ev.EffectFinished) -> None:
        if conduct.does is Does.READS:  # from now on the model goes by what it was shown, which may be only a part
            for label in outcome.read:
                self._own.pop(label, None)
            if conduct.gives is Gives.MATCHES:
                self._looked_at |= files_with_hits(str(outcome.output))
        elif conduct.does is Does.WRITES and outcome.changed:
            for change in changes_in(arguments):
                self._note_change(change, outcome)
        else:  # a script reads each file that it changes, so the others are new
            for label, digest in outcome.changed.items():
                if digest and (label not in outcome.read or self._own.get(label) == outcome.read[label]):
                    self._own[label] = digest

    def note_page(self, shown: ToolOutcome, start: Position, outcome: ev.EffectFinished) -> None:
        self._looked_at.update(outcome.read)
        for label in outcome.read:
            page = Page(start, without_notice(shown.content))
            self._parts[label].append(PageShown(page, (shown.call.id, shown.content)))

    def seen(self, history: Sequence[Message]) -> Seen:
        """`history` is what the model was last sent, so it lacks what was trimmed to fit the window."""
        results = {(one.call.id, one.content) for one in _results(history)}
        parts = {label: list(_still_shown(noted, results)) for label, noted in self._parts.items()}
        return Seen(
            texts=list(_texts(history)),
            parts=parts,
            own=dict(self._own),
            revising=self._revising(),
            tools=self._tools,
            is_reviewed=isinstance(self._context.step.spec, RoleStep),
            looked_at=set(self._looked_at),
        )

    def _note_change(self, change: Json, outcome: ev.EffectFinished) -> None:
        label = self._label_among(outcome.changed, str(change.get("path")))
        if label is None or not (digest := outcome.changed[label]):
            return
        if whole_text_in(change) is not None:
            self._parts.pop(label, None)
            self._own[label] = digest
        elif change.get("old"):
            self._parts[label].append(Edit(change["old"], change.get("new") or ""))
            if label in self._own and outcome.read.get(label, self._own[label]) == self._own[label]:
                self._own[label] = digest

    def _label_among(self, labels: Collection[str], path: str) -> str | None:
        def real(name: str) -> str:
            return os.path.realpath(self._context.folder / os.path.expanduser(name))

        return path if path in labels else next((label for label in labels if real(label) == real(path)), None)

    def _revising(self) -> Collection[str]:
        """A revision's prompt holds its documents, less the tables and notices that are put back by rule."""
        step = self._context.step
        if not isinstance(step.spec, Rewrite) or step.parent is None:
            return ()
        return list(self._context.state.steps[step.parent].recorded(ORIGINALS) or ())


def _earlier_attempts(context: StepContext) -> dict[str, str]:
    """The files that a model wrote whole in another go at this work: in a loop, or in a step that this one replaces."""
    step = context.step
    if not isinstance(step.spec, ModelStep):
        return {}
    attempts = [other for other in context.state.steps.values() if other is not step and _is_like(other, step.spec)]
    own: dict[str, str] = {}
    for other in sorted(filter(None, [step.previous, *attempts]), key=lambda other: other.started_at):
        digests = other.changed_files()
        for call in other.effects("tool"):
            if call.outcome and conduct_of(call.intent.name).writes_whole_file:
                own |= {label: digest for label in call.outcome.changed if (digest := digests[label])}
    return own


def _is_like(other: StepState, spec: ModelStep) -> bool:
    return isinstance(other.spec, ModelStep) and (other.spec.prompt == spec.prompt or other.status == "superseded")


def _still_shown(noted: list[PageShown | Edit], results: set[tuple[str, str]]) -> Iterator[Page | Edit]:
    for one in noted:
        if isinstance(one, Edit):
            yield one
        elif one.result in results:
            yield one.page


def _results(history: Sequence[Message]) -> Iterator[ToolOutcome]:
    return (outcome for message in history if isinstance(message, ToolResults) for outcome in message.outcomes)


def _texts(history: Sequence[Message]) -> Iterator[str]:
    yield from (outcome.content for outcome in _results(history))
    for message in history:
        if not isinstance(message, ToolResults):
            yield message.text
        if isinstance(message, Reply):
            yield from _strings_in([call.arguments for call in message.tool_calls])


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(inner)
