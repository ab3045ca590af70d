"""A finished run as a workflow for next time, with roles for its inputs and a parameter for its period."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agent.documents import sql
from agent.documents.blocks import sections
from agent.documents.options import ReadingOptions, options_or_variables
from agent.documents.periods import periods_in
from agent.documents.tables import Table
from agent.documents.update.review import is_review
from agent.engine.definitions import InputRole, StepType, WorkflowDefinition
from agent.engine.files import InputFile
from agent.engine.secrets import Redactor
from agent.engine.state import RunState
from agent.engine.workflow_file import parse_workflow
from agent.errors import InputError
from agent.repeat import fresh_data
from agent.repeat.final_steps import workflow_steps
from agent.repeat.fingerprints import digest
from agent.repeat.fork import INSTRUCTION
from agent.repeat.fresh_data import Columns, TableReader
from agent.repeat.handover import SAVED_FROM
from agent.repeat.own_period import OwnPeriod
from agent.repeat.period_rewriting import PeriodRewriter, lift_strings
from agent.repeat.periods import parameters_in, period_of, spelt_like, used_by
from agent.repeat.rewriting import (
    TextChange,
    arguments_of,
    each_text,
    outside_templates,
    parameter,
    rewrite,
    with_arguments,
    with_prompt_changed,
)
from agent.repeat.tool_steps import ToolStepMaker
from agent.repeat.unwanted import unwanted_in
from agent.run.deliverable import Deliverable
from agent.run.details import Details, RunKind
from agent.run.steps import ModelStep, StepSpec, essence
from agent.run.stored import Json, Stored, known_fields
from agent.words import MONTH_SPELLINGS, words
from agent.writing.checking import read_document
from agent.writing.company_draft import is_an_update
from agent.writing.metric_steps import is_metric
from agent.writing.sections import SectionRequest

MOST_ROLES = 50
_MONTHS = "|".join(MONTH_SPELLINGS)
_DATED = re.compile(rf"(?:{_MONTHS}|q[1-4]|fy)?(?:19|20)\d\d(?:q[1-4]|\d\d|\d{{4}})?|q[1-4]|{_MONTHS}")


@dataclass(frozen=True, kw_only=True)
class SavedFrom(Stored):
    """What a saved workflow keeps of its run, for a later run to compare its data with."""

    run: str = ""
    use_case: str | None = None
    deliverables: list[Json] = field(default_factory=list)  # those that report metrics or have an outline
    review: bool = False
    ends: dict[str, str] = field(default_factory=dict)  # the last day of each table
    columns: Columns = field(default_factory=dict)
    uses: dict[str, list[str]] = field(default_factory=dict)  # the columns behind each metric
    unwanted: dict[str, list[str]] = field(default_factory=dict)  # by step, the insertions that a person deleted
    writers: dict[str, str] = field(default_factory=dict)  # a hash of each model step whose text can be carried over

    @classmethod
    def of(cls, workflow: WorkflowDefinition) -> "SavedFrom":
        """A person may have edited the file, so its shape is checked."""
        stored = workflow.parameters.get(SAVED_FROM, {})
        if isinstance(stored, dict):
            saved = cls.read({key: value for key, value in stored.items() if value})
            if saved._is_well_formed():
                return saved
        raise InputError(f"'{SAVED_FROM}' in '{workflow.name}' is not as `save` wrote it. Delete it, or save again.")

    def _is_well_formed(self) -> bool:
        if not all(
            isinstance(part, dict) for part in (self.ends, self.columns, self.uses, self.unwanted, self.writers)
        ):
            return False
        if not all(isinstance(tables, dict) for tables in self.columns.values()):
            return False
        try:
            known_fields(Details, self.as_details())  # `Details.read` would pass over what is wrong
        except (TypeError, AttributeError):
            return False
        return True

    @property
    def is_an_update(self) -> bool:
        return any(wanted.outline for wanted in Details.read(self.as_details()).deliverables)

    def steps_unchanged_in(self, workflow: WorkflowDefinition) -> list[str]:
        """What a step wrote last time is no answer to a prompt or a task that has been edited since."""
        return [name for name, hashed in _hashes(workflow).items() if self.writers.get(name) == hashed]

    def as_details(self) -> Json:
        """What a later run inherits. Those fields have the names that they have in `Details`."""
        return replace(self, run="", ends={}, writers={}).stored()


def _hashes(workflow: WorkflowDefinition) -> dict[str, str]:
    steps = (step for step in workflow.steps if step.type == StepType.LLM)
    return {step.id: digest([workflow.description, essence(step.as_step())], Redactor())[:12] for step in steps}


def file_parameter(role: str | None) -> str:
    """The parameter that holds the file name of the input in this role."""
    return f"{role}_file".replace("-", "_")


def save_run(
    state: RunState, *, cache: Path | None = None, reading: ReadingOptions | None = None
) -> WorkflowDefinition:
    """Blocking: it reads the profiles of the run's tables."""
    final = workflow_steps(state)
    _check_can_be_saved(state, has_steps=bool(final))
    reader = TableReader(cache, reading or options_or_variables(state.details.options))
    inputs = _SavedInputs(state.inputs, reader.tables(state.inputs))
    period = _SavedPeriod(OwnPeriod.of(state))

    maker = ToolStepMaker(final, lambda spec: period.step(rewrite(spec, inputs.step)))
    steps = [_with_standing_text(state, spec, reader.reading).stored() for spec in maker.make()]
    task = period.text(outside_templates(state.created.task, inputs.with_file_parameters))

    values = _parameters(state, inputs, period, [task, *steps])
    name = state.details.use_case or period.label(state.created.name)
    workflow = parse_workflow({"name": name, "description": task, "parameters": values, "steps": steps})
    writers = {step: hashed for step, hashed in _hashes(workflow).items() if step not in maker.still_computing}
    saved = _saved_from(state, inputs, maker.measured)
    unwanted = unwanted_in(state, reader.reading)
    workflow.parameters[SAVED_FROM] = replace(saved, unwanted=unwanted, writers=writers).stored()
    workflow.inputs = {
        role: InputRole(last_used=None if state.details.is_sample else given.path)
        for given, role in inputs.roles.items()
        if not _is_one_periods_news(state, given, inputs) or file_parameter(role) in values
    }
    return workflow


