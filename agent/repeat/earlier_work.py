"""Whether a model step's work in an earlier run can be brought up to date, and what that work was."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agent.documents import figures
from agent.documents.decoding import decode
from agent.documents.options import ReadingOptions
from agent.documents.periods import Period
from agent.engine.expressions import as_text, render, scope_of
from agent.engine.files import InputFile, file_hash
from agent.engine.scheduler import ancestors
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.errors import InputError
from agent.executor.tool_calls import has_no_rows
from agent.repeat.final_steps import CARRIED, was_carried
from agent.repeat.fork import INSTRUCTION
from agent.repeat.period_rewriting import PeriodRewriter, fixed_dates
from agent.repeat.periods import spellings
from agent.repeat.refreshing import EarlierText
from agent.repeat.rewriting import arguments_of
from agent.repeat.shifting import Shift
from agent.repeat.tool_steps import Call, as_step, calls_of, has_typed_a_result, numbers_given_by, only_explores
from agent.run.details import RATES, READ_BY_TOOLS
from agent.run.documents import ANSWER, DOCUMENTS, FIGURES, ORIGINALS, Figure
from agent.run.steps import Approval, ModelStep, Revision
from agent.run.stored import Json
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Does, Gives
from agent.writing import checking, hand_edits
from agent.writing.company_draft import is_notes
from agent.writing.revision import writers
from agent.writing.run_facts import reported_period

Content = Callable[[str], Awaitable[bytes | None]]  # of the earlier run's files, by hash


class CannotCarry(Exception):
    """Its message says why the step is done afresh."""


@dataclass(frozen=True)
class Redo:
    """A call that the model made last time. Field names are stored keys."""

    tool: str
    arguments: Json
    why: str
    had_no_rows: bool


def new_documents(state: RunState, earlier: RunState) -> list[InputFile]:
    """The inputs that are text for a model to read, and that the earlier run did not have."""
    known = {given.sha256 for given in earlier.inputs}
    return [given for given in state.inputs if is_notes(given.name) and given.sha256 not in known]


def is_of_same_company(earlier: RunState, state: RunState) -> bool:
    return not earlier.details.is_sample and earlier.details.workspace == state.details.workspace


def edited_after(state: RunState, step: StepState) -> list[str]:
    """Blocking. The documents that the step was the last to write, and that a person then changed."""
    last = [name for name in step.changed_files() if [one.id for one in writers(state, name)][-1:] == [step.id]]
    return [name for name in last if is_edited_by_hand(state, name)]


def is_edited_by_hand(state: RunState, name: str) -> bool:
    """Blocking. Whether the document is no longer as a step wrote it, by a review or since."""
    written, path = writers(state, name), state.folder / name
    now = file_hash(path) if path.is_file() else state.files.get(name)
    return bool(written) and checking.is_document(name) and now != written[-1].changed_files()[name]


class EarlierWork:
    """`step` of the run `state`, as the run `earlier` did it. Its methods raise CannotCarry."""

    def __init__(self, state: RunState, step: StepState, earlier: RunState) -> None:
        before = earlier.steps.get(step.id)
        if before is None or before.status != "completed" or not isinstance(before.spec, ModelStep):
            raise CannotCarry("It did not finish there.")
        self.state, self.step, self.earlier, self.before = state, step, earlier, before
        self.shift = _shift(reported_period(earlier), reported_period(state))

    def check(self) -> None:
        """That only data, or the period and its news, differ from what the model was given then."""
        if not is_of_same_company(self.earlier, self.state):
            raise CannotCarry("That run was on sample data, or in another workspace.")
        if changed := self._changed_parameters():
            raise CannotCarry(f"Its {', '.join(changed)} has changed.")
        if not self.shift and self.state.details.has_other_data:
            raise CannotCarry("The period is the same, and the data is no mere correction.")
        if not self.shift and (new := new_documents(self.state, self.earlier)):
            raise CannotCarry(f"{new[0].name} has changed.")
        for other in ancestors(self.state, self.step):
            if not self._gives_only_new_data(other):
                raise CannotCarry(f"It builds on step '{other.id}', which gave something new.")

    def _changed_parameters(self) -> list[str]:
        """A saved workflow has no assumptions, and names the inputs and the period in parameters of its own."""
        old, new = self.earlier.parameters, self.state.parameters
        free = {*READ_BY_TOOLS, RATES, "assumptions"}
        if period := reported_period(self.state):
            free |= spellings(period).keys()
        if self.shift:
            free.add("context")
        files = [given.name for given in self.state.inputs]
        differing = [
            name for name in old | new if old.get(name, "") != new.get(name, "") and new.get(name) not in files
        ]
        return [name for name in differing if name not in free and not name.startswith(INSTRUCTION)]

    def _gives_only_new_data(self, other: StepState) -> bool:
        if other.origin == "system" or other.reused or was_carried(other) or isinstance(other.spec, Approval):
            return True
        before = self.earlier.steps.get(other.id)
        if other.status == "completed" and conduct_of(other.spec.tool_name).does in (Does.COMPUTES, Does.READS):
            return before is None or before.status == "completed"
        is_alike = before is not None and (before.status, before.output) == (other.status, other.output)
        return is_alike and before is not None and before.changed_files() == other.changed_files()

    def documents(self) -> dict[str, str]:
        """Each one's earlier name, by its name now. A step that wrote none has its answer, if a review follows."""
        if isinstance(self.step.spec, Revision):
            return self._left_to_revision(self.step.spec)
        old = [name for name in self.before.recorded(DOCUMENTS) or () if name in self.earlier.files]
        if not all(map(checking.is_document, old)):
            raise CannotCarry("Only Markdown and plain text can be brought up to date.")
        if not old:
            return self._answer()
        renamed = dict(zip(_products(self.earlier, self.before), _products(self.state, self.step), strict=False))
        if not set(renamed) <= set(old):
            raise CannotCarry("One of its documents was deleted.")
        return {renamed.get(name) or (self.shift.text(name) if self.shift else name): name for name in old}

    def _left_to_revision(self, revision: Revision) -> dict[str, str]:
        """A document that was carried over has its revisions already. One whose step was reused has not."""
        left = {}
        for name in revision.revises:
            for last in writers(self.state, name)[-1:]:
                if not (last.reused or was_carried(last)):
                    raise CannotCarry(f"{name} was written afresh.")
                if name not in (last.recorded(CARRIED) or {}) and name in self.earlier.files:
                    left[name] = name
        if not all(map(checking.is_document, left)):
            raise CannotCarry("Only Markdown and plain text can be brought up to date.")
        return left

    def _answer(self) -> dict[str, str]:
        """An answer that stands alone has no review, and one that steers other steps is a decision."""
        users = [other for other in self.state.steps.values() if self.step.id in other.depends_on]
        steers = any(other.spec.when or not isinstance(other.spec, ModelStep) for other in users)
        was_checked = ANSWER in (self.before.recorded(FIGURES) or {})
        if steers or self.step.spec.produces or not was_checked or not checking.checked_documents(self.earlier):
            raise CannotCarry("Its answer is no part of a document.")
        return {ANSWER: ANSWER}

    def calls(self, documents: dict[str, str], *, are_steps_now: bool) -> list[Redo]:
        """Those to make again, for this period. `are_steps_now`: `save` has turned the computing ones into steps."""
        made = calls_of(self.before)
        for step in self.earlier.steps.values():
            if isinstance(step.spec, Revision) and set(step.spec.revises) & set(documents.values()):
                made += [call for child in step.children for call in calls_of(self.earlier.steps[child])]
        given = {
            n for step in ancestors(self.earlier, self.before) for c in calls_of(step) for n in numbers_given_by(c)
        }
        again: dict[str, Redo] = {}
        for call in made:
            if self._is_needed(call) and not are_steps_now:
                if has_typed_a_result(call, given):
                    raise CannotCarry(f"A call of {call.tool} had an earlier result typed into it.")
                again[call.key] = Redo(
                    call.tool, self._arguments(call), call.why, has_no_rows(call.tool, call.outcome.output)
                )
            given.update(numbers_given_by(call))
        return list(again.values())

    def _is_needed(self, call: Call) -> bool:
        does, changed = call.conduct.does, call.outcome.changed
        if does is Does.WRITES and all(map(checking.is_document, changed)):
            return False
        if does is Does.READS:  # the check reads the input documents itself, and a table's rows only through a call
            tables = [label for label in call.outcome.read if label.startswith("input:") and not is_notes(label)]
            return bool(tables) and call.conduct.gives is not Gives.NO_FACTS and not self.shift
        if does is not Does.COMPUTES or any(name.lower().endswith(checking.DOCUMENTS) for name in changed):
            raise CannotCarry(f"The model used {call.tool} for something that is not worked out from the data.")
        return not (self.shift and only_explores(call))

    def _arguments(self, call: Call) -> Json:
        if self.shift is None:
            return call.arguments
        step = PeriodRewriter(self.shift.before).step(as_step(call))
        if dates := fixed_dates(step):
            raise CannotCarry(f"A call of {call.tool} has a date that does not follow the period ({dates[0]}).")
        parameters = spellings(self.shift.now)
        arguments: Json = render(arguments_of(step), lambda name: parameters)
        return arguments

    async def text(self, name: str, content: Content, reading: ReadingOptions) -> EarlierText:
        """With its revisions and edits, unless a later step of the plan wrote it again."""
        if name == ANSWER:
            answer = str(self.before.output)
            return EarlierText(answer, answer, (self.before.recorded(FIGURES) or {})[ANSWER], [])

        async def stored(digest: str | None) -> str | None:
            data = await content(digest) if digest else None
            return None if data is None else _plain(data, name, reading)

        steps = writers(self.earlier, name)
        if any(step.ended_at > self.before.ended_at and not _revises(self.earlier, step) for step in steps):
            own = await stored(self.before.changed_files().get(name))
            return _with_figures([own], (self.before.recorded(FIGURES) or {}).get(name, []), [], name)
        texts = [_on_disk(self.earlier.folder / name, reading), await stored(self.earlier.files.get(name))]
        generated, now = await stored(steps[-1].changed_files()[name]), texts[0] or texts[1] or ""
        by_hand = hand_edits.find(generated or now, now).written + _kept_by(steps[-1], name)
        return _with_figures(texts, checking.figures_of(self.earlier).get(name, []), by_hand, name)


