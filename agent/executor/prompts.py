"""The pieces that prompts share."""

import datetime

from agent.engine.expressions import as_text
from agent.engine.state import RunState
from agent.executor.recalling import Recalled
from agent.run.details import SHARED_FACTS, RunKind
from agent.run.stored import Json


def section(title: str, body: str) -> str:
    """Empty if the body is."""
    return f"# {title}\n{body.strip()}" if body.strip() else ""


def joined(*parts: str, by: str = "\n\n") -> str:
    """The parts that are not empty."""
    return by.join(part for part in parts if part)


def assumptions_in(parameters: Json) -> list[str]:
    given = parameters.get("assumptions") or []
    return [as_text(item) for item in (given if isinstance(given, list) else [given])]


def decided(decisions: list[str]) -> list[str]:
    return [f"The user decided: {decision}" for decision in decisions]


def given_facts(state: RunState) -> list[str]:
    """What the run's parameters tell every step, a line for each fact."""
    lines = []
    for name in SHARED_FACTS:
        value = state.parameters.get(name)
        items = value if isinstance(value, list) else [value]
        lines += [f"{name.capitalize()}: {item}" for item in items if item]
    return lines + decided(state.details.lead.decisions)


def fact_sheet(state: RunState) -> str:
    """The one sheet of known facts that every step of a run shares."""
    lines = given_facts(state)
    if state.created.kind == RunKind.TASK:
        lines.append(f"Today: {datetime.date.fromtimestamp(state.created.ts)}")
    return joined(section("Known facts", "\n".join(lines)), background(state))


def background(state: RunState) -> str:
    return section("From the conversation that led to this work", state.details.lead.background)


def preferences(memories: list[Recalled]) -> str:
    lines = [f"- {entry['text']}" for entry in memories if entry["kind"] == "preference"]
    return section("The user's preferences", "\n".join(lines))


def earlier_work(memories: list[Recalled]) -> str:
    lines = [f"- ({entry['kind']}) {entry['text']}" for entry in memories if entry["kind"] != "preference"]
    return section("From earlier work", "\n".join(lines))