def _is_one_periods_news(state: RunState, given: InputFile, inputs: "_SavedInputs") -> bool:
    """The next period needs none of these, and must not be offered them.

    An update reads whatever notes it is given. Another report on the company's period leaves behind only a document
    that is named after a month or a quarter, such as last month's update.
    """
    if any(table.source == given for table in inputs.tables):
        return False
    name = Path(given.name).stem
    is_dated = periods_in(name.replace("_", " ")) or {*words(name)} & {*MONTH_SPELLINGS, "q1", "q2", "q3", "q4"}
    is_on_the_company = any(is_metric(step) and is_review(step.output) for step in state.steps.values())
    return is_an_update(state) or (is_on_the_company and bool(is_dated))


def _check_can_be_saved(state: RunState, *, has_steps: bool) -> None:
    rerun = f"journeyman rerun {state.run_id}"
    if state.created.kind == RunKind.GRAPH:
        raise InputError(f"A graph is code, so it has no workflow file. Repeat it with: {rerun}")
    if state.created.kind == RunKind.CODE:
        raise InputError(f"A coding run has no workflow file. Repeat it with: {rerun}")
    if not has_steps:
        raise InputError(f"Run {state.run_id} has no steps to save. Finish it first: journeyman resume {state.run_id}")
    if len(state.inputs) > MOST_ROLES:
        raise InputError(f"A saved workflow has at most {MOST_ROLES} inputs. Use: {rerun}")


class _SavedInputs:
    """Each input gets a role. Its file name becomes a parameter, and its tables are named after the role."""

    def __init__(self, files: tuple[InputFile, ...], tables: list[Table]) -> None:
        self.tables = tables
        self.names = {given: fresh_data.identity(given, tables) for given in files}
        self.roles = _roles(self.names)
        self._new_table_names = {
            table.name: self.roles[table.source] + table.name.removeprefix(self.names[table.source])
            for table in tables
            if self.roles[table.source] != self.names[table.source]
        }
        templates = {
            name: parameter(file_parameter(role))
            for given, role in self.roles.items()
            for name in (given.path, given.name)
        }
        self.with_file_parameters = _replacer(templates, r"\w./-")
        self._with_table_names = _replacer(self._new_table_names, r"\w")

    def by_new_name(self, by_table: dict[str, Any]) -> dict[str, Any]:
        return {self._new_table_names.get(table, table): value for table, value in by_table.items()}

    def step(self, spec: StepSpec) -> StepSpec:
        spec = with_prompt_changed(with_arguments(spec, self._arguments(arguments_of(spec))), self._text)
        description, explanation = map(self._with_table_names, (spec.description, spec.explanation))
        return replace(spec, description=description, explanation=explanation)

    def _text(self, text: str) -> str:
        return outside_templates(outside_templates(text, self.with_file_parameters), self._with_table_names)

    def _arguments(self, given: Json) -> Json:
        """A script takes no templates, so a file's name reaches code through its `params`."""
        scripts = {key: given[key] for key in ("sql", "code", "command") if isinstance(given.get(key), str)}
        others = {key: each_text(value, self._text) for key, value in given.items() if key not in scripts}
        if "sql" in scripts:
            scripts["sql"] = sql.rename_tables(scripts["sql"], self._new_table_names)
        if "code" in scripts:
            params = others.get("params") or {}
            if isinstance(params, dict):
                scripts["code"] = lift_strings(scripts["code"], params, self.with_file_parameters)
            if params:
                others["params"] = params
            scripts["code"] = self._with_table_names(scripts["code"])
        return scripts | others


