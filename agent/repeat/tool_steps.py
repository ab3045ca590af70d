"""Turns the calls that a model worked out into tool steps, so that the next period's numbers need no model."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from agent.documents import sql
from agent.engine import events as ev
from agent.engine.conditions import condition_names
from agent.engine.expressions import NEVER_EXPANDED, as_text, escape, templates
from agent.engine.step_state import StepState
from agent.executor.tool_calls import has_no_rows
from agent.repeat.final_steps import FinalStep, with_dependencies_replaced
from agent.repeat.period_rewriting import fixed_dates
from agent.repeat.rewriting import StepChange, each_text
from agent.run.steps import ModelStep, StepSpec, ToolStep
from agent.run.stored import Json
from agent.tools.catalogue import conduct_of, names_where
from agent.tools.conduct import Conduct, Does, Gives
from agent.writing.checking import DOCUMENTS

NUMBER = re.compile(r"(?<![\w.$'-])\d+(?:\.\d+)?(?![\w'-])")
USUAL_NUMBERS = {100, 365, 1000, 3600, 86400, 1_000_000}
MAY_HOLD_A_RESULT = ("sql", "formula", "code", "params", "where", "value")  # arguments
RESERVED_IDS = ("plan", "review", "learn", "item", "parameters")
COMPUTED = "The queries for this step have been run, and their results are above. Use those."


def computes(tool: str) -> bool:
    return conduct_of(tool).does is Does.COMPUTES


@dataclass(frozen=True)
class Call:
    """A tool call that succeeded."""

    tool: str
    arguments: Json
    why: str
    outcome: ev.EffectFinished

    @property
    def conduct(self) -> Conduct:
        return conduct_of(self.tool)

    @property
    def key(self) -> str:
        return json.dumps([self.tool, self.arguments], sort_keys=True)

    @property
    def reads_files(self) -> bool:
        """Code can read what other steps wrote, while a query sees only the input tables."""
        return not self.conduct.needs_tables


@dataclass
class _Split:
    """The calls of one model step: those that have become steps, and those that stay with the model."""

    lifted: dict[str, tuple[StepSpec, Call]] = field(default_factory=dict)  # by the call's key
    tools_left: list[str] = field(default_factory=list)
    writers: dict[str, str | None] = field(default_factory=dict)  # of each file: a lifted call's key, or None

    def steps_behind(self, files: list[str]) -> list[str]:
        keys = [self.writers.get(name) for name in files]
        return [self.lifted[key][0].id for key in keys if key in self.lifted]

    def drop_charts_replaced_by(self, call: Call) -> None:
        """A chart that is drawn again needs only its last call. Code may have done more than write its file."""
        if call.reads_files:
            return
        for name in call.outcome.changed.keys() - call.outcome.read.keys():
            self.lifted.pop(self.writers.get(name) or "", None)


class ToolStepMaker:
    """Goes through a run's steps once. `generalise` takes this run's files and period out of a step."""

    def __init__(self, final: list[FinalStep], generalise: StepChange) -> None:
        self.steps: list[StepSpec] = []
        self.measured: dict[str, str] = {}  # the SQL that each metric's step came to
        self.still_computing: set[str] = set()  # the model steps with a calculation that could not become a step
        self._final = final
        self._generalise = generalise
        self._ids = {step.spec.id for step in final}
        self._results: set[float] = set()  # the numbers that calls have given so far
        self._stand_ins: dict[str, list[str]] = {}  # for each model step that is left out

    def make(self) -> list[StepSpec]:
        for step in self._final:
            spec = with_dependencies_replaced(step.spec, self._stand_ins)
            if isinstance(spec, ModelStep) and step.ran.status == "completed" and spec.when is None:
                self._add_model_step(spec, calls_of(step.ran))
            else:
                self._add_whole(spec, step.ran)
        return self.steps

    def _add_whole(self, spec: StepSpec, ran: StepState) -> None:
        if ran.status == "completed" and conduct_of(spec.tool_name).gives is Gives.METRIC:
            self.measured[spec.id] = ran.output["sql"]
        for call in calls_of(ran):
            self._results.update(numbers_given_by(call))
        self.steps.append(self._generalise(spec))

    def _add_model_step(self, spec: ModelStep, calls: list[Call]) -> None:
        split = self._split(spec, calls)
        if any(map(computes, split.tools_left)):
            self.still_computing.add(spec.id)
        if not split.lifted:
            self.steps.append(self._generalise(spec))
            return
        depends_on, made = list(spec.depends_on), set[str]()
        for step, call in split.lifted.values():
            self.steps.append(step)
            depends_on.append(step.id)
            made.update(call.outcome.changed)
            if call.conduct.gives is Gives.METRIC:
                self.measured[step.id] = call.outcome.output["sql"]
        products = [name for name in spec.produces if name not in made]
        has_own_work = split.tools_left or products or spec.output_schema is not None
        if not has_own_work and self._only_feeds_models(spec.id):
            self._stand_ins[spec.id] = depends_on
            return
        rest = replace(spec, produces=products, depends_on=depends_on)
        self.steps.append(self._generalise(_with_only(split.tools_left, rest)))

    def _split(self, spec: ModelStep, calls: list[Call]) -> _Split:
        split = _Split()
        for call in calls:
            if call.key in split.lifted or only_explores(call):
                continue
            step = self._generalise(as_step(call))
            if self._holds_for_other_data(call, step, split):
                self._lift(call, step, split, spec.depends_on)
            else:
                split.tools_left.append(call.tool)
            split.writers |= dict.fromkeys(call.outcome.changed, call.key if call.key in split.lifted else None)
            self._results.update(numbers_given_by(call))
        return split

    def _lift(self, call: Call, step: StepSpec, split: _Split, upstream: list[str]) -> None:
        split.drop_charts_replaced_by(call)
        depends_on = split.steps_behind([*call.outcome.read, *call.outcome.changed])
        if call.reads_files:
            depends_on = [*upstream, *depends_on]
        named = replace(step, id=self._new_id(step.description), depends_on=list(dict.fromkeys(depends_on)))
        split.lifted[call.key] = named, call

    def _holds_for_other_data(self, call: Call, step: StepSpec, split: _Split) -> bool:
        """Not if it has this period's dates or results in it, needs a file that the model wrote, or writes prose."""
        read, changed = call.outcome.read, call.outcome.changed
        if not computes(call.tool) or not read:
            return False
        if any(name in split.writers and split.writers[name] is None for name in read):
            return False
        if any(name.lower().endswith(DOCUMENTS) for name in changed) or fixed_dates(step):
            return False
        return not has_typed_a_result(call, self._results)

    def _only_feeds_models(self, name: str) -> bool:
        """Whether the step's words go nowhere but into other model steps, which can read the results themselves."""
        specs = [step.spec for step in self._final]
        if any(_refers_to(name, spec) for spec in specs):
            return False
        dependants = [spec for spec in specs if name in spec.depends_on]
        return bool(dependants) and all(isinstance(spec, ModelStep) for spec in dependants)

    def _new_id(self, description: str) -> str:
        words = [word for word in re.findall(r"[a-z0-9]+", description.lower()) if word not in ("the", "a", "of", "to")]
        stem = "_".join(words[:5]) or "query"
        name, number = stem, 1
        while name in self._ids or name in RESERVED_IDS:
            number += 1
            name = f"{stem}_{number}"
        self._ids.add(name)
        return name


