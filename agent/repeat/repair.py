"""A tool step on data that has changed shape since the step was written. It says so, and offers a repair."""

import copy
import json
import re
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from agent.documents.metrics.compiler import compile_metric
from agent.documents.tables import Table, load_readable, sql_name
from agent.engine.effects import Ask, Rejected, StepContext, StepError
from agent.engine.expressions import escape
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.executor.services import Services
from agent.executor.tool_calls import has_no_rows, run_tool_step
from agent.repeat.final_steps import REPAIRED
from agent.repeat.periods import SQL_TOKEN
from agent.repeat.tool_steps import ANALYSIS
from agent.run.steps import StepSpec

ALIKE = 0.6
COLUMN_ARGUMENTS = ("column", "other", "by", "date_column")


async def run_on_new_data(services: Services, context: StepContext) -> Any:
    """The check comes before the call, as a metric that cannot find its status column would not fail, but miscount."""
    spec, details = context.step.stored_spec, context.state.created.details
    if spec["tool"] not in ANALYSIS:
        return await run_tool_step(services, context)

    async def compare() -> dict[str, Any]:
        tables = (await in_thread(load_readable, context.state.inputs, services.cache))[0]
        before = {name: columns for shape in details["columns"].values() for name, columns in shape.items()}
        misfit = _misfit(spec.get("inputs", {}), details.get("uses", {}).get(context.step.id, []), before, tables)
        must_match = "inputs" in misfit and spec["tool"] == "measure"
        if must_match and not _measures_the_same(context.get("inputs"), misfit["renames"], tables):
            del misfit["inputs"]
        return misfit

    if not (misfit := await context.value("fit", compare)):
        return _found_rows(context, await run_tool_step(services, context))
    gone = ", ".join(f"'{name}'" for name in misfit["gone"])
    problem = f"Step '{context.step.id}' uses {gone}, which {misfit['file']} no longer has."
    if "inputs" not in misfit and "renames" in misfit:
        fixes = ", ".join(f"'{new}' to '{old}'" for old, new in misfit["renames"].items())
        raise StepError(
            f"{problem} The metric goes by that name, and would count other rows. In the file, rename {fixes}."
        )
    if "inputs" not in misfit:
        raise StepError(f"{problem} Its columns are: {misfit['columns']}. Put that name back, or edit the step.")
    guesses = ", ".join(f"'{new}' for '{old}'" for old, new in misfit["renames"].items())
    shown = [f"  {sign} {line}" for sign, lines in zip("-+", misfit["shown"], strict=True) for line in lines]
    text = "\n".join([problem, *shown, f"Use {guesses}, here and in any other step that needs it?"])
    if context.ask_for_run(Ask("approval", text, data={"repair": misfit["renames"]})).choice == "reject":
        raise Rejected(f"{problem} The repair was declined.")

    async def repaired() -> Any:
        return misfit["inputs"]

    context.decide("repair", f"Use {guesses}", f"{problem} You approved the repair.", *misfit["shown"])
    context.note("notice", f"Repaired with {guesses}. To keep that, save this run over the old workflow.", problem)
    inputs = await context.value(REPAIRED, repaired)
    mended = copy.copy(context)  # it goes on from the same position; the step's own definition stays as recorded
    mended.step = replace(
        context.step, spec=StepSpec.read(spec | {"inputs": inputs}), stored_spec=spec | {"inputs": inputs}
    )
    return _found_rows(context, await run_tool_step(services, mended))


def _found_rows(context: StepContext, output: Any) -> Any:
    if has_no_rows(context.step.stored_spec["tool"], output):
        context.note("notice", f"Step '{context.step.id}' found no rows in the new data.", "Its query still runs.")
    return output


