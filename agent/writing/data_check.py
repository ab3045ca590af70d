"""Accepts a step's value: it must fit the schema, and any number that no source supports gives a doubt."""

import re
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from agent.documents.figures import Evidence
from agent.documents.figures.sources.series import Form
from agent.engine.effects import StepContext
from agent.engine.output_schemas import Place, is_a_choice, relocatable
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.executor.services import Services
from agent.executor.structured import Structured, mistake_in
from agent.run.data import ASSESSMENT, Assessment
from agent.run.documents import ANSWER
from agent.run.stored import Json
from agent.words import clipped_line
from agent.writing.evidence import checker

BARE_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d{1,20})?")
LARGEST = 1e300  # JSON's whole numbers have no limit, and a float has
MOST_NAMED = 5


async def accepted(
    services: Services, context: StepContext, schema: Json, give: Callable[[], Awaitable[Structured]]
) -> Any:
    """The value that `give` returns. Without one the step fails, and a retry asks again."""
    while True:
        given = await give()
        if given.has_value and (mistake := mistake_in(given.data, schema)):
            await context.fail_once(mistake)
            continue
        assessment = await context.record(ASSESSMENT, partial(in_thread, _assess, services, context, schema, given))
        if not given.has_value:
            await context.fail_once(f"The model could not answer: {assessment.doubt}")
            continue
        if assessment.doubt:
            context.decide("check", "Doubt the value", assessment.doubt)
        return given.data


def _assess(services: Services, context: StepContext, schema: Json, given: Structured) -> Assessment:
    """Blocking."""
    doubts = [given.doubt] if given.doubt else []
    if unsupported := _unsupported(services, context, schema, given.data):
        more = f" and {len(unsupported) - MOST_NAMED:,} more" if len(unsupported) > MOST_NAMED else ""
        doubts.append(f"No result or input of this run supports {', '.join(unsupported[:MOST_NAMED])}{more}.")
    return Assessment(given.has_value, " ".join(doubts) or None)


def _unsupported(services: Services, context: StepContext, schema: Json, data: Any) -> list[str]:
    """Each such number, with its place. A field's name says too little to bind it by, so only its value is sought."""
    body, definitions = relocatable(schema)
    leaves = [(place, leaf) for place, leaf in _with_digits(data) if not is_a_choice(body, definitions, place)]
    if not leaves:
        return []
    check = checker(context.state, services.cache, services.reading(context.state), context.step)
    known = _KnownNumbers(check.evidence_without(frozenset()), _cells(services, context.state))
    found = []
    for place, leaf in leaves:
        if not isinstance(leaf, str):
            numbers = [(str(leaf), leaf)]
        elif BARE_NUMBER.fullmatch(leaf):
            numbers = [(leaf, float(leaf))]
        else:
            flagged = (figure for figure in check(leaf, ANSWER) if figure.is_unsupported)
            numbers = [(figure.text, figure.value) for figure in flagged if figure.value is not None]
        where = f" ({clipped_line('.'.join(map(str, place)), 60)})" if place else ""
        found += [f"{clipped_line(text, 40)}{where}" for text, number in numbers if not known.has(number)]
    return found


def _with_digits(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """The numbers in a value, and the texts that hold one."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _with_digits(item, (*place, key))
    elif re.search(r"\d", str(value)):
        yield place, value


def _cells(services: Services, state: RunState) -> set[float]:
    """The numbers in the run's tables of results. The evidence leaves out those that label a row, as a year does."""
    steps = [replace(step, records=dict(step.records)) for step in list(state.steps.values())]  # others may be running
    calls = (call for step in steps for call in step.effects("tool"))
    outputs = (
        call.outcome.output for call in calls if call.outcome and services.conduct_of(call.intent.name).gives_rows
    )
    leaves = (leaf for output in outputs if isinstance(output, dict) for _, leaf in _with_digits(output.get("rows")))
    return {float(leaf) for leaf in leaves if not isinstance(leaf, str) or BARE_NUMBER.fullmatch(leaf)}


class _KnownNumbers:
    """What a run measured or was told. A number that a model typed into a query, and got back, is neither."""

    def __init__(self, evidence: Evidence, cells: set[float]) -> None:
        sound, typed = set(), set()
        for series in evidence.index.series:
            for point in series.points:
                if point.refusal or (point.assumption and not point.fact):
                    typed.add(point.value)
                elif series.source.form is Form.PROSE:  # its words carry the sign, as in "a loss of 5"
                    sound |= {point.value, -point.value}
                else:
                    sound.add(point.value)
        self._evidence, self._values = evidence, sorted(sound | (cells - typed))

    def has(self, number: float) -> bool:
        """As it is or rounded, as a fraction or a percentage, or word for word in a text, as an order's number is."""
        if abs(number) > LARGEST:
            return False
        digits = f"{abs(number):.12f}".rstrip("0").rstrip(".")
        rounding = 0.5001 * 10.0 ** -len(digits.partition(".")[2])
        close = min(rounding, abs(number) / 20)  # or 0 and 1 would pass for any percentage
        return (
            self._is_near(number, rounding)
            or self._is_near(number * 100, close * 100)
            or self._is_near(number / 100, close / 100)
            or (number >= 0 and self._evidence.quotation(digits) is not None)
        )

    def _is_near(self, number: float, gap: float) -> bool:
        gap += abs(number) * 1e-12
        at = bisect_left(self._values, number - gap)
        return at < len(self._values) and self._values[at] <= number + gap
