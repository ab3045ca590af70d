"""Notices when a small model has started to say the same thing for ever."""

import re

# A list's numbers count as equal, since a looping model goes on counting. Any other figure makes two lines differ.
SYMBOL = re.compile(r"^([ #*]*)\d+[.)](?=[ *])|.", re.MULTILINE | re.DOTALL)
PAUSE = re.compile(r"\n|(?<=[.!?])\s")
TAIL = 6_000  # characters that are searched
LONG_PASSAGE = 300  # one this long is a loop when said twice; a shorter one, when said three times


def before_loop(text: str, patience: int) -> str | None:
    """The text up to its first repetition, if it ends in a loop that has wasted at least `patience` characters."""
    symbols = list(SYMBOL.finditer(text, max(0, len(text) - TAIL)))
    keys = [symbol[0] if symbol[1] is None else "number" for symbol in reversed(symbols)]
    for period in range(1, len(keys) // 2 + 1):
        repeated = 0
        while period + repeated < len(keys) and keys[repeated] == keys[period + repeated]:
            repeated += 1
        if repeated >= max(patience, period if period >= LONG_PASSAGE else 2 * period):
            cut = symbols[-repeated].start()
            # The repetition can begin in mid-sentence, when the sentence before the loop ends in the same way.
            pause = PAUSE.search(text, cut - 1, cut + period)
            return text[: pause.start() if pause else cut].rstrip()
    return None
