"""Documents by a small model. Asked for a whole one it rambles, so it is asked one plain question for each section."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from agent.documents import figures
from agent.documents.figures import Figure
from agent.engine.effects import StepContext
from agent.engine.expressions import task_of
from agent.engine.outcomes import StepError
from agent.executor.conversation import Conversation
from agent.executor.prompts import joined
from agent.executor.schemas import closed
from agent.executor.window import clip
from agent.run.steps import ModelStep
from agent.small.grounding import Grounds
from agent.writing.sections import Basis, SectionRequest

SECTION_TOKENS = 150
EARLIER_TOKENS = 260
MOST_POINTS = 3
MOST_TRIES = 3
ENOUGH = 2  # sentences of a section, if some were left out
MOST_JUDGED = 12
KEEP_TO_THE_FACTS = "Keep to what is said above. Name no product, cause or event that is not there."
LEFT_OUT = "Sentences in which the model went beyond your inputs were left out. The trace has them."
SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[A-Z])|(?<=[。！？])")
NUMBER = re.compile(r"(?: (?:of|at|by|to|from))? \(?[$€£]?\d(?:[\d,.]*\d)?%?\)?")
ITEM = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]+(.+)", re.MULTILINE)


@dataclass(frozen=True)
class Material:
    """What a step knows, in pieces. It is recorded in the step's opening."""

    facts: str  # for every section
    figures: str  # for those that ask for them: elsewhere a small model would misquote them
    stated: str  # the figures in words, written by rule: a small model misreads them even as it copies them
    earlier: dict[str, str]  # the sections of the documents that the step builds on, by heading
    is_checked: bool = False  # a sentence must keep to all this. A step that an earlier release began goes on without.


async def write_sections(
    context: StepContext, material: Material, finished: Mapping[str, str], converse: Callable[[], Conversation]
) -> str:
    """`finished` has the sections that were made by rule. One of those that is empty is left out."""
    spec = context.step.spec.as_kind(ModelStep)
    parts = [_title(context)]
    for heading, text in context.fill(spec.sections).items():
        request = SectionRequest.read(text)
        body = finished.get(heading)
        if body is None:
            body = _already_written(heading, request, material) or spec.standing.get(heading) or None
        if body is None:
            body = await _write(context, heading, request, material, converse)
        if body:
            parts += [f"## {heading}", body]
    return "\n\n".join(parts) + "\n"


def _title(context: StepContext) -> str:
    title = context.fill(context.step.spec.description) or context.step.id
    period = context.state.parameters.get("period")
    if period and str(period) not in title:
        return f"# {title}, {period}"
    return f"# {title}"


def _already_written(heading: str, request: SectionRequest, material: Material) -> str | None:
    if request.basis is Basis.FIGURES_ALONE:
        return material.stated
    return material.earlier.get(heading)  # written once, so that the documents agree


async def _write(
    context: StepContext,
    heading: str,
    request: SectionRequest,
    material: Material,
    converse: Callable[[], Conversation],
) -> str:
    """A sentence that adds to the inputs is left out, and the model is asked again if too few are left."""
    known = joined(material.facts, _background(request, material), by="\n")
    if not material.is_checked:
        return await _ask(converse(), f"{known}\n\n{request.question}".lstrip(), varied=False)
    grounds = Grounds(joined(known, material.figures, task_of(context.state), heading, request.question))
    best: list[str] = []
    rejected: dict[str, list[str]] = {}  # each sentence, and what it adds
    for tries in range(MOST_TRIES):
        text = await _ask(converse(), f"{known}\n\n{request.question} {KEEP_TO_THE_FACTS}".lstrip(), varied=tries > 0)
        is_list = text.startswith("- ")
        parts = text.splitlines() if is_list else list(filter(None, SENTENCE_END.split(text)))
        rejected |= {part: added for part in parts if (added := grounds.added_by(part))}
        kept = [part for part in parts if part not in rejected]
        best = max(best, kept, key=len)
        if best and len(best) >= min(len(parts), ENOUGH):
            break
    for sentence, added in rejected.items():
        context.decide(
            "repair", f"Leave a sentence out of '{heading}'", f"No input mentions {', '.join(added)}.", sentence
        )
    if rejected and not best:  # the lists may be at fault, so a person decides
        sentence, added = min(rejected.items(), key=lambda pair: len(pair[1]))
        notice = f"Check '{heading}': the model kept to no input, and none mentions {', '.join(added)}."
        context.notify(notice, "A small model makes things up.")
        return f"{sentence} [to confirm]"
    if rejected:
        context.notify(LEFT_OUT, "A small model makes things up.")
    if not best:
        raise StepError(f"The model wrote no whole sentence for '{heading}'. Use another model.")
    return ("\n" if best[0].startswith("- ") else " ").join(best)


