"""Pieces of schemas that keep a small model from rambling."""

from agent.run.stored import Json

PLAIN = "[A-Za-zÀ-ž0-9 ,;:%$€£'’()/&+_-]"  # the characters of a sentence, without its full stop


def phrase(longest: int, opening: str = "[A-Z]") -> Json:
    """One short sentence, which ends at its first full stop."""
    return {"type": "string", "pattern": rf"^{opening}{PLAIN}{{3,{longest}}}\.?$"}


def reason() -> Json:
    """A sentence that says what something is for."""
    return phrase(200, "To [a-z]")
