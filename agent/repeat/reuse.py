"""Like make: a finished step stands as long as its definition, its upstream results and the files it read do.

One rule serves `rerun`, `fork` and a resume with a changed definition.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from agent.engine import events as ev
from agent.engine import kept_files
from agent.engine.expressions import as_text, render, scope_of
from agent.engine.files import InputFile
from agent.engine.journal import Journal
from agent.engine.state import RunState
from agent.engine.step_state import Effect, StepState
from agent.engine.timers import SLEEPS_UNTIL
from agent.executor.opening import inputs_known_from_prompt
from agent.repeat.final_steps import was_carried
from agent.repeat.fingerprints import fingerprint, upstream
from agent.run.documents import FIGURES
from agent.run.steps import Approval, ModelStep, ToolStep, Visit, Wait
from agent.tools.registry import ToolRegistry

INPUT = "input:"  # starts the label by which an outcome names an input that it read


@dataclass(frozen=True)
class Reuse:
    tools: ToolRegistry

    async def take_over(
        self, journal: Journal, step: StepState, earlier: StepState, source: RunState
    ) -> ev.StepReused | None:
        """The event that finishes `step` with the earlier one's result, with its files put back, if nothing changed."""
        state = journal.state
        is_same_run = source is state
        if not _can_be_reused(state, step, is_same_run):
            return None
        if not is_same_run and self._is_to_run_again(state, source, earlier):
            return None
        if not _has_same_work(journal, step, earlier, source) or not _has_same_sources(state, source, earlier):
            return None
        if not is_same_run and not await _take_files(journal, source, earlier):
            return None
        _add_next_visits(journal, source, earlier)
        where = "under the earlier definition" if is_same_run else f"in run {source.run_id}"
        why = f"It finished {where}, and its definition, the files it read and its upstream results are unchanged."
        history = [ev.to_json(event) for event in _history(state, source, earlier)]
        return ev.StepReused(step=step.id, why=why, output=earlier.output, history=history, deltas=earlier.deltas)

    def _is_to_run_again(self, state: RunState, source: RunState, earlier: StepState) -> bool:
        """A fork redoes the steps that it names. A rerun asks, waits and looks at the world again."""
        if state.details.redo is not None:
            return earlier.id in state.details.redo
        if state.details.brings_edits and _has_edits_to_bring(source, earlier):
            return True
        if _is_sign_off(earlier) or earlier.recorded(SLEEPS_UNTIL) is not None:
            return True
        return any(map(self._may_have_changed, _calls(source, earlier)))

    def _may_have_changed(self, call: Effect) -> bool:
        intent = call.intent
        if intent.kind != "tool" or not intent.repeatable:
            return _has_searched(call)
        return intent.name not in self.tools or self.tools.get(intent.name).volatile


def _can_be_reused(state: RunState, step: StepState, is_same_run: bool) -> bool:
    if step.origin == "system":
        return False
    if isinstance(step.spec, Visit):  # it sees the whole state, which any visit before it may have changed
        return not is_same_run and all(other.reused for other in upstream(state, step))
    return isinstance(step.spec, ToolStep | ModelStep | Approval | Wait)


def _is_sign_off(step: StepState) -> bool:
    if isinstance(step.spec, Visit):
        return any(question.kind in ("approval", "review") for question in step.asked.values())
    return isinstance(step.spec, Approval)


def _has_edits_to_bring(state: RunState, step: StepState) -> bool:
    """The step's own result lacks what a person changed in its documents afterwards."""
    if not isinstance(step.spec, ModelStep) or step.parent:
        return False
    from agent.repeat.earlier_work import edited_after  # it loads the figure check, which most runs start without

    return bool(edited_after(state, step))


def _calls(state: RunState, step: StepState) -> list[Effect]:
    """A step's own calls, after those of any steps that it did its work through."""
    return [*_calls_of_children(state, step), *step.effects()]


def _calls_of_children(state: RunState, step: StepState) -> list[Effect]:
    return [call for child in step.children for call in _calls(state, state.steps[child])]


