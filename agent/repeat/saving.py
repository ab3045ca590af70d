"""A finished run as a workflow for next time, with roles for its inputs and a parameter for its period."""

import calendar
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from agent.engine.definitions import InputRole, WorkflowDefinition
from agent.engine.events import StoredStep
from agent.engine.expressions import templates
from agent.engine.files import InputFile
from agent.engine.state import RunState
from agent.engine.workflow_file import parse_workflow
from agent.errors import InputError
from agent.executor.briefing import sections_of
from agent.repeat import fresh_data
from agent.repeat.final_steps import lasting
from agent.repeat.periods import (
    Rolling,
    each_text,
    lift_strings,
    outside_templates,
    parameter,
    period_of,
    rewrite,
    spelt_like,
    used_by,
)
from agent.repeat.tool_steps import as_tool_steps
from agent.small.sections import asks_for_figures
from agent.writing.checking import read_document

SAVED_FROM = "saved_from"  # the parameter that holds what a later run compares its data with
MOST_ROLES = 50
_MONTHS = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:], "sept"]).lower()
_DATED = re.compile(rf"(?:{_MONTHS}|q[1-4]|fy)?(?:19|20)\d\d(?:q[1-4]|\d\d|\d{{4}})?|q[1-4]|{_MONTHS}")


def file_parameter(role: str | None) -> str:
    """The parameter that holds the file name of the input in this role."""
    return f"{role}_file".replace("-", "_")


def save_run(state: RunState, *, cache: Path | None = None) -> WorkflowDefinition:
    """Blocking: it reads the profiles of the run's tables."""
    created, pairs = state.created, lasting(state)
    if created.kind == "graph":
        raise InputError(
            f"A graph is code, so it has no workflow file. Repeat it with: journeyman rerun {state.run_id}"
        )
    if created.kind == "code":
        raise InputError(f"A coding run has no workflow file. Repeat it with: journeyman rerun {state.run_id}")
    if not pairs:
        raise InputError(f"Run {state.run_id} has no steps to save. Finish it first: journeyman resume {state.run_id}")
    if len(state.inputs) > MOST_ROLES:
        raise InputError(f"A saved workflow has at most {MOST_ROLES} inputs. Use: journeyman rerun {state.run_id}")
    is_sample, period = bool(created.details.get("notice")), period_of(state.parameters)
    tables = fresh_data.tables_of(state.inputs, cache)
    names = {given: fresh_data.identity(given, tables) for given in state.inputs}
    roles = _roles(names)
    renames = {names[given]: role for given, role in roles.items() if role != names[given] and _is_table(given, tables)}
    table_names = {
        t.name: roles[t.source] + t.name.removeprefix(names[t.source]) for t in tables if names[t.source] in renames
    }
    files = {
        name: parameter(file_parameter(role)) for given, role in roles.items() for name in (given.path, given.name)
    }
    with_files, with_tables = _replacer(files, r"\w./-"), _replacer(table_names, r"\w")
    spelling = str(state.parameters.get("period"))
    period = period if period and spelling == spelt_like(spelling, period) else None
    rolling = Rolling(period) if period else None
    # A saved `period` is always written out in words, so steps that were given 2026-09 take its code.
    as_given = parameter("period_code" if period and spelling != str(period) else "period")

    def general(spec: StoredStep) -> StoredStep:
        spec = each_text(spec, lambda text: text.replace(parameter("period"), as_given))
        spec = rewrite(spec, lambda part: _with_inputs(part, with_files, with_tables))
        return rolling.step(spec) if rolling else spec

    steps, measured = as_tool_steps(pairs, general)
    steps = steps if is_sample else [*map(partial(_with_standing_text, state), steps)]
    task = outside_templates(created.task, with_files)
    task = rolling.text(task) if rolling else task
    used = {path[0] for name, path in templates([task, *steps]) if name == "parameters" and path}
    values = {
        key: value
        for key, value in state.parameters.items()
        if key in used
        or not (key == "assumptions" or key.startswith("instruction for ") or (key == "context" and is_sample))
    }
    values |= {file_parameter(role): given.name for given, role in roles.items() if file_parameter(role) in used}
    values |= used_by([task, *steps], period) if period else {}
    shapes, uses = fresh_data.written_for(state, tables, measured)
    saved: dict[str, Any] = {
        "run": state.run_id,
        "use_case": created.details.get("use_case"),
        "deliverables": [
            {"file": wanted["file"], "reports_metrics": True}
            for wanted in created.details.get("deliverables", ())
            if wanted.get("reports_metrics")
        ],
        "review": created.kind == "task" or created.details.get("review"),
        "ends": {} if is_sample else {table_names.get(t, t): day for t, day in fresh_data.ends_of(tables).items()},
        "columns": {
            roles[given]: {table_names.get(table, table): columns for table, columns in shapes[names[given]].items()}
            for given in roles
            if _is_table(given, tables)
        },
        "uses": uses,
    }
    name = created.details.get("use_case") or (rolling.label(created.name) if rolling else created.name)
    values[SAVED_FROM] = {key: value for key, value in saved.items() if value}
    workflow = parse_workflow({"name": name, "description": task, "parameters": values, "steps": steps})
    workflow.inputs = {role: InputRole(last_used=None if is_sample else given.path) for given, role in roles.items()}
    return workflow


