"""What may be typed at a card, and what it means. Nothing here reads or prints."""

import re
from dataclasses import dataclass

from agent.errors import InputError
from agent.run.card import Card, ChangeBody, Choice, DocumentsBody, PlanBody
from agent.run.questions import ACCEPT, ON_FIGURES, TAKE, UNDO
from agent.run.stored import Json

# Offered beside a card's own choices, and carried out by the terminal.
DROP = Choice(name="drop", label="Drop", text="required")
VIEW = Choice(name="view", label="View")

ENTER = "Enter"
# A letter means the same at every question. A choice that has none goes by a number.
KEYS = {
    "approve": "y",
    "reject": "n",
    "always": "a",
    "confirm": "c",
    "drop": "d",
    "edit": "e",
    "correct": "f",
    "done": "h",
    "revise": "r",
    ACCEPT: "t",
    TAKE: "t",
    UNDO: "u",
    "view": "v",
    "remove": "x",
}
SYNONYMS = {"yes": "approve", "ok": "approve", "once": "approve", "no": "reject"}
ARGUMENTS = {  # what is typed after the key
    "plan": {"drop": "STEP"},
    "review": {"confirm": "N", "remove": "N", "correct": "N=TEXT", "fix": "[HOW]", TAKE: "N"},
}
FIGURE_NUMBERS = re.compile(r"all|#?\d[\d\s,;#–-]*(and [\d\s]+)?|\d+\s*=.*", re.DOTALL | re.IGNORECASE)
PRAISE = re.compile(
    r"(?:(?:(?:that |it )?looks |all )?(?:good|fine|great)(?: to me)?|lgtm|perfect|approved|okay|yes|thanks|"
    r"(?:ship|apply|do) it|go ahead|please|[\s,.!])+",
    re.IGNORECASE,
)
LONGEST_SLIP = 12  # characters of one word


@dataclass(frozen=True)
class Offer:
    choice: str
    key: str
    label: str


def offers(card: Card) -> list[Offer]:
    listed: list[Offer] = []
    for choice in _choices_with_keys(card):
        key = _key(card, choice, listed)
        listed.append(Offer(choice.name, key, _label(card, choice, key)))
    return listed


def _choices_with_keys(card: Card) -> list[Choice]:
    """In the order in which they are offered, which ends with a rejection."""
    choices = [choice for choice in card.choices if choice.name not in ("reject", free_choice(card))]
    match card.body:
        case PlanBody():
            choices.append(DROP)
        case DocumentsBody(documents=[_, *_]) | ChangeBody(changes=[_, *_]):
            choices.append(VIEW)
    if reject := card.choice("reject"):
        choices.append(reject)
    return choices


def _key(card: Card, choice: Choice, earlier: list[Offer]) -> str:
    if card.kind == "input":  # a letter could be the answer itself
        return ENTER if choice.name == "reject" else choice.name
    return KEYS.get(choice.name) or str(sum(offer.key.isdecimal() for offer in earlier) + 1)


def _label(card: Card, choice: Choice, key: str) -> str:
    """The card's label in lower case, as it reads after a key. A choice that goes by its name keeps its spelling."""
    if key == choice.name:
        return ""
    label = choice.label.lower()
    if label == choice.name.lower():
        label = choice.name
    argument = ARGUMENTS.get(card.kind, {}).get(choice.name)
    if isinstance(card.body, DocumentsBody) and choice.name == ACCEPT:
        return "take the corrections [N]"
    return f"{label} {argument}" if argument else label


def free_choice(card: Card) -> str | None:
    """The choice that plain words stand for."""
    name = "approve" if card.kind == "input" else "revise"
    return name if card.choice(name) else None


