"""Takes a formula's steps one at a time, so that one which finds nothing is named and not passed over."""

import math
from dataclasses import dataclass, field
from typing import Any

from agent.documents.metrics.builder import Metric
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools.context import ToolContext
from agent.tools.query import NO_ROW, run_query


@dataclass
class Taken:
    values: list[list[Any]] = field(default_factory=list)  # each step's name, value and unit
    params: dict[str, float] = field(default_factory=dict)  # the results of the tests
    doubts: list[str] = field(default_factory=list)


async def take_steps(metric: Metric, context: ToolContext) -> Taken:
    taken = Taken(doubts=list(metric.doubts))
    for step in metric.steps:
        queried = await run_query(step.sql, taken.params, context, guarded=False)
        value = queried["rows"][0][0] if queried["rows"] else None
        taken.doubts += [note for note in queried.get("notes", ()) if note.startswith(NO_ROW)]
        if step.caution:
            taken.doubts += [step.caution] if value else []
            continue
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            cause = " ".join(taken.doubts) or "Too few rows have a value, or they are all alike."
            raise InputError(f"'{step.name}' has no value. {cause}")
        if step.test:
            value = taken.params[step.parameter] = await in_thread(step.test, value)
        taken.values.append([step.name, value, step.unit])
    taken.doubts = list(dict.fromkeys(taken.doubts))
    return taken
