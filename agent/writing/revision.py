"""Revising a run's documents at a person's request.

The model's part is an ordinary model step, a child of this one, so it is briefed, repaired and checked like any
other. Around it, by rule: the earlier version is kept, and the person's own edits are put back.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath

from agent.documents import figures
from agent.documents.decoding import decode
from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.expressions import escape
from agent.engine.files import file_hash
from agent.engine.outcomes import StepError
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.errors import InputError
from agent.executor.conversation import traits_of
from agent.executor.services import Services
from agent.run.documents import ORIGINALS, VERSIONS_REMOVED, HandEdits, Original
from agent.run.steps import ReviewStep, Revision, Rewrite, StepSpec, ToolStep
from agent.tools.catalogue import builtins
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.edit import WriteFileTool
from agent.writing import checking, hand_edits
from agent.writing.for_reviewer import record_message
from agent.writing.versions import keep_version, version_file

UNCHANGED = "No document was changed."

Originals = dict[str, Original]


class Reviser:
    """How a request for changes is put to the model."""

    keeps_hand_edits = True

    def __init__(self, services: Services, state: RunState, revision: Revision) -> None:
        self.services = services
        self.state = state
        self.revision = revision

    def documents_to_show(self, texts: dict[str, str]) -> list[str]:
        return list(texts)

    def rewrite(self, originals: Originals) -> StepSpec:
        """The model's step."""
        is_one_text = len(originals) == 1 and not any(map(checking.is_formatted, originals))
        return Rewrite(
            description=self.revision.description,
            prompt=escape(self.prompt(originals)),
            tools=self.tools(originals),
            produces=[escape(name) for name in originals] if is_one_text else [],
            keeps=_written_by_hand(originals),
        )

    def prompt(self, originals: Originals) -> str:
        parts = [f'<document name="{name}">\n{old.text.strip()}\n</document>' for name, old in originals.items()]
        parts.append(f"The user has read this and asks: {self.revision.request}")
        if self.revision.meaning:
            parts.append(self.revision.meaning)
        parts.append("Change what that calls for, under the same file name, and leave everything else as it is.")
        if formatted := ", ".join(filter(checking.is_formatted, originals)):
            parts.append(f"Above is only the text of {formatted}. Change the file itself, and keep its format.")
        if kept := _written_by_hand(originals):
            parts.append("The user wrote these by hand, so keep them word for word:\n- " + "\n- ".join(kept))
        return "\n\n".join(parts)

    def tools(self, originals: Originals) -> list[str] | None:
        """The default tools, and the built-in ones that a revision needs. None offers every tool."""
        if self.services.default_tools is None:
            return None
        has_word_file = any(name.lower().endswith(".docx") for name in originals)
        needed = [name for name, tool in builtins().items() if _is_needed(tool.conduct, has_word_file)]
        wanted = dict.fromkeys([*self.services.default_tools, *needed])
        return [name for name in wanted if name in self.services.registry]

    def remark(self, reply: str) -> str:
        """What the model said about its changes. A reply that is the document itself says nothing."""
        return "" if reply.lstrip().startswith("#") else reply.strip()


class Restorer(Reviser):
    """Goes back to an earlier version of one document, word for word."""

    keeps_hand_edits = False  # they stay in the version that this replaces

    def rewrite(self, originals: Originals) -> StepSpec:
        (name,) = originals
        path = self.state.folder / version_file(name, self.revision.restores or 1)
        if not path.is_file():
            raise StepError(f"There is no version {self.revision.restores} of {name}: {path} is gone.")
        text = figures.strip(checking.text_of(path, self.services.reading(self.state)))
        arguments = {"path": escape(name), "content": escape(text)}
        return ToolStep(description=self.revision.description, tool=WriteFileTool.name, inputs=arguments)

    def remark(self, reply: str) -> str:
        return "The earlier version is back, word for word."


def _is_needed(conduct: Conduct, has_word_file: bool) -> bool:
    """A revision reads, writes and queries. Only a script can change a Word file."""
    if conduct.gives is Gives.PAGE or conduct.does is Does.WRITES or conduct.needs_tables:
        return True
    return has_word_file and conduct.does is Does.COMPUTES and conduct.script is not None


def _written_by_hand(originals: Originals) -> list[str]:
    return [sentence for original in originals.values() for sentence in original.edits.written]


def revision_of(
    state: RunState,
    request: str,
    *,
    only: Sequence[str] = (),
    meaning: str = "",
    results: Sequence[ToolStep] = (),
    restores: int | None = None,
) -> ev.StepsAdded:
    """The step that revises the run's documents, or `only` those. `results` are steps that it needs first."""
    checked = checking.checked_documents(state)
    last_writers = [steps[-1].id for name in checked if (steps := writers(state, name))]
    name = unused_id(state, "revise")
    needed = [replace(result, id=f"{name}_{result.id}") for result in results]
    step = Revision(
        id=name,
        description=f"Revise: {' '.join(request.split())[:60]}",
        prompt=escape(request),
        request=request,
        revises=list(only or checked),
        doubted=[figure.text for found in checked.values() for figure in found if figure.is_unsupported],
        meaning=meaning,
        restores=restores,
        depends_on=list(dict.fromkeys([*last_writers, *(result.id for result in needed)])),
    )
    steps_added = [one.stored() for one in (*needed, step)]
    return ev.StepsAdded(steps=steps_added, origin="model", why=f"You asked for a change: {request}")