async def texts_left_by(earlier: RunState, content: Content, reading: ReadingOptions) -> dict[str, str]:
    """The run's checked documents as they are now, or else as it stored them."""
    texts = {}
    for name in filter(checking.is_document, checking.checked_documents(earlier)):
        text = _on_disk(earlier.folder / name, reading)
        if text is None and (data := await content(earlier.files[name])):
            text = _plain(data, name, reading)
        if text:
            texts[name] = text
    return texts


def _shift(before: Period | None, now: Period | None) -> Shift | None:
    if before == now:
        return None
    if before is None or now is None or before.months != now.months:
        raise CannotCarry("It was for another kind of period.")
    return Shift(before, now)


def _products(state: RunState, step: StepState) -> list[str]:
    names = (Path(as_text(name)).as_posix() for name in render(step.spec.produces, scope_of(state, step)))
    return list(filter(checking.is_document, names))


def _revises(state: RunState, step: StepState) -> bool:
    return isinstance(state.steps[step.parent or step.id].spec, Revision)


def _kept_by(step: StepState, name: str) -> list[str]:
    """What a person wrote before the step, and the step put back."""
    original = (step.recorded(ORIGINALS) or {}).get(name) if isinstance(step.spec, Revision) else None
    return original.edits.written if original else (step.recorded(CARRIED) or {}).get(name, [])


def _on_disk(path: Path, reading: ReadingOptions) -> str | None:
    with suppress(OSError):
        if path.stat().st_size <= checking.LARGEST_DOCUMENT:
            return _plain(path.read_bytes(), path.name, reading)
    return None


def _plain(data: bytes, name: str, reading: ReadingOptions) -> str | None:
    with suppress(InputError):
        return figures.strip(decode(data, name, reading.encoding))
    return None


def _with_figures(texts: list[str | None], found: list[Figure], by_hand: list[str], name: str) -> EarlierText:
    """`texts` are the versions that there are, the latest first."""
    versions = list(filter(None, texts))
    for checked in reversed(versions):
        if all(checked[figure.start : figure.end] == figure.text for figure in found):
            return EarlierText(versions[0], checked, found, by_hand)
    raise CannotCarry(f"{name} is gone, or is not the text that was checked.")
