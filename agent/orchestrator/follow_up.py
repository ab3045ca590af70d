"""What a message after a task is: a change to its documents, a question about its result, or a new task.

When in doubt it is a new task, because a task shows its plan before it does anything.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal

from agent.documents.formats import DOCUMENT_SUFFIXES, TABLE_SUFFIXES
from agent.engine.events import StepsAdded
from agent.engine.expressions import as_text, escape, task_of
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.errors import InputError
from agent.run.details import RunKind
from agent.run.steps import FollowUp, ReviewStep, Revision
from agent.writing.checking import checked_documents, figures_of
from agent.writing.revision import revision_of, unused_id, writers

Kind = Literal["revision", "question", "task"]

LONGEST = 600  # characters
MOST_EARLIER_QUESTIONS = 3
TEXT_SUFFIXES = (".md", ".py", ".js", ".ts", ".html", ".yaml", ".yml")
FILE_NAME = re.compile(rf"[\w-]+(?:{'|'.join(map(re.escape, TABLE_SUFFIXES + DOCUMENT_SUFFIXES + TEXT_SUFFIXES))})\b")
OPENING = re.compile(
    r"^(?:(?:ok(?:ay)?|thanks|thank you|good|great|nice|now|and|but|also|so|please|just|(?:can|could|would) you)\b\W*)*"
)
PART = (
    "title|headings?|headline|intro(?:duction)?|opening|ending|conclusion|summary|sections?|paragraphs?|sentences?|"
    "bullets?|bullet points?|lines?|tables?|charts?|tone|wording|typos?|document|draft|text|report|note|update|memo"
)
IT = r"(?:it|this|that|them|everything)\b(?! (?:file|folder|csv|data|spreadsheet|function|code|script)\b)"
EDITS = (
    "shorten|lengthen|expand|tighten|trim|condense|simplify|reword|rephrase|rewrite|revise|polish|soften|reorder|"
    "translate|proofread|edit|change|replace|rename|remove|delete|drop|cut|move|fix|correct|add|include|mention|put|use"
)
MANNER = "shorter|longer|simpler|clearer|warmer|friendlier|punchier|tighter|briefer|(?:more|less|fewer|too) \\w+"
ASKS = re.compile(
    r"(?:why|what|which|who|where|when|how|is|are|was|were|do|does|did|has|have|explain|tell me (?:why|how|wh\w+))\b"
)
NEW_WORK = re.compile(
    r"\b(?:(?:what|how) about|(?:and|then) (?:write|create|draft|send|build|make|email|post)|a new|another|separate)\b"
)
COMMON = frozenset(
    "what which where when does have with from about there their would should could much many that this "  # noqa: SIM905
    "your will were they than then into best good make write".split()
)


def classify(state: RunState, text: str) -> Kind:
    said = OPENING.sub("", " ".join(text.lower().split()))
    if len(text) > LONGEST or not _results(state) or _is_busy(state) or _brings_more(state, said):
        return "task"
    if ASKS.match(said):
        return "question" if _is_about_result(state, said) else "task"
    return "revision" if _is_revision(state, said) else "task"


def follow_up(text: str) -> Callable[[RunState], StepsAdded]:
    """For `Runner.resume(run_id, more=...)`. What is not a question is taken as a request for changes."""

    def steps(state: RunState) -> StepsAdded:
        if not text.strip():
            raise InputError("The message is empty. Say what to change, or ask a question.")
        if _is_busy(state) or not _results(state):
            raise InputError(f"Run {state.run_id} is not finished. Finish it first: journeyman resume {state.run_id}")
        if classify(state, text) == "question" or not checked_documents(state):
            return _question(state, text)
        # An open review is about the old text, and a revision that failed is replaced by this one.
        stale = [s.id for s in state.steps.values() if _is_aside(state, s) and s.status != "completed"]
        return replace(revision_of(state, text), supersedes=stale)

    return steps


def _is_aside(state: RunState, step: StepState) -> bool:
    """Whether it is about the finished work, and not a part of it."""
    owner = state.steps[step.parent] if step.parent else step
    return isinstance(step.spec, ReviewStep) or isinstance(owner.spec, Revision | FollowUp)


def _is_busy(state: RunState) -> bool:
    if any(_is_half_revised(state, step) for step in state.steps.values()):
        return True
    waiting = [question.step for question in state.open_questions.values()]
    unfinished = (state.steps[step_id] for step_id in (*state.ready, *state.running, *waiting))
    return any(step.origin != "system" and not _is_aside(state, step) for step in unfinished)


def _is_half_revised(state: RunState, step: StepState) -> bool:
    """A revision that stopped after writing must be finished first, or its text would pass for a person's edits."""
    if not isinstance(step.spec, Revision) or step.status in ("completed", "superseded"):
        return False
    return any(state.steps[child].changed_files() for child in step.children)


