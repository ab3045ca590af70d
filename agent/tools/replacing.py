"""Changes to text by someone who sees neither its line ends nor its undecodable bytes, and must disturb neither."""

import bisect
import difflib
import heapq
import io
import re
from collections import defaultdict, deque

from agent.errors import InputError

MOST_LINES_COMPARED = 5000  # comparing is quadratic at worst
MOST_LINES_SEARCHED = 200_000
MOST_LINES_QUOTED = 30
LONGEST_QUOTED = 200
LINE_END = re.compile(r"\r\n?|\n")
UNDECODED = re.compile("[\ud800-\udfff]")


def as_shown(text: str) -> str:
    """With "\\n" for every line end, and U+FFFD for every byte that was decoded by `surrogateescape`."""
    legible = text if text.isascii() else UNDECODED.sub("\ufffd", text)
    return legible.replace("\r\n", "\n").replace("\r", "\n")


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, a form feed ends no line, so the numbers are those of a compiler."""
    return io.StringIO(text, newline="").readlines()


def replaced(text: str, old: str, new: str, name: str, *, everywhere: bool = False) -> str:
    shown, old = as_shown(text), as_shown(old)
    if (at := shown.find(old)) < 0:
        raise InputError(f"'{name}' does not contain the text in 'old'.{nearest_lines(old, text)}")
    if not everywhere and (second := shown.find(old, at + 1)) >= 0:
        one, other = (shown.count("\n", 0, start) + 1 for start in (at, second))
        where = f"line {one}" if one == other else f"lines {one} and {other}"
        raise InputError(
            f"The text in 'old' appears more than once in '{name}' ({where}). "
            "Include more of the text around it, or set replace_all."
        )
    # Only a two-character line end is shorter when shown, so those before a place tell where it is in the text.
    pairs = [match.start() - count for count, match in enumerate(re.finditer("\r\n", text))]
    ends = LINE_END.finditer(text)
    end = next(ends, None)
    parts, done = [], 0
    while at >= 0:
        start, stop = (place + bisect.bisect_left(pairs, place) for place in (at, at + len(old)))
        while end and end.start() < start and (following := next(ends, None)):
            end = following
        parts += [text[done:start], rewritten(text[start:stop], new, end[0] if end else "\n")]
        done, at = stop, shown.find(old, at + len(old))
    return "".join(parts) + text[done:]


def rewritten(text: str, new: str, ending: str) -> str:
    """`new` in the manner of `text`: a line of both stays as it was, and another ends like the line in its place."""
    new = as_shown(new)
    endings = set(LINE_END.findall(text)) or {ending}
    if len(endings) == 1 and not UNDECODED.search(text):
        return new.replace("\n", endings.pop())
    kept = lines_of(text)
    before, after = [as_shown(line) for line in kept], lines_of(new)
    result: list[str] = []
    for start, stop, new_start, new_stop in _blocks(before, after):
        same: dict[str, deque[str]] = defaultdict(deque)
        for index in range(start, stop):
            same[before[index]].append(kept[index])
        for offset, line in enumerate(after[new_start:new_stop]):
            if end := LINE_END.search(kept[max(min(start + offset, stop - 1), 0)]):
                ending = end[0]
            result.append(same[line].popleft() if same[line] else line.replace("\n", ending))
    return "".join(result)


def nearest_lines(old: str, text: str) -> str:
    """Advice, with a leading space, that quotes the part of the text that is most like `old`."""
    lines = as_shown(text).removesuffix("\n").split("\n", MOST_LINES_SEARCHED)[:MOST_LINES_SEARCHED]
    wanted = as_shown(old).strip("\n").split("\n")[:MOST_LINES_QUOTED]
    start = _likeliest_start([_bare(line) for line in wanted], [_bare(line) for line in lines])
    if start is None:
        return " Nothing in it is close. Read it again and copy the text exactly."
    found = lines[start : start + len(wanted)]
    spacing = found != wanted and ["".join(line.split()) for line in found] == ["".join(w.split()) for w in wanted]
    quoted = (
        f"{index + 1:>5}| {lines[index][:LONGEST_QUOTED]}{'...' if len(lines[index]) > LONGEST_QUOTED else ''}"
        for index in range(max(start - 2, 0), min(start + len(wanted) + 2, len(lines)))
    )
    cause = " The spaces or tabs differ." if spacing else ""
    return f"{cause} Copy the text exactly, without the line numbers. The nearest lines are:\n" + "\n".join(quoted)


def _same_lines(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many lines are the same at the start, and how many more at the end."""

    def leading(a: list[str], b: list[str]) -> int:
        return next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))

    start = leading(old, new)
    return start, leading(old[start:][::-1], new[start:][::-1])


def _blocks(before: list[str], after: list[str]) -> list[tuple[int, int, int, int]]:
    """Ranges of the two that stand for each other, and cover both."""
    head, tail = _same_lines(before, after)
    stop, new_stop = len(before) - tail, len(after) - tail
    middle = [(head, stop, head, new_stop)]
    if max(stop, new_stop) - head <= MOST_LINES_COMPARED:
        codes = difflib.SequenceMatcher(None, before[head:stop], after[head:new_stop]).get_opcodes()
        middle = [(head + a, head + b, head + c, head + d) for _, a, b, c, d in codes]
    return [(0, head, 0, head), *middle, (stop, len(before), new_stop, len(after))]


def _bare(line: str) -> str:
    return line.strip()[:LONGEST_QUOTED].lower()


def _likeliest_start(wanted: list[str], lines: list[str]) -> int | None:
    """Shared words, the rare ones most, name a few places in linear time. Only those are compared closely."""
    offsets: dict[str, list[int]] = defaultdict(list)
    for offset, line in enumerate(wanted):
        for word in set(re.findall(r"\w+", line)) | {line} - {""}:
            offsets[word].append(offset)
    places: dict[str, list[int]] = defaultdict(list)
    for index, line in enumerate(lines):
        for word in offsets.keys() & {line, *re.findall(r"\w+", line)}:
            places[word].append(index)
    votes: dict[int, float] = defaultdict(float)
    for word, indexes in places.items():
        for index in indexes[:1000]:
            for offset in offsets[word]:
                votes[max(index - offset, 0)] += 1 / len(indexes)
    starts = heapq.nlargest(8, votes, key=votes.__getitem__)
    if not starts:  # perhaps one misspelt word
        starts = [lines.index(line) for line in difflib.get_close_matches(wanted[0], lines[:500], n=1)]

    def likeness(start: int) -> float:
        pairs = zip(wanted, lines[start : start + len(wanted)], strict=False)
        return sum(difflib.SequenceMatcher(None, a, b).ratio() for a, b in pairs)

    return max(starts, key=likeness, default=None)
