"""Has the model pick formulas, measures them, and sends back what is wrong or doubtful."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import asked_for, in_words, plain, readings
from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.errors import InputError
from agent.executor.conversation import Conversation
from agent.executor.prompts import joined
from agent.executor.schemas import closed
from agent.executor.structured import mistake_in
from agent.executor.usable import Due
from agent.run.stored import Json
from agent.small.analysis.doubts import doubts_about, methods_beyond
from agent.small.analysis.examples import Example
from agent.small.analysis.fields import Field, Wants, any_field
from agent.small.analysis.grammar import CANNOT, TEXT
from agent.small.analysis.sources import Source, Sources, TableSource

MOST_TRIES = 3
MOST_FORMULAS = 3  # for a question with no schema
TOKENS_A_FORMULA = 120
NAMES_SHOWN = 14  # of each source, when one is chosen
CHOOSING = "You pick the data that can answer a question. Reply in JSON."
LISTED = "formulas"
KEY = "formula for {}"  # under the value's bare name, the model tries to write the value
ROUNDING = "decimal places of {}"  # asked if the question names several
# A statistic, and what a small model tacks on: a number is no condition, and a mean is divided by its count already.
AFTERTHOUGHT = re.compile(r"(\w+\([^()]*\)) or .*|(mean\([^()]*\)) / count\([^()]*\)")
LONG_NUMBER = re.compile(r"\d[\d,]*\.\d{3,}")


@dataclass
class Analysis:
    """One try. Each mapping is by the name of a value that is wanted."""

    formulas: dict[str, str]
    results: dict[str, MetricResult] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)  # of the results that are one value
    errors: dict[str, str] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)  # that another try may mend
    cautions: list[str] = field(default_factory=list)  # that it would not

    @property
    def unanswered(self) -> str:
        """Why there is no answer, if there is none."""
        if self.errors:
            return " ".join(f"{self.formulas[name]} failed: {error}" for name, error in self.errors.items())
        lacking = [name for name, formula in self.formulas.items() if formula == CANNOT]
        return f"No ready statistic gives {', '.join(lacking)}." if lacking else ""

    @property
    def statements(self) -> str:
        """With each number short enough to copy."""
        lines = dict.fromkeys(result["statement"] for result in self.results.values())
        return LONG_NUMBER.sub(_shortened, "\n".join(f"- {line}" for line in lines))

    @property
    def listing(self) -> str:
        """An answer that is written by rule, with a row for each group."""
        return LONG_NUMBER.sub(_shortened, "\n\n".join(dict.fromkeys(map(_listed, self.results.values()))))


def _listed(result: MetricResult) -> str:
    found = readings(result)
    if not result["groups"] and len(found) != 1:
        return f"{result['statement']}."
    if not result["groups"]:
        when = f" in {result['period']}" if result["period"] else ""
        return f"{result['name']}{when}: {in_words(found[0]._replace(label=''), result['previous'])}."
    if "facts" in result:  # each label starts with the metric's name, which the table's title gives
        found = [reading._replace(label=reading.label.partition(", ")[2] or reading.label) for reading in found]
    compared = [result["previous"], "Change"] if any(reading.change for reading in found) else []
    header = [", ".join(result["groups"]).capitalize(), result["period"] or "Value", *compared]
    rows = [header, ["---", *["---:"] * (len(header) - 1)], *([*map(plain, row[: len(header)])] for row in found)]
    return "\n".join([f"{result['name']}:", "", *(f"| {' | '.join(row)} |" for row in rows)])


def _shortened(number: re.Match[str]) -> str:
    value = float(number[0].replace(",", ""))
    return f"{value:,.2f}" if value >= 10 else f"{round(value, 4) or number[0]}"


def _balanced(formula: str) -> str:
    """With as many closing brackets at its end as it needs, which the pattern does not count."""
    body = formula.rstrip(")")
    bare = re.sub(TEXT, "", body)
    return body + ")" * (bare.count("(") - bare.count(")"))


def _formula_for(wanted: Field, reply: Json) -> str:
    formula, places = _balanced(reply[KEY.format(wanted.name)]), reply.get(ROUNDING.format(wanted.name))
    if wanted.wants in (Wants.NUMBER, Wants.WHOLE_NUMBER) and (first := AFTERTHOUGHT.fullmatch(formula)):
        formula = first[1] or first[2]
    return formula if places is None or formula == CANNOT or formula[0] == "'" else f"round({formula}, {places})"


def _wanted(names: list[str]) -> str:
    return f"Formula for: {', '.join(names)}" if names else f'Give the "{LISTED}" that answer it, as few as will do.'


def _exchange(example: Example, *, is_named: bool) -> tuple[str, str]:
    """As turns of their own. In a system prompt, a small model takes little notice of examples."""
    formulas = example.formulas
    reply = {KEY.format(name): one for name, one in formulas.items()} if is_named else {LISTED: [*formulas.values()]}
    return joined(example.question, _wanted([*formulas] if is_named else [])), json.dumps(reply)


class Analyst:
    def __init__(
        self,
        context: StepContext,
        sources: Sources,
        request: str,
        converse: Callable[[str], Conversation],
        measure: Callable[[Json, str], Awaitable[ev.EffectFinished]],
    ) -> None:
        """`converse` starts a conversation with that system prompt. `measure` takes the tool's arguments, and why."""
        self._context, self._sources, self._request = context, sources, request
        self._converse, self._measure = converse, measure
        self._measured: dict[str, ev.EffectFinished] = {}

    async def analyse(self, fields: list[Field] | None) -> Analysis:
        """With no fields, the model says how many values the question needs."""
        company, tables = self._sources.company, self._sources.tables
        if company and company.seems_to_answer(self._request, tables):
            self._context.decide("tool", "Use the company's metrics", "The question names one, and no other column.")
            source: Source = company
        else:
            source = await self._chosen([*([company] if company else []), *tables])
        analysis = await self._analyse_from(source, fields)
        if analysis.unanswered and source is company and tables:
            return await self._analyse_from(await self._chosen([*tables]), fields)
        return analysis

    async def _analyse_from(self, source: Source, fields: list[Field] | None) -> Analysis:
        """The try with the fewest faults stands."""
        tries: list[Analysis] = []
        hints: list[str] = []
        while len(tries) < MOST_TRIES:
            latest = await self._measure_all(source, fields, await self._ask(source, fields, hints))
            if any(latest.formulas == earlier.formulas for earlier in tries):
                break
            tries.append(latest)
            hints = [f"{latest.formulas[name]} is wrong: {error}" for name, error in latest.errors.items()]
            if not hints and (len(tries) > 1 or not latest.doubts):
                break
            hints += latest.doubts
            self._context.decide("repair", "Send the formulas back", " ".join(hints))
        return min(tries, key=lambda one: (bool(one.unanswered), len(one.doubts)))

    async def _chosen(self, sources: list[Source]) -> Source:
        offered = {source.name: source for source in sources}
        if len(offered) == 1:
            return next(iter(offered.values()))
        lines = [f"- {name}: {', '.join(source.contents[:NAMES_SHOWN])}" for name, source in offered.items()]
        conversation = self._converse(CHOOSING)
        conversation.say("\n".join([*lines, "", f"Question: {self._request}", 'Which "data" answers it?']))
        return offered[(await conversation.reply_as(closed({"data": {"enum": list(offered)}})))["data"]]

    async def _ask(self, source: Source, fields: list[Field] | None, hints: list[str]) -> dict[str, str]:
        """Each try starts afresh, since a small model that is shown its last reply gives it again."""
        conversation = self._converse(source.guide)
        for example in source.examples(self._request, fields):
            conversation.show(*_exchange(example, is_named=fields is not None))
        named = [f"{one.name} ({one.about})" if one.about else one.name for one in fields or ()]
        question, _, conditions = self._request.strip().partition("\n")  # it heeds most what it reads last
        conversation.say(joined(source.outline, self._sources.known, conditions, question, *hints, _wanted(named)))
        roundings = {ROUNDING.format(one.name): {"enum": [*one.decimals]} for one in fields or () if one.decimals[1:]}

        def form(formula: Callable[[Field], Json]) -> Json:
            if fields is None:
                items = formula(any_field(self._request))
                return closed({LISTED: {"type": "array", "items": items, "minItems": 1, "maxItems": MOST_FORMULAS}})
            return closed({KEY.format(one.name): formula(one) for one in fields} | roundings)

        async def reply() -> str:
            enforced = form(lambda one: {"type": "string", "pattern": source.pattern(one, self._request)})
            room = TOKENS_A_FORMULA * (len(fields) if fields else MOST_FORMULAS)
            said = await conversation.reply(
                schema=enforced, max_tokens=room, may_be_cut=True, varied=bool(hints), due=Due.JSON
            )
            if said.stop == "length":  # it has lost its way, and more room would only take longer
                none: Json = {KEY.format(one.name): CANNOT for one in fields} if fields else {LISTED: [CANNOT]}
                return json.dumps(none | {key: choice["enum"][0] for key, choice in roundings.items()})
            return said.text

        # The pattern only guides. What a server lets through beside it is for `measure` to judge.
        given = await conversation.reply_as(form(lambda _: {"type": "string"}), work=reply)
        if fields is not None:
            return {one.name: _formula_for(one, given) for one in fields}
        listed = dict.fromkeys(map(_balanced, given[LISTED]))
        formulas = [formula for formula in listed if formula != CANNOT] or [CANNOT]
        return {f"answer {number}" if formulas[1:] else "the answer": one for number, one in enumerate(formulas, 1)}

    async def _measure_all(self, source: Source, fields: list[Field] | None, formulas: dict[str, str]) -> Analysis:
        analysis, by_name = Analysis(formulas), {one.name: one for one in fields or ()}
        for name, formula in formulas.items():
            if formula == CANNOT:
                continue
            try:
                await self._measure_one(analysis, source, name, by_name.get(name) or any_field(self._request))
            except InputError as error:
                analysis.errors[name] = str(error)
        if isinstance(source, TableSource) and not analysis.unanswered:
            analysis.doubts = doubts_about(formulas, source, self._request)
            analysis.cautions += methods_beyond(self._request)
        return analysis

    async def _measure_one(self, analysis: Analysis, source: Source, name: str, wanted: Field) -> None:
        arguments = source.arguments(analysis.formulas[name], wanted)
        if (key := repr(arguments)) not in self._measured:
            self._measured[key] = await self._measure(arguments, f"The model chose it for {name}.")
        if (outcome := self._measured[key]).error is not None:
            raise InputError(outcome.error)
        result: MetricResult = outcome.output
        values = _values_of(result, wanted)
        is_to_be_worded = wanted.is_text and [type(value) for value in values] == [bool]  # as "yes" or "normal", say
        if len(values) == 1 and wanted.wants is not Wants.BREAKDOWN and not is_to_be_worded:
            analysis.values[name] = wanted.fitted(values[0])
            if mistake := mistake_in(analysis.values[name], wanted.schema):
                raise InputError(mistake)
        analysis.results[name] = result
        analysis.cautions += [*result.get("doubts", ()), *result.get("incomplete", ())]
        if result.get("cut"):
            analysis.cautions.append(f"'{result['name']}' has more groups than were shown.")


def _values_of(result: MetricResult, wanted: Field) -> list[Any]:
    if "facts" not in result:
        return [row[-1] for row in result["rows"]]
    values = [fact.value for fact in asked_for(result)]
    return [round(value, wanted.decimals[0]) for value in values] if len(wanted.decimals) == 1 else values
