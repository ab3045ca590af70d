"""A plan as a tree: each step hangs under the dependency that holds it up longest, and names its others."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

from agent.run.card import PlannedStep
from agent.terminal.screen import ACCENT, Part, Screen, mark, styled
from agent.tracer.text import one_line

DEEPEST = 6  # levels of indentation; steps below that name what they wait for
MOST_SHOWN = 200


def show_tree(screen: Screen, steps: Sequence[PlannedStep], statuses: Mapping[str, str] | None = None) -> None:
    parents = _parents(steps)
    below: dict[str | None, list[PlannedStep]] = defaultdict(list)
    for step in steps[:MOST_SHOWN]:
        below[parents[step.id]].append(step)

    def draw(parent: str | None, stem: str) -> None:
        for step in below[parent]:
            branch, trunk = ("└─ ", "   ") if step is below[parent][-1] else ("├─ ", "│  ")
            under = (stem + trunk + ("│ " if below[step.id] else "  "), "dim")
            status: list[Part] = [mark(statuses[step.id]), " "] if statuses else []
            screen.hang(
                (stem + branch, "dim"), *status, (step.id, "bold"), f"  {one_line(step.what, 200)}", under=under
            )
            for line in _details(step, parent):
                screen.hang(under, line, under=under)
            draw(step.id, stem + trunk)

    draw(None, "")
    if len(steps) > MOST_SHOWN:
        screen.say((f"and {len(steps) - MOST_SHOWN:,} more steps", "dim"))


def _parents(steps: Sequence[PlannedStep]) -> dict[str, str | None]:
    ids = {step.id for step in steps}
    needs = {step.id: [other for other in step.depends_on if other in ids] for step in steps}
    depth: dict[str, int] = {}
    parents: dict[str, str | None] = {}
    for name in TopologicalSorter(needs).static_order():
        if not needs[name]:
            parents[name], depth[name] = None, 1
            continue
        deepest = max(reversed(needs[name]), key=depth.__getitem__)
        parents[name] = parents[deepest] if depth[deepest] >= DEEPEST else deepest
        depth[name] = depth[deepest] + 1
    return parents


def _details(step: PlannedStep, parent: str | None) -> list[Part]:
    """The lines under a step's own."""
    lines: list[Part] = []
    if facts := _facts(step, parent):
        lines.append(styled((" · ", "dim")).join(styled(fact) for fact in facts))
    if step.definition:
        lines.append((f"= {step.definition}", "yellow"))
    elif step.why:
        lines.append((one_line(step.why, 300), "dim italic"))
    return lines


def _facts(step: PlannedStep, parent: str | None) -> list[Part]:
    facts: list[Part] = []
    if step.produces:
        facts.append((f"→ {', '.join(step.produces)}", ACCENT))
    if step.notable_tools:
        facts.append((f"uses {', '.join(step.notable_tools)}", "dim"))
    if others := [name for name in step.depends_on if name != parent]:
        after = "also after" if parent in step.depends_on else "after"
        facts.append((f"{after} {one_line(', '.join(others))}", "dim"))
    if step.when:
        facts.append((f"only if {step.when}", "dim"))
    return facts
