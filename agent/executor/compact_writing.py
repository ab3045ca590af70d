"""Documents by a small model. Left to itself it rambles, so a schema gives the shape and it gives the sentences."""

import json
from dataclasses import replace

from agent.documents import figures
from agent.documents.figures import Figure
from agent.engine.effects import StepContext
from agent.executor.conversation import Conversation
from agent.tools.narrow import closed

SENTENCE = {"type": "string", "pattern": r'^[A-Z](?:[^"\\\n.#*]|\.[0-9]){20,220}\.$'}
MOST_JUDGED = 12


async def write_sections(context: StepContext, conversation: Conversation) -> str:
    """The first section is a paragraph, and the others are lists."""
    headings = list(dict.fromkeys(context.step.spec["sections"]))
    sentences = {"type": "array", "items": SENTENCE, "minItems": 2, "maxItems": 3}
    conversation.say("Reply in JSON, with two or three short, specific sentences for each section.")
    written = await conversation.reply_as(closed(dict.fromkeys(headings, sentences)), max_tokens=220 * len(headings))
    parts, seen = [f"# {context.get('description') or context.step.id}"], set()
    for heading in headings:
        fresh = [sentence for sentence in dict.fromkeys(written[heading]) if sentence not in seen]
        seen.update(fresh)
        if fresh:
            body = " ".join(fresh) if heading == headings[0] else "\n".join(f"- {sentence}" for sentence in fresh)
            parts += [f"## {heading}", body]
    return "\n\n".join(parts) + "\n"


async def repair(conversation: Conversation, text: str, flagged: list[Figure]) -> str:
    """The model says of each unsupported number whether it meant a goal, which is marked so, or a fact, which goes."""
    numbers = [figure for figure in flagged if figure.kind == "number"]
    sentences = list(dict.fromkeys(figure.sentence for figure in numbers))[:MOST_JUDGED]
    goals = set()
    if sentences:
        conversation.say(
            "No source has the numbers in these sentences. Say of each whether it states a fact or sets a future goal.\n"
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