async def _ask(conversation: Conversation, question: str, *, varied: bool) -> str:
    conversation.say(question)
    reply = await conversation.reply(max_tokens=SECTION_TOKENS, may_be_cut=True, varied=varied)
    return tidy(reply.text, is_cut=reply.stop == "length")


def _background(request: SectionRequest, material: Material) -> str:
    if request.needs_figures:
        return material.figures
    if request.basis is Basis.CONTEXT:  # the facts hold it
        return ""
    earlier = clip(NUMBER.sub("", "\n".join(material.earlier.values())), EARLIER_TOKENS)
    return f"# Decided so far\n{earlier}" if earlier else ""


def tidy(text: str, is_cut: bool) -> str:
    """The list in a reply, or else its prose, without preamble, greeting or a last sentence that was cut off."""
    text = text.replace("**", "").strip()
    if is_cut:
        text = text[: max((end.end() for end in re.finditer(r"(?<!\b\d)[.!?](?=\s)|\n", text)), default=0)]
    if len(items := [item.strip() for item in ITEM.findall(text) if not item.strip().endswith(":")]) > 1:
        if len({re.sub(r" ?\d*:.*", "", item) for item in items}) == 1:  # "Risk 1: ...", "Risk 2: ..."
            items = [item.partition(": ")[2] or item for item in items]
        return "\n".join(f"- {item.rstrip('.,;')}." for item in list(dict.fromkeys(items))[:MOST_POINTS])
    lines = (ITEM.sub(r"\1", line).strip().strip('"') for line in text.splitlines())
    return " ".join(line for line in lines if line.endswith((*".!?。！？",)) and not line.startswith("#"))


async def repair(conversation: Conversation, text: str, flagged: list[Figure]) -> str:
    """The model says of each unsupported number whether it meant a goal, which is marked so, or a fact, which goes."""
    numbers = [figure for figure in flagged if figure.kind == "number"]
    sentences = list(dict.fromkeys(figure.sentence for figure in numbers))[:MOST_JUDGED]
    goals = set()
    if sentences:
        conversation.say(
            "No source has the numbers in these sentences. Say of each whether it is a fact or a future goal.\n"
            + "\n".join(json.dumps(sentence) for sentence in sentences)
        )
        count = len(sentences)
        verdicts = {"type": "array", "items": {"enum": ["fact", "goal"]}, "minItems": count, "maxItems": count}
        said = (await conversation.reply_as(closed({"each": verdicts}), max_tokens=100))["each"]
        goals = {sentence for sentence, verdict in zip(sentences, said, strict=True) if verdict == "goal"}
    goals -= {figure.sentence for figure in flagged if figure.kind != "number"}
    kept = sorted((figure for figure in flagged if figure.sentence in goals), key=lambda figure: figure.start)
    return _apply(text, kept, [figure for figure in flagged if figure.sentence not in goals])


def _apply(text: str, assumed: list[Figure], removed: list[Figure]) -> str:
    marked = figures.mark_assumed(text, assumed) if assumed else text
    moved = []
    for figure in removed:  # marking shifts what comes after it
        before = [other for other in assumed if other.start < figure.start]
        shift = len(figures.mark_assumed(text, before)) - len(text) if before else 0
        moved.append(replace(figure, start=figure.start + shift, end=figure.end + shift))
    return figures.remove(marked, moved) if moved else marked
