"""The values that a question wants, as its schema lists them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from math import log10
from typing import Any

from agent.engine.output_schemas import alternatives, relocatable
from agent.run.stored import Json
from agent.small.analysis import cues
from agent.words import name_words

MOST_FIELDS = 12
DEEPEST = 3  # objects inside one another
# A text field with one of these in its name is phrased from the results, where another would be a formula's value.
PROSE = {"summary", "explanation", "reason", "reasoning", "rationale", "comment", "note", "notes", "insight", "method"}
QUOTED_CHOICE = re.compile(r"""\b(?:be|is|either|of) (?:["'][^"'\n]+["'],? )+or ["']""")  # is "high" or "low"
WHOLE = re.compile(r"\b(?:nearest|(?:is|as) an?(?: positive| non-negative)?) (?:integer|whole number)\b")
NUMBER_WORDS = {"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}


class Wants(Enum):
    NUMBER = auto()
    WHOLE_NUMBER = auto()
    TRUTH = auto()
    CHOICE = auto()
    ANY_VALUE = auto()
    BREAKDOWN = auto()  # a list or a mapping, which the model copies from a value for each group
    PROSE = auto()
    ANYTHING = auto()  # there is no schema


@dataclass(frozen=True)
class Field:
    place: tuple[str, ...]  # the keys that lead to it
    schema: Json  # with the definitions that it needs
    wants: Wants
    about: str = ""
    choices: tuple[Any, ...] = ()
    is_text: bool = False
    decimals: tuple[int, ...] = ()  # those that may be meant

    @property
    def name(self) -> str:
        return ".".join(self.place) or "answer"

    def fitted(self, value: Any) -> Any:
        """A formula's value in the field's own type, if it has one there."""
        for choice in self.choices:
            if str(choice).lower() == str(value).lower():
                return choice
        if (
            isinstance(value, float)
            and value.is_integer()
            and (self.wants is Wants.WHOLE_NUMBER or self.decimals == (0,))
        ):
            value = int(value)
        return str(value) if self.is_text else value


def any_field(request: str) -> Field:
    return Field((), {}, Wants.ANYTHING, decimals=decimals_in(request))


def fields_of(schema: Json, request: str) -> list[Field]:
    body, definitions = relocatable(schema)
    fields = list(_fields((), body, definitions, decimals_in(request)))
    texts = [one for one in fields if one.is_text and one.wants is Wants.ANY_VALUE]
    unexplained = [one for one in texts if not cues.named_by(cues.plain(one.name, ()))]
    if len(unexplained) == 1 and QUOTED_CHOICE.search(request):  # then those words are for this one
        return [replace(one, wants=Wants.CHOICE, decimals=()) if one is unexplained[0] else one for one in fields]
    return fields


def _fields(place: tuple[str, ...], schema: Json, definitions: Json, decimals: tuple[int, ...]) -> Iterator[Field]:
    forms = alternatives([schema], definitions)
    properties = {name: part for form in forms for name, part in form.get("properties", {}).items()}
    if properties and len(place) < DEEPEST:
        for name, part in properties.items():
            yield from _fields((*place, name), part if isinstance(part, dict) else {}, definitions, decimals)
        return
    listed = (form.get("type", ()) for form in forms)
    types = {name for one in listed for name in ([one] if isinstance(one, str) else one)} - {"null"}
    choices = [one for form in forms for one in ([form["const"]] if "const" in form else form.get("enum", ()))]
    choices = [choice for choice in choices if choice is not None]
    about = next((str(form["description"]) for form in forms if form.get("description")), "")
    steps = [-log10(form["multipleOf"]) for form in forms if "multipleOf" in form]
    own = tuple(round(step) for step in steps if step >= 0 and abs(step - round(step)) < 1e-9) or decimals_in(about)
    wants = _wants(place, types, choices)
    whole = schema | ({"$defs": definitions} if definitions else {})
    places = (0,) if wants is Wants.WHOLE_NUMBER else own or decimals
    places = () if wants in (Wants.TRUTH, Wants.CHOICE, Wants.PROSE) else places
    yield Field(place, whole, wants, about, tuple(choices), types == {"string"}, places)


def _wants(place: tuple[str, ...], types: set[str], choices: list[Any]) -> Wants:
    if types & {"array", "object"}:
        return Wants.BREAKDOWN
    if types == {"boolean"}:
        return Wants.TRUTH
    if types == {"integer"}:
        return Wants.WHOLE_NUMBER
    if types and types <= {"integer", "number"}:
        return Wants.NUMBER
    if len(choices) > 1:
        return Wants.CHOICE
    if choices or (types == {"string"} and place and PROSE & {*name_words(place[-1])}):
        return Wants.PROSE
    return Wants.ANY_VALUE


def decimals_in(text: str) -> tuple[int, ...]:
    """By its English words. The call that it leads to shows the rounding."""
    said = re.findall(r"(\w+)[ -](?:decimal|d\.p\.)", text.lower())
    found = (min(int(word), 12) if word.isdecimal() else NUMBER_WORDS.get(word) for word in said)
    named = tuple(dict.fromkeys(places for places in found if places is not None))
    wants_whole_numbers = WHOLE.search(text) and not re.search(r"float|decimal|fraction", text, re.IGNORECASE)
    return named or ((0,) if wants_whole_numbers else ())


def assembled(values: dict[tuple[str, ...], Any]) -> Any:
    """The whole value, from that of each place."""
    if () in values:
        return values[()]
    whole: Json = {}
    for (*parents, last), value in values.items():
        holder = whole
        for key in parents:
            holder = holder.setdefault(key, {})
        holder[last] = value
    return whole
