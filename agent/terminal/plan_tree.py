"""A plan as a tree: each step hangs under the dependency that holds it up longest, and names its others."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

from agent.engine.events import StoredStep
from agent.terminal.screen import ACCENT, Part, Screen, mark, styled
from agent.tracer.text import one_line

DEEPEST = 6  # levels of indentation; steps below that name what they wait for
MOST_SHOWN = 200
# Nearly every model step has these, so naming them would bury the tools that deserve a look.
ROUTINE = ("read_file", "write_file", "edit_file", "list_files", "search_files", "query_data", "measure", "recall")


def show_tree(
    screen: Screen,
    steps: Sequence[StoredStep],
    statuses: Mapping[str, str] | None = None,
    definitions: Mapping[str, str] | None = None,
) -> None:
    by_id = {step["id"]: step for step in steps}
    needs = {name: [other for other in step.get("depends_on", ()) if other in by_id] for name, step in by_id.items()}
    depth: dict[str, int] = {}
    parents: dict[str, str | None] = {}
    for name in TopologicalSorter(needs).static_order():
        parent = max(reversed(needs[name]), key=depth.__getitem__, default=None)
        parents[name] = parents[parent] if parent and depth[parent] >= DEEPEST else parent
        depth[name] = depth[parent] + 1 if parent else 1
    below = defaultdict(list)
    for name in list(by_id)[:MOST_SHOWN]:
        below[parents[name]].append(name)

    def draw(parent: str | None, stem: str) -> None:
        for name in below[parent]:
            is_last, step = name == below[parent][-1], by_id[name]
            inner = stem + ("   " if is_last else "│  ")
            under = (inner + ("│ " if below[name] else "  "), "dim")
            state: list[Part] = [mark(statuses[name]), " "] if statuses else []
            what = step.get("description") or step.get("prompt") or step.get("tool") or step["type"]
            branch = (stem + ("└─ " if is_last else "├─ "), "dim")
            screen.hang(branch, *state, (name, "bold"), f"  {one_line(what, 200)}", under=under)
            if facts := _facts(step, parent):
                screen.hang(under, styled((" · ", "dim")).join(styled(fact) for fact in facts), under=under)
            if definition := (definitions or {}).get(name):
                screen.hang(under, (f"= {definition}", "yellow"), under=under)
            elif step.get("explanation") and step["explanation"] != what:
                screen.hang(under, (one_line(step["explanation"], 300), "dim italic"), under=under)
            draw(name, inner)

    draw(None, "")
    if len(steps) > MOST_SHOWN:
        screen.say((f"and {len(steps) - MOST_SHOWN:,} more steps", "dim"))


def _facts(step: StoredStep, parent: str | None) -> list[tuple[str, str]]:
    others = [name for name in step.get("depends_on", ()) if name != parent]
    tools = [step["tool"]] if step.get("tool") else [name for name in step.get("tools") or () if name not in ROUTINE]
    facts = [
        (", ".join(step.get("produces", ())), "→ {}", ACCENT),
        (", ".join(tools), "uses {}", "dim"),
        (one_line(", ".join(others)), "also after {}" if parent in step.get("depends_on", ()) else "after {}", "dim"),
        (step.get("when"), "only if {}", "dim"),
    ]
    return [(form.format(value), style) for value, form, style in facts if value]
