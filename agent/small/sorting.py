"""The user's notes under their headings. A small model says whether a line is good or bad news, and writes nothing."""

from collections.abc import Callable

from agent.documents.update.notes import Note
from agent.executor.conversation import Conversation
from agent.executor.schemas import closed
from agent.run.deliverable import Part

# It sorts worse when it is shown examples, several lines at once, or a third choice.
KINDS = {"positive": Part.HIGHLIGHTS, "negative": Part.LOWLIGHTS}
FORM = closed({"sentiment": {"enum": list(KINDS)}})


async def sort_notes(
    notes: list[Note], headings: dict[str, Part], converse: Callable[[], Conversation]
) -> dict[str, str]:
    """The text under each heading."""
    if not headings:
        return {}
    kinds = [note.kind or await _kind_of(note, converse()) for note in notes]
    return {
        heading: "\n".join(f"- {note.text}" for note, kind in zip(notes, kinds, strict=True) if kind == part)
        for heading, part in headings.items()
    }


async def _kind_of(note: Note, conversation: Conversation) -> Part:
    conversation.say(f'A startup founder wrote: "{note.text}"\nIs the sentiment positive or negative?')
    return KINDS[(await conversation.reply_as(FORM, max_tokens=30))["sentiment"]]
