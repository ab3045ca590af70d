"""The examples that the user gave, as test cases. They are the best evidence there is, so none may be misread."""

import re
from collections.abc import Collection, Iterator

from agent.small.coding.cases import MOST_CASES, Example, expecting, raising
from agent.small.coding.doctests import doctest_examples
from agent.small.coding.literals import call_at, literal_at, literals_at
from agent.small.coding.syntax import Function

ARROW = r"={1,3}>|-+>|[→➞⇒⟶]"
MODAL = r"(?:should|must|will|would|has to)"
VERB = rf"(?:{MODAL} (?:return|be|give|equal|yield|produce)|returns?|gives|equals|yields|produces|evaluates to|is)\b:?"
OUTCOME = r"(?:the )?(?:expected )?(?:output|result|answer)"
# Each of these may stand between a call and its result, after what closes the call's code span, cell or line.
LINKS = (
    rf"(?:{ARROW})(?: {VERB})?",
    rf"(?:it |the function )?{VERB}",
    rf"{OUTCOME}(?: ?[:=]| {VERB})",
    r"expected:?",
)
BETWEEN = r"`?,?[ \t]*(?:\n[ \t]*)?(?:(?:#|//)[ \t]*)?"
GIVES = re.compile(rf"(?:{BETWEEN}(?:{'|'.join(LINKS)})|`?[ \t]*(?:#[ \t]*)?(?:={{1,3}}|[:|#]))\s*`?", re.IGNORECASE)
GIVES_IN_WORDS = re.compile(rf"{BETWEEN}(?:{'|'.join(LINKS)})\s*`?", re.IGNORECASE)
RAISES = re.compile(rf"{BETWEEN}(?:{ARROW})? ?(?:{MODAL} )?(?:raise|throw)s? (?:an? )?`?(\w+(?:Error|Exception))\b")
NEXT_LINE = re.compile(r"[ \t]*\n[ \t]*")
END_OF_LINE = re.compile(r"[ \t]*$", re.MULTILINE)
AFTER_A_RESULT = re.compile(
    r"""[ \t]*(?:$|[#`;]|[.,](?!\d)|\((?!\d)|\)|\|[ \t]*$|\"{3}|'{3}|(?:and|but|because|since)\b)""", re.MULTILINE
)
# What may stand before a call on its line.
PART_OF_AN_EXPRESSION = re.compile(r"(?:[\d)\]] ?(?:[-+*/%]|//|==)|\w [+*/%]|\bnot) ?$")
OLD_BEHAVIOUR = re.compile(r"\b(?:currently|today|at present|at the moment|right now)\b[^.;]*$", re.IGNORECASE)
ASSERTED = re.compile(r"\bassert (not )?$")

BEFORE_ARGUMENTS = re.compile(r"\b(?:input ?:|(?:for|given)(?= `?\w+ ?=)|examples?:|e\.g\.,?)[\s`]*", re.IGNORECASE)
BEFORE_MORE_ARGUMENTS = re.compile(r"`?[,;]?\s*(?:and |[-*] )?`?")
PARAMETER = re.compile(r"(\w+) ?[=:] ?")
NEXT_ARGUMENT = re.compile(r"`?(?:,? and |,\s*|[ \t]*\n\s*)`?")
AFTER_AN_ARGUMENT = re.compile(f"{GIVES_IN_WORDS.pattern}|{NEXT_ARGUMENT.pattern}", re.IGNORECASE)


def given_examples(
    text: str, names: Collection[str], *, subject: Function | None = None, of_a_bug: bool = False
) -> list[str]:
    """A case for each example about those names: `f(2) -> 4`, `f(2) raises KeyError`, a doctest, a row of a table.

    An example that names no function, such as `Input: 2, Output: 4`, is about `subject`.
    In the report of a bug, a result may be the wrong one, so only those with "should" or "must" count.
    """
    sessions = list(doctest_examples(text, names))
    others = [*_examples_with_calls(text, names), *(_examples_without_calls(text, subject) if subject else ())]
    others = [other for other in others if not any(one.start <= other.start < one.end for one in sessions)]
    latest: dict[str, Example] = {}
    for example in sorted([*sessions, *others], key=lambda example: example.start):
        earlier = latest.get(example.call)
        if example.is_wished or not (earlier and earlier.is_wished):
            latest[example.call] = example
    return [example.case for example in latest.values() if example.is_wished or not of_a_bug][:MOST_CASES]


def _examples_with_calls(text: str, names: Collection[str]) -> Iterator[Example]:
    if not names:
        return
    for name in re.finditer(rf"(?<![\w.])(?:{'|'.join(map(re.escape, names))})\(", text):
        start = name.start()
        before = text[text.rfind("\n", 0, start) + 1 : start]
        found = call_at(text, start)
        example = found and _example_of(text, start, *found, before, names)
        if example and (example.is_wished or not OLD_BEHAVIOUR.search(before)):
            yield example


def _example_of(text: str, start: int, call: str, end: int, before: str, names: Collection[str]) -> Example | None:
    """`before` is the call's line, up to the call."""
    if (asserted := ASSERTED.search(before)) and END_OF_LINE.match(text, end):
        return Example(start, end, call, f"{asserted[0]}{call}")
    if PART_OF_AN_EXPRESSION.search(before):
        return None
    if error := RAISES.match(text, end):
        return Example(start, error.end(), call, raising(call, error[1], names), _is_a_wish(error[0]))
    for links, after in ((GIVES, AFTER_A_RESULT), (NEXT_LINE, END_OF_LINE)):
        if (link := links.match(text, end)) and (result := literal_at(text, link.end(), after)):
            return Example(start, result[1], call, expecting(call, result[0]), _is_a_wish(link[0]))
    return None


def _examples_without_calls(text: str, subject: Function) -> Iterator[Example]:
    for opening in BEFORE_ARGUMENTS.finditer(text):
        start = opening.end()
        while example := _example_of_arguments(text, start, subject):
            yield example
            gap = BEFORE_MORE_ARGUMENTS.match(text, example.end)
            start = gap.end() if gap else example.end


def _example_of_arguments(text: str, start: int, subject: Function) -> Example | None:
    """None unless they fit its parameters, in their order, and a result follows."""
    parameters = [parameter.arg for parameter in (*subject.args.posonlyargs, *subject.args.args)]
    values: list[str] = []
    position = start
    for parameter in parameters:
        if named := PARAMETER.match(text, position):
            if named[1] != parameter and len(parameters) > 1:
                return None
            position = named.end()
        readings = literals_at(text, position, AFTER_AN_ARGUMENT)
        if not readings:
            return None
        value, position = readings[0]
        values.append(value)
        if link := GIVES_IN_WORDS.match(text, position):
            result = literal_at(text, link.end(), AFTER_A_RESULT)
            if result is None or len(values) < len(parameters) - len(subject.args.defaults):
                return None
            call = f"{subject.name}({', '.join(values)})"
            return Example(start, result[1], call, expecting(call, result[0]), _is_a_wish(link[0]))
        gap = NEXT_ARGUMENT.match(text, position)
        position = gap.end() if gap else position
    return None


def _is_a_wish(link: str) -> bool:
    return bool(re.search("should|must", link))
