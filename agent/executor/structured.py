"""Asks a model for a value of a user's schema.

The value travels in an envelope, `{"value": ..., "doubt": ...}`. That gives every provider an object at the root, and
gives the model a place to say that it is unsure or has no answer.
"""

import json
import re
from dataclasses import dataclass
from typing import Any, Self

from agent.engine.output_schemas import relocatable
from agent.executor.conversation import Conversation, json_in
from agent.executor.schemas import closed, schema_mistake
from agent.executor.services import ValueCheck
from agent.run.stored import Json

MOST_REFUSALS = 2
NULL = {"type": "null"}
NO_REASON = "The model gave no reason."
FENCE = re.compile(r"\A```\w*\s*|\s*```\Z")


@dataclass(frozen=True)
class Structured:
    """What a model gives in a step with a schema."""

    data: Any
    doubt: str | None = None  # a reason not to rely on it
    has_value: bool = True  # a field of its own, since a schema may allow null

    @classmethod
    def no_value(cls, reason: str) -> Self:
        """The question cannot be answered. The step fails with this reason."""
        return cls(None, reason, has_value=False)


def mistake_in(data: Any, schema: Json) -> str | None:
    return schema_mistake(schema, data, "The value does not fit the schema")


def how_to_reply(schema: Json) -> str:
    """It spells the schema out, since an engine may enforce one without showing it to the model."""
    shown = {key: value for key, value in schema.items() if key != "$schema"}
    return (
        'Answer in JSON alone: {"value": VALUE, "doubt": null}\n'
        f"VALUE has this JSON Schema: {json.dumps(shown, separators=(',', ':'), ensure_ascii=False)}\n"
        'Only if you had to guess, say why in "doubt". '
        'If there is no way to answer, say why there and give "value": null.'
    )


async def ask_for_value(
    conversation: Conversation, schema: Json, said: str = "", check: ValueCheck | None = None
) -> Structured:
    """The conversation has been told `how_to_reply`. `said` are the model's last words, which may be the value.

    What `check` refuses goes back to the model twice. The last value is returned all the same.
    """
    given = await _value_of_schema(conversation, schema, said)
    for _ in range(MOST_REFUSALS):
        if not (check and given.has_value and (mistake := check(given.data))):
            break
        conversation.say(f"{mistake}\nReply again, with the JSON alone.")
        given = await _value_of_schema(conversation, schema, "")
    return given


async def _value_of_schema(conversation: Conversation, schema: Json, said: str) -> Structured:
    sent, checked = _envelopes(schema)

    async def next_reply() -> str:
        reply = await conversation.reply(schema=sent)
        return json.dumps(_in_envelope(reply.text, schema))

    envelope = _in_envelope(said, schema)
    if mistake_in(envelope, checked):
        if said:
            conversation.say("Now give the JSON.")
        envelope = await conversation.reply_as(checked, work=next_reply)
    data, doubt = envelope["value"], " ".join((envelope["doubt"] or "").split()) or None
    if data is None and (doubt or mistake_in(None, schema)):
        return Structured.no_value(doubt or NO_REASON)
    return Structured(data, doubt)


def _envelopes(schema: Json) -> tuple[Json, Json]:
    """The schema for the provider, and one of the same meaning whose errors name the field that is wrong."""
    body, definitions = relocatable(schema)
    doubt = {"anyOf": [NULL, {"type": "string"}]}
    shared = {"$defs": definitions} if definitions else {}
    draft = {"$schema": schema["$schema"]} if "$schema" in schema else {}
    sent = closed({"value": {"anyOf": [body, NULL]}, "doubt": doubt}) | shared
    if draft:  # an old draft has no `if`
        return sent, sent | draft
    return sent, closed({"value": {"if": NULL, "else": body}, "doubt": doubt}) | shared


def _in_envelope(text: str, schema: Json) -> Any:
    """A server that enforces no schema may let the value through bare. Prose is left as it is, to be sent back."""
    text = FENCE.sub("", text.strip())
    try:
        parsed = json_in(text) if text.startswith(("{", "[")) else json.loads(text)
        parsed = json.loads(json.dumps(parsed), parse_constant=str)  # NaN and Infinity are no numbers in JSON
    except (ValueError, RecursionError):
        return text
    if _is_envelope(parsed, schema):
        return {"doubt": None} | parsed
    return {"value": parsed, "doubt": None}


def _is_envelope(parsed: Any, schema: Json) -> bool:
    if not isinstance(parsed, dict) or "value" not in parsed:
        return False
    if "value" not in schema.get("properties", {}):
        return "doubt" in parsed or len(parsed) == 1
    return "doubt" in parsed and ("doubt" not in schema["properties"] or mistake_in(parsed, schema) is not None)