def unused_id(state: RunState, stem: str) -> str:
    return next(name for number in count(1) if (name := f"{stem}_{number}") not in state.steps)


def writers(state: RunState, name: str) -> list[StepState]:
    """The finished steps that wrote a file, oldest first. A review only records what a person did to it."""
    steps = (s for s in state.steps.values() if s.status == "completed" and not isinstance(s.spec, ReviewStep))
    return sorted((step for step in steps if step.changed_files().get(name)), key=lambda step: step.ended_at)


async def revise(services: Services, context: StepContext) -> str:
    strategy = services.strategy_for(await traits_of(services, context))
    revision = context.step.spec.as_kind(Revision)
    reviser = (Restorer if revision.restores else strategy.choose(Reviser))(services, context.state, revision)
    versions: dict[str, str | None] = {}
    originals = await context.record(ORIGINALS, partial(_take_stock, context, reviser, versions), versions)

    child = replace(reviser.rewrite(originals), id=f"{context.step.id}.write")
    context.add_steps(ev.StepsAdded(steps=[child.stored()], children=True, origin="model"))
    (rewrite,) = context.join()

    def put_back(name: str, text: str) -> str:
        return hand_edits.restore(text, originals[name].text, originals[name].edits)

    written = rewrite.changed_files().keys() | _said_to_be_written(rewrite)
    await checking.seal(services, context, [name for name in originals if name in written], put_back)
    changed = {name: originals[name] for name in revised_by(context.state, context.step)}
    if needless := [original.version for name, original in originals.items() if name not in changed]:
        await context.record(VERSIONS_REMOVED, partial(_remove, context.folder, needless), dict.fromkeys(needless))
    if not changed:
        return f"{UNCHANGED} {rewrite.output}"
    if kept := _written_by_hand(changed):
        context.decide("repair", f"Keep {len(kept)} sentence(s) of yours", "A revision never undoes a hand edit.", kept)
    if revision.restores:
        await record_message(services, context, reviser.remark(""))
    notes = [f"Revised {name}. The earlier version is {original.version}." for name, original in changed.items()]
    return "\n".join([reviser.remark(rewrite.output), "", *notes]).strip()


def revised_by(state: RunState, revision: StepState) -> list[str]:
    """The documents that the model changed. The check counts as writing one too, so only calls are looked at."""
    calls = (call for child in revision.children for call in state.steps[child].effects("tool"))
    written = {name for call in calls if call.outcome for name in call.outcome.changed}
    for child in revision.children:
        written |= _said_to_be_written(state.steps[child])
    return [name for name in revision.recorded(ORIGINALS) or () if name in written]


def _said_to_be_written(step: StepState) -> set[str]:
    """The files of calls that a crash cut off, and that a person then said were done. Their outcomes list none."""
    names = set()
    for call in step.effects("tool"):
        doubt = step.asked.get((call.intent.pos, "unknown_outcome"))
        if doubt and doubt.answer and doubt.answer.choice == "done":
            names.add(PurePosixPath(str(call.intent.request.get("path", ""))).as_posix())
    return names


def text_before(context: StepContext, name: str) -> str | None:
    """The document as it was, if this step is the model's part of a revision."""
    parent = context.state.steps.get(context.step.parent or "")
    original = _original_in(parent, name) if parent else None
    return original.text if original else None


def _original_in(step: StepState, name: str) -> Original | None:
    if not isinstance(step.spec, Revision):
        return None
    return (step.recorded(ORIGINALS) or {}).get(name)


async def _remove(folder: Path, names: list[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


async def _take_stock(context: StepContext, reviser: Reviser, versions: dict[str, str | None]) -> Originals:
    """Keeps a copy of each document that the model will see, and lists the copies in `versions`."""
    names, folder = reviser.revision.revises, context.folder
    reading = reviser.services.reading(context.state)
    texts = {name: checking.read_document(folder, name, reading) for name in names if (folder / name).is_file()}
    if not texts:
        raise StepError(f"There is nothing to revise: put {', '.join(names)} back in {folder}.")
    recorded = {file for step in context.state.steps.values() for file in step.changed_files()}
    originals = {}
    for name in reviser.documents_to_show(texts):
        text = texts[name].replace("\r\n", "\n")
        edits = await _edits_by_hand(context, name, text, reading.encoding) if reviser.keeps_hand_edits else HandEdits()
        version = keep_version(folder, name, recorded)
        await context.keep(folder / version)
        versions[version] = file_hash(folder / version)
        originals[name] = Original(text, edits, version)
    return originals


async def _edits_by_hand(context: StepContext, name: str, text: str, encoding: str) -> HandEdits:
    """How the text differs from what a step last wrote, with the edits that this step had put back."""
    steps = writers(context.state, name)
    if not steps:
        return HandEdits()
    last = steps[-1]
    content = await context.content(last.changed_files()[name] or "")
    generated = text
    if content is not None and not checking.is_formatted(name):
        with suppress(InputError):  # what is not text cannot be compared
            generated = figures.strip(decode(content, name, encoding))
    earlier = _original_in(last, name)
    return hand_edits.find(generated, text, earlier.edits if earlier else None)
