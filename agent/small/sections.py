"""Documents by a small model. Asked for a whole one it rambles, so it is asked one plain question for each section."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agent.documents import figures
from agent.documents.figures import Figure
from agent.engine.effects import StepContext
from agent.executor.conversation import Conversation
from agent.executor.window import clip
from agent.tools.narrow import closed

STATE_THE_FIGURES = "State the figures"  # done by rule: a small model misreads them even as it copies them
SECTION_TOKENS = 150
EARLIER_TOKENS = 260
MOST_POINTS = 3
MOST_JUDGED = 12
NUMBER = re.compile(r"(?: (?:of|at|by|to|from))? \(?[$€£]?\d(?:[\d,.]*\d)?%?\)?")
ITEM = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]+(.+)", re.MULTILINE)


async def write_sections(context: StepContext, material: dict[str, Any], converse: Callable[[], Conversation]) -> str:
    """A section sees the figures only if it asks for them: elsewhere a small model would misquote them."""
    title, period = context.get("description") or context.step.id, context.state.parameters.get("period")
    parts = [f"# {title}, {period}" if period and str(period) not in title else f"# {title}"]
    for heading, wanted in context.get("sections").items():
        body = material["earlier"].get(heading)  # written once, so that the documents agree
        body = material["stated"] if wanted.startswith(STATE_THE_FIGURES) else body
        if not (body := body or context.step.stored_spec.get("standing", {}).get(heading)):
            earlier = clip(NUMBER.sub("", "\n".join(material["earlier"].values())), EARLIER_TOKENS)
            conversation = converse()
            decided = f"# Decided so far\n{earlier}" if earlier and "context" not in wanted else ""
            background = material["figures"] if asks_for_figures(wanted) else decided
            conversation.say("\n".join(filter(None, [material["facts"], background, f"\n{wanted}"])))
            reply = await conversation.reply(max_tokens=SECTION_TOKENS, may_be_cut=True)
            body = tidy(reply.text, is_cut=reply.stop == "length")
        parts += [f"## {heading}", body] if body else []
    return "\n\n".join(parts) + "\n"


def asks_for_figures(wanted: str) -> bool:
    return "figures" in wanted


def tidy(text: str, is_cut: bool) -> str:
    """The list in a reply, or else its prose, without preamble, greeting or a last sentence that was cut off."""
    text = text.replace("**", "").strip()
    if is_cut:
        text = text[: max((end.end() for end in re.finditer(r"(?<!\b\d)[.!?](?=\s)|\n", text)), default=0)]
    if len(items := [item.strip() for item in ITEM.findall(text) if not item.strip().endswith(":")]) > 1:
        if len({re.sub(r" ?\d*:.*", "", item) for item in items}) == 1:  # "Risk 1: ...", "Risk 2: ..."
            items = [item.partition(": ")[2] or item for item in items]
        return "\n".join(f"- {item.rstrip('.')}." for item in list(dict.fromkeys(items))[:MOST_POINTS])
    lines = (ITEM.sub(r"\1", line).strip().strip('"') for line in text.splitlines())
    return " ".join(line for line in lines if line.endswith((".", "!", "?")) and not line.startswith("#"))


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
