"""How things stand, in titled parts. A model is told a part when it is new, or has changed since it was last told."""

import datetime
from collections.abc import Iterator
from contextlib import suppress

from agent.conversation.scene import Scene
from agent.documents.metrics.wording import definition
from agent.documents.options import ReadingOptions
from agent.documents.profile import describe
from agent.engine.expressions import as_text, task_of
from agent.engine.state import RunState
from agent.errors import InputError
from agent.executor.prompts import given_facts, joined
from agent.executor.recalling import Recalled
from agent.executor.results import result_text
from agent.executor.services import Services
from agent.executor.window import clip
from agent.orchestrator.run_view import view_of
from agent.run.details import RunKind
from agent.run.documents import ORIGINALS
from agent.run.ids import short_id
from agent.run.steps import Revision
from agent.run.view import RunView
from agent.tools.conduct import Conduct, Gives
from agent.words import clipped_line
from agent.writing.checking import checked_documents, read_document
from agent.writing.provenance import is_metric
from agent.writing.run_facts import reported_period, results_of
from agent.writing.versions import earlier_versions, version_file

NO_FILES = "None. The user attaches a file or a folder by typing @ and its path."
MOST_FLAGS = 5
MOST_DOCUMENTS = 6
SHORTEST_PART = 60  # tokens


def situation(services: Services, turn: RunState, scene: Scene, memories: list[Recalled], room: int) -> dict[str, str]:
    """Blocking. `room` is in tokens, for the files, the latest documents and their figures together."""
    reading = services.reading(turn)
    profile = describe(turn.inputs, services.cache, reading, budget_tokens=room * 2 // 5) if turn.inputs else NO_FILES
    parts = {"Today": str(datetime.date.fromtimestamp(turn.created.ts)), "Attached files": profile}
    parts["The user's project"] = scene.transcript.project or ""
    preferences = [f"- {entry['text']}" for entry in memories if entry["kind"] == "preference"]
    parts["The user's preferences"] = "\n".join(preferences)
    parts |= {f"Note {entry['id']}": entry["text"] for entry in memories if entry["kind"] != "preference"}
    for state in scene.runs:
        parts[_title(state)] = _standing(state, room // 15)
    if latest := scene.in_view:
        parts[f"What {_title(latest).lower()} measured"] = clip("\n".join(_measured(latest)), room // 5)
        texts = list(documents_of(latest, reading).items())[:MOST_DOCUMENTS]
        for place, (name, text) in enumerate(texts):
            share = room // 4 if place == 0 else room // 8 // len(texts)
            parts[f"{name} of {_title(latest).lower()}"] = clip(text, max(share, SHORTEST_PART))
    for exchange, response in scene.earlier[-1:]:
        parts[f"Flagged in your answer to message {exchange.number}"] = "\n".join(response.flags)
    return parts


def documents_of(state: RunState, reading: ReadingOptions) -> dict[str, str]:
    """Blocking. Their texts as they are now. The one that was begun last comes first, as the others lead up to it."""
    texts = {}
    checked = {} if state.created.kind == RunKind.CODE else checked_documents(state)
    for name in reversed(checked):
        with suppress(OSError, InputError):
            texts[name] = read_document(state.folder, name, reading)
    return texts


def _title(state: RunState) -> str:
    return f"Run {short_id(state.run_id)}"


def _standing(state: RunState, room: int) -> str:
    run = view_of(state)
    period = reported_period(state)
    lines = [
        f"Task: {clipped_line(task_of(state) or run.name, 300)}",
        f"Status: {run.status}{''.join(f' for the user ({card.title.lower()})' for card in run.cards[:1])}",
        f"Review: {run.review}" if run.review not in ("none", "waiting") else "",
        f"Project: {run.project}" if run.project else "",
        f"Period: {period.code}" if period and "period" not in state.parameters else "",
        *(clipped_line(line, 300) for line in given_facts(state)),
        f"Files: {', '.join(_with_versions(state, name) for name in run.files[:20])}" if run.files else "",
        *(f"Step {name} failed: {clipped_line(error, 200)}" for name, error in list(run.errors.items())[:3]),
        *_flags(run),
    ]
    if run.answer and (not run.figures or run.kind == RunKind.CODE or not run.files):
        lines.append(f"Its answer: {clip(run.marked_answer, max(room, SHORTEST_PART))}")
    return joined(*lines, by="\n")


def _with_versions(state: RunState, name: str) -> str:
    requests = {
        original.version: clipped_line(step.spec.request, 50)
        for step in state.steps.values()
        if isinstance(step.spec, Revision)
        for original in (step.recorded(ORIGINALS) or {}).values()
    }
    earlier = [
        f'{number}, before "{requests.get(version_file(name, number), "a change")}"'
        for number in earlier_versions(state, name)
    ]
    return f"{name} (earlier versions: {'; '.join(earlier)})" if earlier else name


def _flags(run: RunView) -> list[str]:
    flagged = [figure for figure in run.flagged if figure.file][:MOST_FLAGS]
    return [f"Flagged: {one.text} in {one.file}. {clipped_line(one.finding, 200)}" for one in flagged]


def _measured(state: RunState) -> Iterator[str]:
    """The latest first."""
    for _, _, metric in reversed([*results_of(state, Gives.METRIC)]):
        if is_metric(metric) and "facts" in metric:
            yield result_text(metric, Conduct(gives=Gives.METRIC))
        elif is_metric(metric):
            yield f"{metric['statement']}. {definition(metric)}"
    for _, arguments, table in reversed([*results_of(state, Gives.TABLE)]):
        yield f"{as_text(arguments)} gave {clip(as_text(table), 300)}"