def _results(state: RunState) -> list[StepState]:
    if state.created.kind in (RunKind.GRAPH, RunKind.CODE) or state.cancelled:
        return []
    return [s for s in state.steps.values() if s.status == "completed" and s.origin != "system" and s.parent is None]


def _brings_more(state: RunState, said: str) -> bool:
    """Whether it attaches or names a file or a page that this run does not have, or asks for something new."""
    known = {PurePosixPath(name).name.lower() for name in (*state.files, *(given.name for given in state.inputs))}
    named = FILE_NAME.findall(said)
    return bool(re.search(r"(?:^|\s)@\S|https?://", said) or NEW_WORK.search(said) or {*named} - known)


def _is_revision(state: RunState, said: str) -> bool:
    if not (checked := checked_documents(state)):
        return False
    names = "|".join(re.escape(PurePosixPath(name).stem.lower()).replace("_", "[_ ]") for name in checked)
    figures = (figure.text.lower() for found in checked.values() for figure in found)
    target = rf"(?:{IT}|(?:the|that|this|its) (?:[\w-]+ ){{0,2}}(?:{PART}|{names})\b|(?:{names})\.\w+)"
    if re.fullmatch(rf"(?:a (?:bit|little|lot) |much |(?:it|that)(?:'s| is) )?(?:{MANNER})(?:\W+please)?\W*", said):
        return True
    if re.match(rf"(?:make|keep) {target}", said):
        return True
    if not re.match(rf"(?:{EDITS})\b", said):
        return False
    return bool(
        re.match(rf"\w+(?:\W*$| {target}| an? (?:[\w-]+ ){{0,2}}(?:section|paragraph|sentence|bullet|title)\b)", said)
        or re.search(rf"\b(?:to|from|in|at|of) {target}", said)
        or any(_mentions(said, figure) for figure in figures)
    )


def _mentions(text: str, figure: str) -> bool:
    return bool(re.search(rf"(?<![\w.,]){re.escape(figure)}(?![.,]?\d)", text))


def _is_about_result(state: RunState, said: str) -> bool:
    if re.search(rf"\b(?:{IT}|(?:those|these|did you|you \w+ed)\b|the (?:{PART}|results?|figures?|numbers?)\b)", said):
        return True
    sentences = (figure.sentence for found in figures_of(state).values() for figure in found)
    result = " ".join([task_of(state), *sentences, *(as_text(step.output)[:5_000] for step in _results(state))])
    asked, known = (set(re.findall(r"[^\W\d_]{3,}|\d[\d.,]*\d", text.lower())) for text in (said, result))
    asked -= COMMON | {"why", "who", "how", "the", "are", "was", "did", "has", "our", "for", "and", "you", "can"}
    return len(asked & known) * 3 >= len(asked)


def _question(state: RunState, text: str) -> StepsAdded:
    lines = [*_earlier_questions(state), *_figures_named_in(state, text)]
    lines.append(f"The work is done. Answer the user's question about it, briefly: {text}")
    step = FollowUp(
        id=unused_id(state, "question"),
        description=f"Answer: {' '.join(text.split())[:60]}",
        prompt=escape("\n".join(lines)),
        question=text,
        depends_on=_steps_to_show(state),
    )
    return StepsAdded(steps=[step.stored()], origin="user", why=f"You asked: {text}")


def _steps_to_show(state: RunState) -> list[str]:
    """The work's last steps, and the last writer of each document. The model is shown what its step depends on."""
    work = [step for step in _results(state) if not isinstance(step.spec, FollowUp)]
    built_on = {name for step in work for name in step.depends_on}
    shown = [step.id for step in work if step.id not in built_on]
    shown += [step.id for name in checked_documents(state) for step in writers(state, name)[-1:]]
    return list(dict.fromkeys(shown))


def _earlier_questions(state: RunState) -> list[str]:
    asked = [(step.spec.question, step.output) for step in _results(state) if isinstance(step.spec, FollowUp)]
    return [
        f"Earlier question: {question}\nYour answer: {as_text(answer)[:1_000]}"
        for question, answer in asked[-MOST_EARLIER_QUESTIONS:]
    ]


def _figures_named_in(state: RunState, text: str) -> list[str]:
    """What the check found about each."""
    figures = (figure for found in figures_of(state).values() for figure in found)
    named = {figure.text: figure for figure in figures if _mentions(text, figure.text)}
    return [f"{f.text} is {f.status}. {f.label or ''} {(f.source or '')[:600]}".strip() for f in named.values()]