def _has_searched(call: Effect) -> bool:
    if call.intent.kind != "model" or call.outcome is None:
        return False
    reply = call.outcome.output or {}
    return bool(reply.get("citations") or reply.get("usage", {}).get("web_searches"))


def _has_same_work(journal: Journal, step: StepState, earlier: StepState, source: RunState) -> bool:
    # A step that a new definition displaced had its fingerprint taken while its upstream results still stood.
    before = fingerprint(source, earlier, journal.redact) if earlier.status == "completed" else earlier.fingerprint
    return before == fingerprint(journal.state, step, journal.redact)


def _has_same_sources(state: RunState, source: RunState, earlier: StepState) -> bool:
    inputs = _successors(state, source)
    for label, digest in _sources(source, earlier).items():
        if label.startswith(INPUT):
            found = inputs[label].sha256 if label in inputs else None
        else:
            found = kept_files.hash_if_there(state.folder / label)
        if found != digest:
            return False
    return True


def _sources(state: RunState, step: StepState) -> dict[str, str]:
    """The files that a step read and had not written itself, and the inputs that it knew with no call."""
    read = _files_read(state, step)
    shown_whole, had_the_profile = inputs_known_from_prompt(step, state)
    had_only_the_profile = had_the_profile and not (read or upstream(state, step))
    cited = {figure.source for figures in (step.recorded(FIGURES) or {}).values() for figure in figures}
    for given in state.inputs:
        if had_only_the_profile or was_carried(step) or given.name in shown_whole or f"the file {given.name}" in cited:
            read[INPUT + given.name] = given.sha256
    return read


def _files_read(state: RunState, step: StepState) -> dict[str, str]:
    read: dict[str, str] = {}
    written: set[str] = set()
    for call in _calls(state, step):
        if call.outcome is None:
            continue
        for label, digest in call.outcome.read.items():
            if label not in written:
                read.setdefault(label, digest)
        written |= call.outcome.changed.keys()
    return read


def _successors(state: RunState, source: RunState) -> dict[str, InputFile]:
    """A repeat lists its inputs in the earlier run's order, whatever their files are now called."""
    return {INPUT + old.name: new for old, new in zip(source.inputs, state.inputs, strict=False)}


async def _take_files(journal: Journal, source: RunState, earlier: StepState) -> bool:
    """All or none: a step that runs again must not find half of its old files."""
    state, changed = journal.state, earlier.changed_files()
    products = render(earlier.spec.produces, scope_of(source, earlier))
    if any(Path(as_text(name)).as_posix() not in changed for name in products):
        return False  # a user's own tool wrote it, and the store has no copy
    own = {name: digest for name, digest in changed.items() if not Path(name).is_absolute()}
    if any(kept_files.hash_if_there(Path(name)) != changed[name] for name in changed.keys() - own.keys()):
        return False
    for digest in filter(None, own.values()):
        if not await kept_files.share(journal.store, source.run_id, state.run_id, digest):
            return False
    await kept_files.put_back(journal.store, state.run_id, state.folder, own)
    return True


def _add_next_visits(journal: Journal, source: RunState, earlier: StepState) -> None:
    if not isinstance(earlier.spec, Visit):
        return
    for after in source.steps.values():
        if after.added_by == earlier.id and after.id not in journal.state.steps:
            why = "It came next before."
            journal.emit(ev.StepsAdded(steps=[after.stored_spec], origin=after.origin, by=earlier.id, why=why))


def _history(state: RunState, source: RunState, step: StepState) -> Iterator[ev.Event]:
    """The calls and values behind a step's files and figures. Of model calls only searches are kept, at no cost."""
    labels = {old: INPUT + new.name for old, new in _successors(state, source).items()}
    for pos, record in enumerate([*_calls_of_children(source, step), *step.records.values()]):
        if isinstance(record, ev.ValueRecorded):
            yield replace(record, pos=pos)
        if not isinstance(record, Effect) or record.outcome is None:
            continue
        if record.intent.kind == "model" and not _has_searched(record):
            continue
        read = {labels.get(label, label): digest for label, digest in record.outcome.read.items()}
        yield replace(record.intent, step=step.id, pos=pos)
        yield replace(record.outcome, step=step.id, pos=pos, usage={}, read=read, deltas={})