class _SavedPeriod:
    """Takes the run's period out of its steps. It changes nothing if the next could not be spelt as this one was."""

    def __init__(self, own: OwnPeriod) -> None:
        self._own = own
        spelling, period = str(own.parameters.get("period")), period_of(own.parameters)
        self.period = period if period and spelling == spelt_like(spelling, period) else None
        self._rewriter = PeriodRewriter(self.period) if self.period else None
        self._was_a_code = spelling != str(period)

    def step(self, spec: StepSpec) -> StepSpec:
        if self._rewriter is None:
            return spec
        if self._was_a_code:  # a saved `period` is written out in words, so steps that were given 2026-09 take its code
            spec = StepSpec.read(each_text(spec.stored(), _with_period_code))
        return self._rewriter.step(self._own.step(spec))

    def text(self, text: str) -> str:
        return self._rewriter.text(text) if self._rewriter else text

    def label(self, text: str) -> str:
        return self._rewriter.label(text) if self._rewriter else text


def _with_period_code(text: str) -> str:
    return text.replace(parameter("period"), parameter("period_code"))


def _parameters(state: RunState, inputs: _SavedInputs, period: _SavedPeriod, templated: list[Any]) -> Json:
    used = parameters_in(templated)
    values = {key: value for key, value in state.parameters.items() if key in used or _outlasts_its_run(key, state)}
    for given, role in inputs.roles.items():
        if file_parameter(role) in used:
            values[file_parameter(role)] = given.name
    if period.period:
        values |= used_by(templated, period.period)
    return values


def _outlasts_its_run(name: str, state: RunState) -> bool:
    if name == "context":
        return not state.details.is_sample
    return name != "assumptions" and not name.startswith(INSTRUCTION)


def _saved_from(state: RunState, inputs: _SavedInputs, measured: dict[str, str]) -> SavedFrom:
    details, tables = state.details, inputs.tables
    columns, tabular = fresh_data.columns_written_for(state, tables), {table.source for table in tables}
    return SavedFrom(
        run=state.run_id,
        use_case=details.use_case or None,
        deliverables=[kept for one in details.deliverables if (kept := _saved_deliverable(one, state))],
        review=state.created.kind == RunKind.TASK or details.review,
        ends={} if details.is_sample else inputs.by_new_name(fresh_data.ends_of(tables)),
        columns={
            role: inputs.by_new_name(columns[inputs.names[given]])
            for given, role in inputs.roles.items()
            if given in tabular
        },
        uses=fresh_data.columns_used(state, tables, measured),
    )


def _saved_deliverable(wanted: Deliverable, state: RunState) -> Json | None:
    """Only what a step does not hold itself."""
    kept: Json = {"reports_metrics": True} if wanted.reports_metrics else {}
    if wanted.outline and is_an_update(state):
        parts = {heading: str(part) for heading, part in wanted.outline.parts.items()}
        kept["outline"] = {"sections": wanted.outline.sections, "parts": parts}
        kept["outline"] |= {"is_for_slides": True} if wanted.outline.is_for_slides else {}
    return {"file": wanted.file} | kept if kept else None


def _with_standing_text(state: RunState, spec: StepSpec, reading: ReadingOptions) -> StepSpec:
    """A section that was written without the figures has no reason to change with them, so its text is kept."""
    if state.details.is_sample or not isinstance(spec, ModelStep) or not spec.sections:
        return spec
    if is_an_update(state):  # all of it is written from the period's notes and findings
        return spec
    written, inherited = _written_sections(state, spec.id, reading), _sections_before(state, spec)
    standing = {}
    for heading, wanted in spec.sections.items():
        if heading not in written or heading in inherited:
            continue
        if not SectionRequest.read(wanted).needs_figures and not re.search(r"\d", written[heading]):
            standing[heading] = written[heading]
    return replace(spec, standing=standing or spec.standing)


def _written_sections(state: RunState, step: str, reading: ReadingOptions) -> dict[str, str]:
    """Those of the step's document, if it wrote exactly one."""
    names = [name for name in state.steps[step].changed_files() if name.endswith(".md")]
    if len(names) != 1 or not (state.folder / names[0]).is_file():
        return {}
    return sections(read_document(state.folder, names[0], reading))


def _sections_before(state: RunState, spec: StepSpec) -> set[str]:
    before = [state.steps[name].spec for name in spec.depends_on if name in state.steps]
    return {heading for other in before if isinstance(other, ModelStep) for heading in other.sections}


def _roles(names: dict[InputFile, str]) -> dict[InputFile, str]:
    """`payments-2026-09.csv` plays the role `payments`. A name that the user gave stays as it is."""
    roles: dict[InputFile, str] = {}
    for given, name in names.items():
        role = name if given.role else _undated(name)
        if role in names.values() or role in roles.values():
            role = name
        while role in roles.values():
            role += "_file"
        roles[given] = role
    return roles


def _undated(name: str) -> str:
    parts = name.split("_")
    if not any(map(_DATED.fullmatch, parts)):
        return name
    return "_".join(part for part in parts if part and not part.isdigit() and not _DATED.fullmatch(part)) or name


def _replacer(names: dict[str, str], part_of_a_name: str) -> TextChange:
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"(?<![{part_of_a_name}])(?:{choices})(?![\w-])")
    return lambda text: pattern.sub(lambda match: names[match[0]], text)
