"""Revising a run's documents at a person's request.

The model's part is an ordinary model step, a child of this one, so it is briefed, repaired and checked like any
other. Around it, by rule: the earlier version is kept, and the person's own edits are put back.
"""

import re
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from agent.documents import figures
from agent.engine import events as ev
from agent.engine.effects import StepContext, StepError
from agent.engine.expressions import escape
from agent.engine.files import file_hash, write_atomically
from agent.engine.state import RunState, StepState
from agent.executor.conversation import traits_of
from agent.executor.services import Services
from agent.writing import checking, hand_edits
from agent.writing.furnishing import DEFINITIONS, KEY_FIGURES, NO_DATA, NO_DATES

BEFORE = "before"  # the value that holds the documents as they were, and writes their versions
UNCHANGED = "No document was changed."
TOOLS = ("read_file", "write_file", "edit_file", "query_data", "measure", "make_chart")
FURNITURE = re.compile(
    rf"^(?:{KEY_FIGURES}|{DEFINITIONS})\n(?:\s*^(?:\||- \*\*|{NO_DATES}|{NO_DATA}).*\n?)*|^!\[.*\n?", re.MULTILINE
)


def revision_of(state: RunState, request: str) -> ev.StepsAdded:
    """The step that revises the run's documents, for a review and for a follow-up alike."""
    checked = checking.checked_documents(state)
    step = {
        "id": unused_id(state, "revise"),
        "type": "llm",
        "description": f"Revise: {' '.join(request.split())[:60]}",
        "prompt": escape(request),
        "request": request,
        "revises": list(checked),
        # "Drop the 40%" names a flagged figure, and does not vouch for it.
        "doubted": [f.text for found in checked.values() for f in found if f.status == "unsupported"],
        "depends_on": list(dict.fromkeys(writers(state, name)[-1].id for name in checked if writers(state, name))),
    }
    return ev.StepsAdded(steps=[step], origin="model", why=f"You asked for a change: {request}")


def unused_id(state: RunState, stem: str) -> str:
    return next(name for number in count(1) if (name := f"{stem}_{number}") not in state.steps)


def writers(state: RunState, name: str) -> list[StepState]:
    """The finished steps that wrote a file, oldest first. A review only records what a person did to it."""
    steps = (s for s in state.steps.values() if s.status == "completed" and s.type != "review")
    return sorted((step for step in steps if step.changed_files().get(name)), key=lambda step: step.ended_at)


async def revise(services: Services, context: StepContext) -> str:
    traits = await traits_of(services, context)
    versions: dict[str, str | None] = {}
    before = await context.value(BEFORE, partial(_take_stock, context, traits.compact, versions), versions)
    child = _rewrite(context, before, traits.compact) | {"id": f"{context.step.id}.write"}
    if not traits.compact and services.default_tools is not None:
        for_word = ["run_python"] * any(name.lower().endswith(".docx") for name in before)
        wanted = dict.fromkeys([*services.default_tools, *TOOLS, *for_word])
        child["tools"] = [name for name in wanted if name in services.registry]
    context.add_steps(ev.StepsAdded(steps=[child], children=True, origin="model"))
    (written,) = context.join()
    touched = [name for name in before if name in written.changed_files()]

    def put_back(name: str, text: str) -> str:
        return hand_edits.restore(text, before[name]["text"], before[name]["edits"])

    await checking.seal(services, context, touched, put_back)
    changed = revised_by(context.state, context.step)
    if needless := [before[name]["version"] for name in before if name not in changed]:
        await context.value("versions removed", partial(_remove, context.folder, needless), dict.fromkeys(needless))
    if kept := [sentence for name in changed for sentence in before[name]["edits"]["written"]]:
        context.decide("repair", f"Keep {len(kept)} sentence(s) of yours", "A revision never undoes a hand edit.", kept)
    if not changed:
        return f"{UNCHANGED} {written.output}"
    notes = [f"Revised {name}. The earlier version is {before[name]['version']}." for name in changed]
    is_the_document = traits.compact or written.output.lstrip().startswith("#")
    return "\n".join(notes if is_the_document else [written.output.strip(), "", *notes]).strip()


def revised_by(state: RunState, revision: StepState) -> list[str]:
    """The documents that the model changed. The check counts as writing one too, so only calls are looked at."""
    calls = (call for child in revision.children for call in state.steps[child].effects("tool"))
    written = {name for call in calls if call.outcome for name in call.outcome.changed}
    return [name for name in revision.value(BEFORE) or () if name in written]


