"""A request that says "in this format: Revenue: <amount>" gives a form. A small model only fills it in."""

import re
from dataclasses import dataclass

from agent.executor.conversation import Conversation
from agent.executor.schemas import closed
from agent.run.stored import Json

BLANK = re.compile(r"\[[^\[\]\n]+\]|<[^<>\n]+>|\{[^{}\n\"]+\}")
MOST_BLANKS = 12
MOST_CHOICES = 40


@dataclass(frozen=True)
class Form:
    template: str
    notes: str  # what the request says after it, about the blanks

    @property
    def labels(self) -> list[str]:
        """Each blank's name: the words just before it, or else those in it."""
        names = [
            (re.findall(r"\w[\w ]*", before) or [blank[1:-1]])[-1].strip()
            for before, blank in zip(BLANK.split(self.template), BLANK.findall(self.template), strict=False)
        ]
        return [name if names.count(name) == 1 else f"{name} {number}" for number, name in enumerate(names, start=1)]

    def filled(self, values: list[str]) -> str:
        """Brackets that touch a word, as in `total[n]`, are part of the format. Others only mark the blank."""
        remaining = iter(values)

        def fill(blank: re.Match[str]) -> str:
            attached = self.template[: blank.start()][-1:].isalnum()
            return f"{blank[0][0]}{next(remaining)}{blank[0][-1]}" if attached else next(remaining)

        return BLANK.sub(fill, self.template)


def form_in(request: str) -> Form | None:
    if not (given := re.search(r"\b(?:format|template|form):\s*(.+)", request, re.IGNORECASE | re.DOTALL)):
        return None
    template, *notes = re.split(
        r"[\s,.]*\b(?=(?:where|e\.g|(?:for )?example)\b)|\n\n", given[1], maxsplit=1, flags=re.I
    )
    return Form(template.strip(), "".join(notes)) if 0 < len(BLANK.findall(template)) <= MOST_BLANKS else None


async def fill_in(conversation: Conversation, form: Form, results: list[Json]) -> str:
    choices = _choices(form, results)
    if 0 < len(choices) < len(form.labels):  # it would put one figure in every blank
        computed = "; ".join(str(result.get("statement", result.get("rows"))) for result in results)
        return f"Not all of the values that were asked for could be computed. What was: {computed}"
    value = {"enum": list(dict.fromkeys(choices))[:MOST_CHOICES]} if choices else {"type": "string", "maxLength": 80}
    conversation.say(f"Give, in JSON: {', '.join(form.labels)}.")
    reply = await conversation.reply_as(closed(dict.fromkeys(form.labels, value)))
    return form.filled([reply[label] for label in form.labels])


def _choices(form: Form, results: list[Json]) -> list[str]:
    """What may go in a blank: numbers, words or both, as the form's notes say."""
    cells = [cell for result in results for row in result.get("rows", ()) for cell in row]
    numbers = [str(cell) for cell in cells if isinstance(cell, int | float)]
    words = _words_allowed(form) or [cell for cell in cells if isinstance(cell, str)]
    is_numeric = re.search(r"\b(?:number|integer|float\w*|decimal|percent\w*)\b", form.notes, re.IGNORECASE)
    is_text = re.search(r"\b(?:string|name|word|text|boolean|either)\b", form.notes, re.IGNORECASE)
    if is_numeric and not is_text:
        return numbers
    if is_text and not is_numeric:
        return words
    return numbers + words


def _words_allowed(form: Form) -> list[str]:
    if re.search(r"\bboolean\b", form.notes, re.IGNORECASE):
        return ["True", "False"]
    names = {*form.labels, *(blank[1:-1] for blank in BLANK.findall(form.template))}
    return [word for word in re.findall(r"[\"']([^\"'\n]{1,40})[\"']", form.notes) if word not in names]