def calls_of(step: StepState) -> list[Call]:
    return [
        Call(effect.intent.name, effect.intent.request or {}, effect.intent.why, effect.outcome)
        for effect in step.effects("tool")
        if effect.outcome and effect.outcome.error is None
    ]


def only_explores(call: Call) -> bool:
    """A query that only showed the model what a table is like, or that found nothing."""
    if call.conduct.gives is not Gives.TABLE:
        return False
    return has_no_rows(call.tool, call.outcome.output) or sql.only_looks(call.arguments["sql"])


def as_step(call: Call) -> ToolStep:
    """What the model wrote is data, so it is escaped wherever a template would be filled in."""
    if call.conduct.gives is Gives.METRIC:
        description = call.outcome.output["name"]
    else:
        description = call.why.partition("\n")[0][:80] or call.tool
    inputs = {
        key: value if key in NEVER_EXPANDED else each_text(value, escape) for key, value in call.arguments.items()
    }
    produces = [escape(name) for name, digest in call.outcome.changed.items() if digest]
    return ToolStep(tool=call.tool, description=description, inputs=inputs, produces=produces)


def _with_only(tools: list[str], spec: ModelStep) -> ModelStep:
    """What is left of a model step: it has those tools, and one to write its files with."""
    if not any(map(computes, tools)):
        spec = replace(spec, prompt=f"{spec.prompt}\n{COMPUTED}")
    if spec.produces:
        tools = [*tools, *names_where(lambda conduct: conduct.writes_whole_file)]
    return replace(spec, tools=list(dict.fromkeys(tools)))


def _refers_to(name: str, spec: StepSpec) -> bool:
    if spec.when is not None and name in condition_names(spec.when):
        return True
    return any(used == name for used, _ in templates(spec.stored()))


def has_typed_a_result(call: Call, results: set[float]) -> bool:
    typed = as_text([call.arguments.get(key, "") for key in MAY_HOLD_A_RESULT]).replace("\\n", " ")
    return not results.isdisjoint(_distinctive_numbers(typed))


def numbers_given_by(call: Call) -> Iterator[float]:
    output = call.outcome.output
    shown = output["rows"] if isinstance(output, dict) and "rows" in output else output
    return _distinctive_numbers(as_text(shown)[:100_000])


def _distinctive_numbers(text: str) -> Iterator[float]:
    """Those that are unlikely to be in a query unless they were copied from a result."""
    for match in NUMBER.finditer(text):
        value, digits = float(match[0]), len(match[0].replace(".", "").strip("0"))
        if digits > 1 and value > 31 and value not in USUAL_NUMBERS:
            could_be_a_year = 1990 <= value <= 2100
            if not could_be_a_year:
                yield value
        elif not value.is_integer() and digits > 2:
            yield value
