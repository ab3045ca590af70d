"""What may be typed at a question, and what it means. Nothing here reads or prints."""

import re
from dataclasses import dataclass
from typing import Any

from agent.engine.state import Question
from agent.errors import InputError

KEYS = {"approve": "y", "reject": "n", "always": "a", "remove": "x", "correct": "f"}
SAME = {"yes": "approve", "ok": "approve", "once": "approve", "no": "reject"}
LABELS = {
    "permission": {"approve": "allow once", "always": "always allow", "reject": "no"},
    "unknown_outcome": {"approve": "do it again", "done": "it happened, go on", "reject": "stop this step"},
    "limit": {"approve": "raise it", "reject": "stop here"},
    "plan": {"drop": "drop STEP"},
    "review": {"confirm": "confirm N", "remove": "remove N", "correct": "correct N=TEXT", "fix": "fix [HOW]"},
}
ON_FIGURES = re.compile(r"all|#?\d[\d\s,;#–-]*(and [\d\s]+)?|\d+\s*=.*", re.DOTALL | re.IGNORECASE)
PRAISE = re.compile(
    r"(?:(?:(?:that |it )?looks |all )?(?:good|fine|great)(?: to me)?|lgtm|perfect|approved|okay|yes|thanks|"
    r"(?:ship|apply|do) it|go ahead|please|[\s,.!])+",
    re.IGNORECASE,
)
SHORTEST_FEEDBACK = 4  # characters; anything shorter is a slip of the hand


@dataclass(frozen=True)
class Offer:
    choice: str  # the question's own, or "drop" or "view", which the terminal carries out
    key: str
    label: str


def offers(question: Question) -> list[Offer]:
    choices = [choice for choice in question.choices if choice != free_choice(question)]
    has_more = question.data.get("documents") or question.data.get("changes")
    extra = ["drop"] if "workflow" in question.data else ["view"] if has_more else []
    choices = [*(choice for choice in choices if choice != "reject"), *extra, *({"reject"} & set(choices))]
    labels, listed = LABELS.get(question.kind, {}), list[Offer]()
    for number, choice in enumerate(choices, start=1):
        taken = {"y", "n", *(offer.key for offer in listed)}
        key = KEYS.get(choice) or next((letter for letter in choice.lower() if letter not in taken), str(number))
        if question.kind == "input":  # a letter could be the answer itself
            key = "Enter" if choice == "reject" else choice
        label = "go on with an assumption" if key == "Enter" else "" if key == choice else labels.get(choice, choice)
        listed.append(Offer(choice, key, label))
    return listed


def free_choice(question: Question) -> str | None:
    """The choice that plain words stand for."""
    choice = "approve" if question.kind == "input" else "revise"
    return choice if choice in question.choices else None


def understand(question: Question, typed: str) -> tuple[str, str]:
    """A choice and its words. "remove 2" is about a figure, and "remove the last section" is feedback."""
    listed, free = offers(question), free_choice(question)
    names = {name.lower(): offer.choice for offer in listed for name in (offer.key, offer.choice)}
    if question.kind == "input":
        if not typed and "reject" in question.choices:
            return "reject", ""
        names.pop("enter", None)
    else:
        names |= {word: choice for word, choice in SAME.items() if choice in question.choices}
        names |= {"r": free, free: free} if free and "r" not in names else {}
    word, rest = [*typed.split(maxsplit=1), "", ""][:2]
    choice = names.get(word.lower().rstrip(".!"))
    if choice and (not rest or _takes(question, choice, rest, is_key=len(word) == 1)):
        return choice, rest
    if question.kind == "limit" and re.fullmatch(r"\$?[\d.]+", typed):
        return "approve", typed.removeprefix("$")
    if free == "revise" and PRAISE.fullmatch(typed):
        raise InputError("To approve, type y. Other words ask for changes.")
    if free and len(typed) >= (1 if question.kind == "input" else SHORTEST_FEEDBACK):
        return free, typed
    raise InputError(f"Type one of: {', '.join(offer.key for offer in listed) or 'an answer'}.")


def _takes(question: Question, choice: str, rest: str, is_key: bool) -> bool:
    if choice == "drop":
        return is_key or len(step_names(rest)) == 1 or set(step_names(rest)) <= _ids(question.data["workflow"])
    if choice in ("confirm", "remove", "correct") and "flagged" in question.data:
        return is_key or bool(ON_FIGURES.fullmatch(rest))
    if question.kind == "plan":
        return choice == "revise"
    if question.kind == "review" and not free_choice(question) and choice not in ("approve", "accept"):
        return True
    # "yes, but only if..." must not pass for a yes. A no may give its reason.
    return choice in question.data.get("needs_text", ()) or (choice == "reject" and not free_choice(question))


def step_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _ids(workflow: dict[str, Any]) -> set[str]:
    return {step["id"] for step in workflow["steps"]}


def without(workflow: dict[str, Any], names: list[str]) -> dict[str, Any]:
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
