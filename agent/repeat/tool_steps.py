"""Turns the calls that a model worked out into tool steps, so that the next period's numbers need no model."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from agent.engine.conditions import condition_names
from agent.engine.events import StoredStep
from agent.engine.expressions import as_text, escape, templates
from agent.engine.state import Effect, StepState
from agent.executor.tool_calls import has_no_rows
from agent.repeat.periods import each_text, fixed_dates
from agent.writing.checking import DOCUMENTS

ANALYSIS = ("query_data", "measure", "make_chart", "run_python")
A_LOOK = re.compile(r"\s*(?:describe|summarize|show|pragma)\b|\s*select \* from \S+ limit \d+\W*$", re.IGNORECASE)
NUMBER = re.compile(r"(?<![\w.$'-])\d+(?:\.\d+)?(?![\w'-])")
USUAL_NUMBERS = {100, 365, 1000, 3600, 86400, 1_000_000}
COMPUTED = "The queries for this step have been run, and their results are above. Use those."


def as_tool_steps(
    pairs: list[tuple[StepState, StoredStep]], general: Callable[[StoredStep], StoredStep]
) -> tuple[list[StoredStep], dict[str, str]]:
    """The steps, each made `general`, and for those that measure, the SQL that they came to last time."""
    taken = {spec["id"] for _, spec in pairs}
    steps: list[StoredStep] = []
    measured: dict[str, str] = {}
    stand_ins: dict[str, list[str]] = {}
    seen: set[float] = set()
    for step, spec in pairs:
        if needs := [name for other in spec.get("depends_on", ()) for name in stand_ins.get(other, [other])]:
            spec = spec | {"depends_on": list(dict.fromkeys(needs))}
        if step.status == "completed" and spec.get("tool") == "measure":
            measured[step.id] = step.output["sql"]
        calls = [e for e in step.effects("tool") if e.outcome and e.outcome.error is None]
        if step.type != "llm" or step.status != "completed" or "when" in spec:
            seen.update(number for call in calls for number in _results(call))
            steps.append(general(spec))
            continue
        own, left = _split(spec, calls, general, taken, seen)
        steps += [saved for saved, _ in own]
        measured |= {s["id"]: call.outcome.output["sql"] for s, call in own if s["tool"] == "measure" and call.outcome}
        ids = [saved["id"] for saved, _ in own]
        made = {name for _, call in own if call.outcome for name in call.outcome.changed}
        products = [name for name in spec.get("produces", ()) if name not in made]
        if not own:
            steps.append(general(spec))
        elif not (left or products) and _only_feeds_models(step.id, [other for _, other in pairs]):
            stand_ins[step.id] = [*needs, *ids]
        else:
            tools = list(dict.fromkeys([*left, *["write_file"] * bool(products)]))
            changes = {"tools": tools, "produces": products, "depends_on": [*spec.get("depends_on", ()), *ids]}
            steps.append(
                general(spec | changes | ({} if {*left} & {*ANALYSIS} else {"prompt": f"{spec['prompt']}\n{COMPUTED}"}))
            )
    return steps, measured


def _split(
    spec: StoredStep,
    calls: list[Effect],
    general: Callable[[StoredStep], StoredStep],
    taken: set[str],
    seen: set[float],
) -> tuple[list[tuple[StoredStep, Effect]], list[str]]:
    """A tool step for each call that will hold for other data, and the tools that the model still needs."""
    own: dict[str, tuple[StoredStep, Effect]] = {}
    left: list[str] = []
    written: dict[str, str | None] = {}  # a file -> the call that wrote it, or None if the model did
    for call in calls:
        assert call.outcome is not None
        tool, request, outcome = call.intent.name, call.intent.request or {}, call.outcome
        key = json.dumps([tool, request], sort_keys=True)
        if key in own or (tool == "query_data" and (A_LOOK.match(request["sql"]) or has_no_rows(tool, outcome.output))):
            continue
        arguments = {k: v if k in ("sql", "code") else each_text(v, escape) for k, v in request.items()}
        name = outcome.output["name"] if tool == "measure" else call.intent.why.partition("\n")[0][:80] or tool
        step = {"type": "tool", "tool": tool, "description": name, "inputs": arguments}
        step = general(
            step | ({"produces": made} if (made := [escape(n) for n, h in outcome.changed.items() if h]) else {})
        )
        if tool in ANALYSIS and _holds_again(call, step, written, seen):
            for replaced in {written.get(name) for name in outcome.changed if name not in outcome.read}:
                if replaced in own and tool != "run_python":  # a chart that was drawn again
                    del own[replaced]
            after = [own[k][0]["id"] for name in (*outcome.read, *outcome.changed) if (k := written.get(name)) in own]
            needs = list(dict.fromkeys([*(spec.get("depends_on", ()) if _reads_files(call) else ()), *after]))
            own[key] = {"id": _unused(step["description"], taken)} | step | {"depends_on": needs}, call
        else:
            left.append(tool)
        written |= dict.fromkeys(outcome.changed, key if key in own else None)
        seen.update(_results(call))
    return list(own.values()), left


def _reads_files(call: Effect) -> bool:
    return call.intent.name == "run_python"


def _holds_again(call: Effect, step: StoredStep, written: dict[str, str | None], seen: set[float]) -> bool:
    """Not if it has this period's dates or results typed into it, needs a file that the model wrote, or is prose."""
    assert call.outcome is not None
    read, request = call.outcome.read, call.intent.request
    if not read or any(name in written and written[name] is None for name in read):
        return False
    if any(name.lower().endswith(DOCUMENTS) for name in call.outcome.changed) or fixed_dates(step):
        return False
    typed = as_text([request.get(key, "") for key in ("sql", "code", "params", "where", "value")]).replace("\\n", " ")
    return not seen.intersection(_numbers(typed))


def _results(call: Effect) -> Iterator[float]:
    assert call.outcome is not None
    output = call.outcome.output
    return _numbers(as_text(output["rows"] if isinstance(output, dict) and "rows" in output else output)[:100_000])


def _numbers(text: str) -> Iterator[float]:
    """Those distinctive enough to have been copied from a result."""
    for match in NUMBER.finditer(text):
        value = float(match[0])
        if len(match[0].replace(".", "").strip("0")) > 1 and value > 31 and value not in USUAL_NUMBERS:
            if not 1990 <= value <= 2100:
                yield value
        elif not value.is_integer() and len(match[0].replace(".", "").strip("0")) > 2:
            yield value


def _only_feeds_models(name: str, specs: list[StoredStep]) -> bool:
    """Whether the step's words go nowhere but into other model steps, which can read the results themselves."""
    dependants = [spec for spec in specs if name in spec.get("depends_on", ())]
    quoted = any(used == name for spec in specs for used, _ in templates(spec))
    tested = any(name in condition_names(spec["when"]) for spec in specs if "when" in spec)
    return bool(dependants) and all(spec["type"] == "llm" for spec in dependants) and not (quoted or tested)


def _unused(description: Any, taken: set[str]) -> str:
    words = [word for word in re.findall(r"[a-z0-9]+", description.lower()) if word not in ("the", "a", "of", "to")]
    stem = name = "_".join(words[:5]) or "query"
    number = 1
    while name in taken or name in ("plan", "review", "learn", "item", "parameters"):
        name = f"{stem}_{(number := number + 1)}"
    taken.add(name)
    return name