def _misfit(
    arguments: dict[str, Any], uses: list[str], before: dict[str, list[str]], tables: list[Table]
) -> dict[str, Any]:
    gone: list[str] = []
    renames: dict[str, str] = {}
    about = None
    for table in tables:
        old, new = before.get(table.name, []), [column.name for column in table.columns]
        if (
            not _is_named(table.name, arguments)
            and (arguments.get("table") or len(tables) > 1)
            and "code" not in arguments
        ):
            continue
        held = new if "code" in arguments else [*new, *(n for n in old if n.lower() in map(str.lower, new))]
        lost = [name for name in old if name not in held]
        needed = [name for name in lost if name in uses or _is_named(name, arguments)]
        guessed = _guess(lost, old, new)
        gone += needed
        renames |= {name: guessed[name] for name in needed if name in guessed}
        about = about or (table if needed else None)
    if about is None:
        return {}
    found = {"gone": gone, "file": about.source.name, "columns": ", ".join(column.name for column in about.columns)}
    if renames.keys() != {*gone}:
        return found
    repaired = _renamed(arguments, renames)
    return found | {
        "renames": renames,
        "inputs": repaired,
        "shown": [_lines(arguments, repaired), _lines(repaired, arguments)],
    }


def _measures_the_same(arguments: dict[str, Any], renames: dict[str, str], tables: list[Table]) -> bool:
    """Whether the metric's query under the new names is the one that the old names would have given."""
    back = {new: old for old, new in renames.items()}
    as_before = [
        replace(table, columns=tuple(replace(c, name=back.get(c.name, c.name)) for c in table.columns))
        for table in tables
    ]
    try:
        wanted = _renamed({"sql": compile_metric(arguments, as_before).sql}, renames)["sql"]
        return bool(compile_metric(_renamed(arguments, renames), tables).sql == wanted)
    except InputError:
        return False


def _is_named(name: str, arguments: dict[str, Any]) -> bool:
    return _renamed(arguments, {name: f"{name}?"}) != arguments or arguments.get("table") == name


def _guess(lost: list[str], old: list[str], new: list[str]) -> dict[str, str]:
    """For each lost column, the new one with a like name or, failing that, in its place."""
    added, found = [name for name in new if name not in old], {}
    for name in lost:
        scores = {other: _likeness(name, other) for other in added}
        if scores and scores[best := max(scores, key=scores.__getitem__)] >= ALIKE:
            found[name] = best
            added.remove(best)
    for name in (name for name in lost if name not in found):
        if (place := old.index(name)) < len(new) and new[place] in added:
            found[name] = new[place]
        elif len(lost) == len(added) == 1:
            found[name] = added[0]
    return found


def _likeness(one: str, other: str) -> float:
    one, other = (re.sub(r"[\W_]+", "", name.lower()) for name in (one, other))
    return max(SequenceMatcher(None, one, other).ratio(), ALIKE * (len(one) > 2 and one in other))


def _renamed(arguments: dict[str, Any], renames: dict[str, str]) -> dict[str, Any]:
    changed = dict(arguments)
    for old, new in renames.items():
        if "sql" in changed:
            changed["sql"] = _in_sql(changed["sql"], old, new)
        if "code" in changed:
            changed["code"] = _in_code(changed["code"], old, new)
        changed |= {key: escape(new) for key in COLUMN_ARGUMENTS if changed.get(key) == escape(old)}
        if isinstance(changed.get("where"), list):
            changed["where"] = [
                test | {"column": escape(new)} if test.get("column") == escape(old) else test
                for test in changed["where"]
            ]
    return changed


def _in_sql(sql: str, old: str, new: str) -> str:
    def rename(match: re.Match[str]) -> str:
        return sql_name(new) if match[0].strip('"').lower() == old.lower() else match[0]

    return re.sub(rf"{SQL_TOKEN.pattern}|\$?\w+(?![\w(])", rename, sql, flags=re.IGNORECASE)


def _in_code(code: str, old: str, new: str) -> str:
    code = re.sub(rf"""(["']){re.escape(old)}\1""", lambda _: repr(new), code)
    return re.sub(rf"(?<=[\w\])])\.{re.escape(old)}\b(?!\()", lambda _: f"[{new!r}]", code)


def _lines(arguments: dict[str, Any], other: dict[str, Any]) -> list[str]:
    """What these arguments have that the others do not."""
    ours, theirs = (
        [
            line
            for key, value in side.items()
            for line in (value if key in ("sql", "code") else f"{key}: {json.dumps(value)}").splitlines()
        ]
        for side in (arguments, other)
    )
    return [line for line in ours if line not in theirs]
