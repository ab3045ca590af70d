"""Citations as a model writes them, `[5.0%](=mrr@2026-10 / mrr@2026-09 - 1)`, and the text without them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agent.documents import figures
from agent.documents.figures import Evidence
from agent.documents.figures.arithmetic import RATIO, Worked
from agent.documents.figures.showing import restyled
from agent.documents.figures.text.layout import outline
from agent.errors import InputError
from agent.run.alterations import Alteration
from agent.run.documents import PROPOSED, Citation

HOW_TO_CITE = """\
In Markdown and in your answer you may cite a figure, and it is then worked out for you and the markup is removed: \
[$9.1K](=mrr@2026-03), [?%](=mrr@2026-03 / mrr@2025-12 - 1). Do so for any figure that you derive, with ? for digits \
that you do not know, and put its sign in your words. A formula has ids, + - * /, abs, sum and mean. An id is a \
measure or a result's column in snake case, then any period, scenario and labels: revenue@2026-Q1:plan, \
churn_rate[plan=Basic]. Write a design choice, a target or an example of yours as [14 days](=proposed)."""

_OPENING = re.compile(r"\[([^\[\]\n]{1,200})\]\( ?=")
_BRACKETS = re.compile(r"\[[^\]\n]*\]|[()\n]")  # a label may hold any bracket of its own
_BLANK = re.compile(r"\?(?:[?,]*\?)?(\.\?+)?|(?<![\d.,])0+(\.0+)?(?![.,]?\d)")
_EMPHASIS = "*_ "


class _Marked(NamedTuple):
    start: int
    end: int
    shown: str
    formula: str


@dataclass(frozen=True)
class Unmarked:
    text: str
    citations: list[Citation]  # with those whose formula cannot be worked out, which the check then reports
    alterations: list[Alteration]


def has_markup(text: str) -> bool:
    return bool(_OPENING.search(text))


def take_out(text: str, evidence_for: Callable[[str], Evidence]) -> Unmarked:
    """A value is written in where the model left a blank, or gave digits that the check would not let stand."""
    marked = list(_markup_in(text))
    shown = [one.shown for one in marked]
    as_written, citations = _joined(text, marked, shown)
    if not marked:
        return Unmarked(text, [], [])
    evidence = evidence_for(as_written)
    right = [_worked_out(one, evidence) or one.shown for one in marked]
    if right == shown:
        return Unmarked(as_written, citations, [])
    # "Over $150K" is true of $159,726, so only the check can say that digits are wrong.
    passed = [figure for figure in figures.check(as_written, evidence, citations) if not figure.is_unsupported]
    alterations = []
    for at, (one, cited) in enumerate(zip(marked, citations, strict=True)):
        stands = any(figure.start < cited.end and cited.start < figure.end for figure in passed)
        if right[at] != one.shown and (_blank_in(one.shown) or not stands):
            shown[at] = right[at]
            alterations.append(
                Alteration(one.shown, right[at], f"Worked out from its writer's formula, {one.formula}.")
            )
    return Unmarked(*_joined(text, marked, shown), alterations)


def with_markup(text: str, citations: Sequence[Citation], start: int, end: int) -> str:
    """That part of a text, as a model would have written it."""
    pieces, done = [], start
    for cited in citations:
        if done <= cited.start and cited.end <= end:
            pieces += [text[done : cited.start], f"[{text[cited.start : cited.end]}](={cited.formula})"]
            done = cited.end
    return "".join(pieces) + text[done:end]


def _markup_in(text: str) -> Iterator[_Marked]:
    """Code may show anything, and is left as it is."""
    if not has_markup(text):
        return
    code = [block for block, _ in outline(text) if block.kind in ("fence", "indented code")]
    done = 0
    for opening in _OPENING.finditer(text):
        start = opening.start()
        is_in_backticks = text.count("`", text.rfind("\n", 0, start) + 1, start) % 2
        if start < done or is_in_backticks or any(block.start <= start < block.end for block in code):
            continue
        if (closing := _closing(text, opening.end())) is not None:
            done = closing + 1
            yield _Marked(start, done, opening[1], text[opening.end() : closing].strip())


def _closing(text: str, start: int) -> int | None:
    """Where the formula ends. If its brackets do not pair off, at the last that closes on its line."""
    depth, last = 1, None
    for bracket in _BRACKETS.finditer(text, start):
        if bracket[0] == "\n":
            break
        if bracket[0] == "(":
            depth += 1
        elif bracket[0] == ")":
            depth, last = depth - 1, bracket.start()
        if depth == 0:
            break
    return last


def _joined(text: str, marked: list[_Marked], shown: list[str]) -> tuple[str, list[Citation]]:
    """The text with each of `shown` in place of its markup."""
    pieces, citations, done, length = [], [], 0, 0
    for one, figure in zip(marked, shown, strict=True):
        length += one.start - done
        start = length + len(figure) - len(figure.lstrip(_EMPHASIS))
        citations.append(Citation(start, start + len(figure.strip(_EMPHASIS)), one.formula))
        pieces += [text[done : one.start], figure]
        done, length = one.end, length + len(figure)
    return "".join(pieces) + text[done:], citations


def _worked_out(marked: _Marked, evidence: Evidence) -> str | None:
    """Its value in its own style. None if it has no value, or is not one number."""
    if marked.formula == PROPOSED:
        return None
    try:
        worked = evidence.work_out(marked.formula)
    except InputError:
        return None
    return restyled(_as_a_pattern(marked.shown, worked), worked.value, worked.unit)


def _blank_in(shown: str) -> re.Match[str] | None:
    return None if re.search("[1-9]", shown) else _BLANK.search(shown)


def _as_a_pattern(shown: str, worked: Worked) -> str:
    """A blank becomes digits. One that does not give its decimals gets those that its size needs."""
    blank = _blank_in(shown)
    if blank is None or not blank[0].startswith("?"):
        return shown

    def with_decimals(count: int) -> str:
        return f"{shown[: blank.start()]}1{'.' * bool(count)}{'1' * count}{shown[blank.end() :]}"

    if blank[1]:
        return with_decimals(len(blank[1]) - 1)
    whole = restyled(with_decimals(0), worked.value, worked.unit) or ""
    digits, unit = len(re.findall(r"\d", whole)), shown[blank.end() :].strip(_EMPHASIS)
    is_scaled = bool(re.match(r"(?i)(?:[kmb]|bn|thousand|million|billion)\b", unit))
    if is_scaled:
        return with_decimals(2 if digits == 1 and unit[0].lower() in "mb" else 1)
    is_whole = worked.unit != RATIO and float(worked.value).is_integer()
    return with_decimals(0 if is_whole or (digits > 2 and "%" not in unit) else 1)