def understand(card: Card, typed: str) -> tuple[str, str]:
    """A choice and its words. "remove 2" is about a figure, and "remove the last section" is feedback."""
    if card.kind == "input" and not typed and card.choice("reject"):
        return "reject", ""
    if named := _named_choice(card, typed):
        return named
    if card.kind == "limit" and re.fullmatch(r"\$?[\d.]+", typed):
        return "approve", typed.removeprefix("$")

    free = free_choice(card)
    if free == "revise" and PRAISE.fullmatch(typed):
        raise InputError("To approve, type y. Other words ask for changes.")
    if free and typed and (card.kind == "input" or len(typed) > 1):
        return free, typed
    keys = ", ".join(offer.key for offer in offers(card))
    raise InputError(f"Type one of: {keys or 'an answer'}.")


def is_a_slip(typed: str) -> bool:
    """Whether it could be a key that was missed, or a choice that was misspelt. Some scripts need no spaces."""
    return typed.isascii() and len(typed.split()) < 2 and len(typed.strip()) <= LONGEST_SLIP


def is_in_own_words(card: Card, typed: str) -> bool:
    return _named_choice(card, typed) is None and not PRAISE.fullmatch(typed)


def _named_choice(card: Card, typed: str) -> tuple[str, str] | None:
    """The choice that the first word names, if the rest can go with it."""
    word, rest = [*typed.split(maxsplit=1), "", ""][:2]
    name = _spellings(card).get(word.lower().rstrip(".!"))
    if name is None:
        return None
    if rest and not _takes(card, name, rest, is_key=len(word) == 1):
        return None
    return name, rest


def _spellings(card: Card) -> dict[str, str]:
    """Each word that names a choice."""
    spellings = {word.lower(): offer.choice for offer in offers(card) for word in (offer.key, offer.choice)}
    if card.kind == "input":
        spellings.pop(ENTER.lower(), None)
        return spellings
    spellings |= {word: name for word, name in SYNONYMS.items() if card.choice(name)}
    free = free_choice(card)
    if free:
        spellings |= {KEYS[free]: free, free: free}
    return spellings


def _takes(card: Card, name: str, rest: str, is_key: bool) -> bool:
    """Whether `rest` is the choice's own text, and the line is not a sentence that happens to start with its name."""
    if isinstance(card.body, PlanBody) and name == DROP.name:
        steps = step_names(rest)
        return is_key or len(steps) == 1 or set(steps) <= {step.id for step in card.body.steps}
    if isinstance(card.body, DocumentsBody) and name == ACCEPT:  # "accept the risk" is feedback
        return bool(FIGURE_NUMBERS.fullmatch(rest))
    if isinstance(card.body, DocumentsBody) and name in ON_FIGURES:
        return is_key or bool(FIGURE_NUMBERS.fullmatch(rest))
    if isinstance(card.body, ChangeBody) and name == TAKE:  # "take out the helper" is feedback
        paths = {file.path for file in card.body.changes}
        return is_key or all(word.isdecimal() or word in paths for word in step_names(rest))
    if card.kind == "plan":
        return name == "revise"

    has_free_choice = free_choice(card) is not None
    if card.kind == "review" and not has_free_choice and name not in ("approve", "accept"):
        return True
    # "yes, but only if..." must not pass for a yes. A no may give its reason.
    return needs_text(card, name) or (name == "reject" and not has_free_choice)


def needs_text(card: Card, name: str) -> bool:
    choice = card.choice(name)
    return choice is not None and choice.text == "required"


def step_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def without(workflow: Json, names: list[str]) -> Json:
    """The plan less these steps. Whatever waited for one of them waits for what it waited for."""
    steps = {step["id"]: step for step in workflow["steps"]}
    for name in dict.fromkeys(names):
        if name not in steps:
            raise InputError(f"The plan has no step '{name}'. Its steps are: {', '.join(steps)}.")
        inherited = steps.pop(name).get("depends_on", [])
        for other, step in steps.items():
            if name in (needs := step.get("depends_on", [])):
                steps[other] = step | {"depends_on": [n for n in dict.fromkeys([*needs, *inherited]) if n != name]}
    if not steps:
        raise InputError("That would leave no step. To stop, reject the plan.")
    return workflow | {"steps": list(steps.values())}
