"""A small model chooses what a message wants, through a schema.

It sees examples, and only the last exchange: with more, it repeats its earlier choices. It first restates the message
in English, which joins "that" to what it stands for, and gives the later prompts the language that they are made for.
"""

import json
from dataclasses import dataclass
from enum import StrEnum

from agent.conversation.record import Exchange, Response
from agent.conversation.scene import Scene
from agent.executor.conversation import Conversation
from agent.executor.prompts import joined
from agent.executor.schemas import closed
from agent.words import clipped_line
from agent.writing.checking import checked_documents
from agent.writing.versions import earlier_versions


class Want(StrEnum):
    CALCULATE = "calculate"
    EXPLAIN = "explain"
    EDIT = "edit_document"
    UNDO = "undo_edit"
    WRITE = "new_document"
    AGAIN = "redo"
    CODE = "programming"
    REMEMBER = "remember"
    CHAT = "chat"


SYSTEM = f"""\
Restate the user's message as one full request in English, then pick its action.
{Want.CALCULATE}: a question that needs a number from the data
{Want.EXPLAIN}: any other question, such as why, or what something means
{Want.EDIT}: a change to the document that was just written, or a complaint about it
{Want.UNDO}: going back to an earlier version of that document
{Want.WRITE}: writing another text, or a yes to an offer to write one
{Want.AGAIN}: the same work for another period or file
{Want.CODE}: writing or fixing software
{Want.REMEMBER}: a rule or a fact for the future
{Want.CHAT}: a greeting, thanks, praise or a no"""
ASKED = "User asked: What is the average order value?\nAssistant: The average order value is 84."
OFFERED = f"{ASKED} Shall I write a summary of it?"
WROTE = "Assistant wrote the document launch.md."
EXAMPLES = (
    ("", "Combien de commandes par pays ?", "How many orders are there by country?", Want.CALCULATE),
    (WROTE, "l'introduction est un peu sèche", "Make the introduction of the document warmer.", Want.EDIT),
    (OFFERED, "please do", "Write a summary of the average order value.", Want.WRITE),
    (WROTE, "d'ora in poi usa il formato ISO per le date", "From now on, use ISO dates.", Want.REMEMBER),
    (ASKED, "is shipping part of that?", "Is shipping part of the average order value?", Want.EXPLAIN),
    (WROTE, "bravo, merci", "Well done, thanks.", Want.CHAT),
    (WROTE, "the upload handler times out on big files", "Fix the timeout in the upload handler.", Want.CODE),
    (WROTE, "and now for May", "Do the same work for May.", Want.AGAIN),
    (ASKED, "e per i clienti nuovi?", "What is the average order value for new customers?", Want.CALCULATE),
    (WROTE, "scrivi anche un comunicato stampa", "Also write a press release.", Want.WRITE),
    (ASKED, "take q3.xlsx, it is newer (attached: q3.xlsx)", "Do the same again with q3.xlsx.", Want.AGAIN),
    (WROTE, "revert that change", "Go back to the previous version of the document.", Want.UNDO),
    (WROTE, "who is the third point about?", "Who is the document's third point about?", Want.EXPLAIN),
)
INSTEAD, BESIDE = "replace the old file", "keep both files"
FILE_SYSTEM = "The user has sent a new file with the same columns as an old one. Say what they want."
FILE_EXAMPLES = (
    ("take q3.xlsx, it is newer", INSTEAD),
    ("how does b.csv differ?", BESIDE),
    ("voici aussi mars.csv", BESIDE),
    ("prendi piuttosto dati2.csv", INSTEAD),
)
LONGEST_MESSAGE = 1_500  # characters that bear on the choice


@dataclass(frozen=True)
class Chosen:
    request: str  # the message, restated
    want: Want


async def choose(conversation: Conversation, scene: Scene) -> Chosen:
    for before, message, request, want in EXAMPLES:
        conversation.show(_asked(before, message), json.dumps({"request": request, "action": want}))
    attached = f" (attached: {clipped_line(', '.join(scene.exchange.attached), 80)})" * bool(scene.exchange.attached)
    conversation.say(_asked(_just_before(scene), clipped_line(scene.exchange.message, LONGEST_MESSAGE) + attached))
    form = {"request": {"type": "string", "minLength": 1, "maxLength": 300}, "action": {"enum": _possible(scene)}}
    reply = await conversation.reply_as(closed(form), max_tokens=150)
    return Chosen(reply["request"], Want(reply["action"]))


async def is_meant_instead(conversation: Conversation, message: str) -> bool:
    """Of a file that is like an earlier one. Among all the actions, it takes that for a new task or a rule."""
    for example, use in FILE_EXAMPLES:
        conversation.show(example, json.dumps({"use": use}))
    conversation.say(clipped_line(message, LONGEST_MESSAGE))
    reply = await conversation.reply_as(closed({"use": {"enum": [INSTEAD, BESIDE]}}), max_tokens=40)
    return bool(reply["use"] == INSTEAD)


def last_answer(scene: Scene) -> tuple[Exchange, Response] | None:
    """The last that measured something, unless work was done since."""
    latest = [pair for pair in scene.earlier if pair[1].looks or pair[1].work][-1:]
    return latest[0] if latest and not latest[0][1].work else None


def _asked(before: str, message: str) -> str:
    return joined(before, f"Message: {message}", by="\n")


def _just_before(scene: Scene) -> str:
    lines = []
    if state := scene.revisable:
        lines.append(f"Assistant wrote the document {', '.join(checked_documents(state))}.")
    elif scene.runs:
        lines.append(f"Assistant worked on: {clipped_line(scene.runs[-1].created.name, 80)}")
    for exchange, response in [pair for pair in scene.earlier if pair[1].answer or pair[1].work][-1:]:
        if not response.work:
            answer = " ".join(response.answer.split())
            shown = answer if len(answer) <= 300 else f"{answer[:150]} … {answer[-150:]}"  # an offer comes last
            lines.append(
                f"User asked: {clipped_line(response.understood or exchange.message, 200)}\nAssistant: {shown}"
            )
    return "\n".join(lines)


def _possible(scene: Scene) -> list[str]:
    state = scene.revisable
    impossible = {
        Want.CALCULATE: not scene.transcript.files,
        Want.EDIT: state is None,
        Want.REMEMBER: bool(scene.exchange.attached),  # a file is for this conversation alone
        Want.CHAT: bool(scene.exchange.attached and (scene.earlier or scene.runs)),
        Want.UNDO: state is None or not any(earlier_versions(state, name) for name in checked_documents(state)),
        Want.AGAIN: not (scene.runs or last_answer(scene)),
    }
    return [want.value for want in Want if not impossible.get(want)]