async def _remove(folder: Path, names: list[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


async def _take_stock(context: StepContext, compact: bool, versions: dict[str, str | None]) -> dict[str, Any]:
    spec, folder = context.step.stored_spec, context.folder
    texts = {name: checking.read_document(folder, name) for name in spec["revises"] if (folder / name).is_file()}
    if not texts:
        raise StepError(f"There is nothing to revise: put {', '.join(spec['revises'])} back in {folder}.")
    if compact and not (texts := {name: text for name, text in texts.items() if not checking.is_formatted(name)}):
        raise StepError("A small model revises only Markdown and text. Edit the file yourself, or use a larger model.")
    stock = {}
    recorded = {file for step in context.state.steps.values() for file in step.changed_files()}
    for name in [_meant(spec["request"], texts)] if compact else texts:
        text, steps = texts[name].replace("\r\n", "\n"), writers(context.state, name)
        content = await context.content(steps[-1].changed_files()[name] or "") if steps else None
        generated = text if content is None else figures.strip(content.decode(errors="replace"))
        earlier = (steps[-1].value(BEFORE) or {}).get(name, {}).get("edits") if steps else None
        edits = hand_edits.find(text if checking.is_formatted(name) else generated, text, earlier)
        version = _keep_version(folder, name, recorded)
        await context.keep(folder / version)
        versions[version] = file_hash(folder / version)
        stock[name] = {"text": text, "edits": edits, "version": version}
    return stock


def text_before(context: StepContext, name: str) -> str | None:
    """The document as it was, if this step is the model's part of a revision."""
    parent = context.state.steps.get(context.step.parent or "")
    before = parent.value(BEFORE) if parent and "revises" in parent.stored_spec else None
    return str(before[name]["text"]) if before and name in before else None


def _meant(request: str, texts: dict[str, str]) -> str:
    """The document whose name or headings the request mentions most; failing that, the last one written."""

    def words(text: str) -> set[str]:
        return {word.rstrip("s") for word in re.findall(r"[^\W_]{3,}", text.lower())} - {"the", "and"}

    def mentions(name: str) -> tuple[int, int]:
        headings = " ".join(re.findall(r"^#+ .*", texts[name], re.MULTILINE))
        return len(words(request) & words(PurePosixPath(name).stem)), len(words(request) & words(headings))

    return max(reversed(texts), key=mentions)


def _keep_version(folder: Path, name: str, recorded: set[str]) -> str:
    original, content = PurePosixPath(checking.VERSIONS, name), (folder / name).read_bytes()
    labels = (str(original.with_stem(f"{original.stem}.v{number}")) for number in count(1))

    def is_free(label: str) -> bool:
        """A crash may have left this very copy, which no step then recorded."""
        path = folder / label
        return not path.exists() or (label not in recorded and path.is_file() and path.read_bytes() == content)

    label = next(filter(is_free, labels))
    (folder / label).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / label, content)
    return label


def _rewrite(context: StepContext, before: dict[str, Any], compact: bool) -> ev.StoredStep:
    """The model's step."""
    request = context.step.stored_spec["request"]
    kept = [sentence for stock in before.values() for sentence in stock["edits"]["written"]]
    step: ev.StoredStep = {"type": "llm", "description": context.step.stored_spec["description"], "keeps": kept}
    formatted = [name for name in before if checking.is_formatted(name)]
    if len(before) == 1 and not formatted:
        step["produces"] = [escape(name) for name in before]
    if compact:  # it would only miscopy what furnishing puts back, from the steps that the first draft built on
        ((name, stock),) = before.items()
        text = FURNITURE.sub("", stock["text"]).replace(f"> {context.state.created.details.get('notice')}\n", "")
        text = re.sub(r"\n{3,}", "\n\n", text).strip()
        upstream = [source for first in writers(context.state, name)[:1] for source in first.depends_on]
        prompt = f"{text}\n\nRewrite the text above, with this change: {request}"
        return step | {"prompt": escape(prompt), "tools": [], "depends_on": upstream}
    parts = [f'<document name="{name}">\n{stock["text"].strip()}\n</document>' for name, stock in before.items()]
    parts.append(f"The user has read this and asks: {request}")
    parts.append("Change what that calls for, under the same file name, and leave everything else as it is.")
    if formatted:
        parts.append(f"Above is only the text of {', '.join(formatted)}. Change the file itself, and keep its format.")
    if kept:
        parts.append("The user wrote these by hand, so keep them word for word:\n- " + "\n- ".join(kept))
    return step | {"prompt": escape("\n\n".join(parts))}