def _with_standing_text(state: RunState, spec: StoredStep) -> StoredStep:
    """A section that was written without the figures has no reason to change with them, so its text is kept."""
    step = state.steps.get(spec["id"])
    names = [name for name in step.changed_files() if name.endswith(".md")] if step and "sections" in spec else []
    if len(names) != 1 or not Path(state.created.folder, names[0]).is_file():
        return spec
    written = sections_of(read_document(Path(state.created.folder), names[0]))
    inherited = {
        h
        for name in spec.get("depends_on", ())
        if name in state.steps
        for h in state.steps[name].stored_spec.get("sections", ())
    }
    standing = {
        heading: written[heading]
        for heading, wanted in spec["sections"].items()
        if heading in written.keys() - inherited
        and not asks_for_figures(wanted)
        and not re.search(r"\d", written[heading])
    }
    return spec | ({"standing": standing} if standing else {})


def _is_table(given: InputFile, tables: list[Any]) -> bool:
    return any(table.source == given for table in tables)


def _roles(names: dict[InputFile, str]) -> dict[InputFile, str]:
    """`payments-2026-09.csv` plays the role `payments`. A name that the user gave stays as it is."""
    roles: dict[InputFile, str] = {}
    for given, name in names.items():
        words = name.split("_")
        dated = [bool(_DATED.fullmatch(word)) for word in words]
        kept = [w for w, is_date in zip(words, dated, strict=True) if w and not (is_date or w.isdigit())]
        role = name if given.role or not (any(dated) and kept) else "_".join(kept)
        if role != name and role in (*names.values(), *roles.values()):
            role = name
        while role in roles.values():
            role += "_file"
        roles[given] = role
    return roles


def _replacer(names: dict[str, str], part_of_a_name: str) -> Callable[[str], str]:
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"(?<![{part_of_a_name}])(?:{choices})(?![\w-])")
    return lambda text: pattern.sub(lambda match: names[match[0]], text)


def _with_inputs(spec: StoredStep, with_files: Callable[[str], str], with_tables: Callable[[str], str]) -> StoredStep:
    def change(text: str) -> str:
        return outside_templates(outside_templates(text, with_files), with_tables)

    arguments = dict(spec.get("inputs", {}))
    scripts = {key: arguments.pop(key) for key in ("sql", "code", "command") if isinstance(arguments.get(key), str)}
    arguments = each_text(arguments, change)
    if "code" in scripts and isinstance(params := arguments.get("params") or {}, dict):
        scripts["code"] = lift_strings(scripts["code"], params, with_files)
        arguments |= {"params": params} if params else {}
    arguments = {key: text if key == "command" else with_tables(text) for key, text in scripts.items()} | arguments
    changed: StoredStep = {key: each_text(spec[key], change) for key in ("prompt", "map_input") if key in spec}
    changed |= {key: with_tables(spec[key]) for key in ("description", "explanation") if key in spec}
    return spec | changed | ({"inputs": arguments} if arguments else {})
