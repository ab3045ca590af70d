"""The step graph as SVG, top to bottom. A large graph is drawn with its uneventful parts folded into one box each."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from html import escape

from agent.engine.state import DONE, RunState
from agent.tracer.text import count, one_line

MOST_ACROSS = 6
MOST_LAYERS = 16
MOST_TROUBLED_LAYERS = 6
WIDTH, HEIGHT, GAP, DROP, LANE = 164, 50, 14, 42, 8
TONES = {"completed": "good", "reused": "good", "failed": "bad", "rejected": "bad", "skipped": "", "superseded": ""}
STYLE = """
.graph { display: block; margin: 0 auto; max-width: 100%; height: auto; font-size: 13px; }
.graph path { fill: none; stroke: #98a3b3; stroke-width: 1.3; }
.graph marker path { fill: #98a3b3; stroke: none; }
.graph rect { fill: var(--wash); stroke: #b9c2ce; }
.graph .good rect { fill: var(--good-wash); stroke: var(--good); }
.graph .warn rect { fill: var(--warn-wash); stroke: var(--warn); }
.graph .bad rect { fill: var(--bad-wash); stroke: var(--bad); }
.graph .many rect { stroke-dasharray: 4 3; }
.graph a:hover rect { stroke-width: 2; }
.graph text { fill: var(--ink); text-anchor: middle; font-weight: 600; }
.graph text + text { fill: var(--soft); font-size: 11.5px; font-weight: 400; }
"""


@dataclass(eq=False)
class _Box:
    steps: list[str]  # none for a lane, which carries an edge past a row
    row: int
    above: list["_Box"] = field(default_factory=list)
    x: float = 0.0  # of its middle, from the middle of the picture

    @property
    def width(self) -> int:
        return WIDTH if self.steps else LANE


def tone(status: str) -> str:
    return TONES.get(status, "" if status == "pending" else "warn")


def diagram(state: RunState, statuses: Mapping[str, str], notes: Mapping[str, str], links: Mapping[str, str]) -> str:
    """`notes` holds a few words to show under a step's name, and `links` the anchor that it leads to."""
    layers, needs = _layers(state)
    rows = _rows(layers, statuses)
    _connect(rows, needs)
    width = _place(rows) + 4
    height = len(rows) * (HEIGHT + DROP) - DROP + 4
    boxes = [box for row in rows for box in row]
    edges = "".join(_edge(upper, box) for box in boxes for upper in box.above)
    drawn = "".join(_box(box, statuses, notes, links) for box in boxes if box.steps)
    return (
        f'<svg class="graph" width="{width}" height="{height}" viewBox="{-width / 2} -2 {width} {height}" '
        'role="group" aria-label="The steps and what each depends on"><marker id="tip" viewBox="0 0 8 8" refX="1" '
        'refY="4" markerWidth="5" markerHeight="5" orient="auto"><path d="M0 0 8 4 0 8z"/></marker>'
        f"{edges}{drawn}</svg>"
    )


def _layers(state: RunState) -> tuple[list[list[str]], dict[str, list[str]]]:
    needs, added = {}, {}
    for step in state.steps.values():
        ends = list(step.depends_on)
        for name in ends:  # what follows a map follows its children
            ends += state.steps[name].children
        needs[step.id] = ends or ([step.parent] if step.parent else [])
        added[step.id] = [step.added_by] if step.added_by and step.added_by != step.id else []
        if step.origin == "system" and not step.added_by and not step.depends_on:  # a stage follows all work before it
            start = step.started_at or math.inf
            added[step.id] = [s.id for s in state.steps.values() if s is not step and 0 < s.ended_at < start]
    try:
        linked = {name: needs[name] + added[name] for name in needs}
        order, needs = list(TopologicalSorter(linked).static_order()), linked
    except CycleError:  # a step was added again by a step that depends on it
        order = list(TopologicalSorter(needs).static_order())
    depth: dict[str, int] = {}
    for name in order:
        depth[name] = 1 + max((depth[need] for need in needs[name]), default=-1)
    layers = defaultdict(list)
    for name in state.steps:
        layers[depth[name]].append(name)
    return [layers[level] for level in range(len(layers))], needs


def _rows(layers: list[list[str]], statuses: Mapping[str, str]) -> list[list[_Box]]:
    def is_troubled(name: str) -> bool:
        return statuses[name] not in (*DONE, "reused", "pending", "blocked", "superseded")

    shown = set(range(len(layers)))
    if len(layers) > MOST_LAYERS:
        troubled = [level for level, layer in enumerate(layers) if any(map(is_troubled, layer))]
        shown = {0, 1, 2, len(layers) - 2, len(layers) - 1, *troubled[:MOST_TROUBLED_LAYERS]}
    rows: list[list[_Box]] = []
    for level, layer in enumerate(layers):
        if level not in shown and level - 1 not in shown:
            rows[-1][0].steps += layer
        elif level not in shown:
            rows.append([_Box(list(layer), len(rows))])
        elif len(layer) <= MOST_ACROSS:
            rows.append([_Box([name], len(rows)) for name in layer])
        else:
            ranked = sorted(layer, key=lambda name: not is_troubled(name))
            groups = [*([name] for name in ranked[: MOST_ACROSS - 2]), ranked[MOST_ACROSS - 2 :]]
            rows.append([_Box(group, len(rows)) for group in groups])
    return rows


def _connect(rows: list[list[_Box]], needs: Mapping[str, list[str]]) -> None:
    """An edge that a longer path implies is left out. One that skips rows gets a lane in each."""
    boxes = [box for row in rows for box in row]
    holder = {name: box for box in boxes for name in box.steps}
    reach: dict[_Box, set[_Box]] = {}
    lanes: dict[tuple[_Box, int], _Box] = {}
    for box in boxes:
        direct = dict.fromkeys(holder[need] for name in box.steps for need in needs[name] if holder[need] is not box)
        implied = {far for near in direct for far in reach[near]}
        reach[box] = implied | direct.keys()
        for source in (near for near in direct if near not in implied):
            upper = source
            for row in range(source.row + 1, box.row):
                if (source, row) not in lanes:
                    lanes[source, row] = _Box([], row, [upper])
                    rows[row].append(lanes[source, row])
                upper = lanes[source, row]
            box.above.append(upper)


def _place(rows: list[list[_Box]]) -> int:
    widest = 0
    for row in rows:
        row.sort(key=lambda box: sum(upper.x for upper in box.above) / max(len(box.above), 1))
        width = sum(box.width + GAP for box in row) - GAP
        left, widest = -width / 2, max(widest, width)
        for box in row:
            box.x = left + box.width / 2
            left += box.width + GAP
    return widest


def _edge(upper: _Box, lower: _Box) -> str:
    top = lower.row * (HEIGHT + DROP)
    start, middle = top - DROP, top - DROP / 2 - 3
    curve = f"M{upper.x} {start}C{upper.x} {middle} {lower.x} {middle - 4} {lower.x} {top - 8}"
    return f'<path d="{curve}v2" marker-end="url(#tip)"/>' if lower.steps else f'<path d="{curve}v{HEIGHT + 8}"/>'


def _box(box: _Box, statuses: Mapping[str, str], notes: Mapping[str, str], links: Mapping[str, str]) -> str:
    first, tally = box.steps[0], Counter(statuses[name] for name in box.steps)
    tones = {tone(status) for status in tally}
    shade = next((shade for shade in ("bad", "warn", "good") if shade in tones), "")
    if len(box.steps) == 1:
        name, note = first, " · ".join(filter(None, [statuses[first], notes.get(first)]))
    else:
        name, shade = count(len(box.steps), "more step"), f"{shade} many"
        note = ", ".join(f"{number:,} {status}" for status, number in tally.most_common())
    top = box.row * (HEIGHT + DROP)
    link = f' href="#{links[first]}"' if first in links else ""
    busy = " data-running" if "running" in tally else ""
    return (
        f'<a class="{shade}"{link}{busy}><title>{escape(name)}: {escape(note)}</title>'
        f'<rect x="{box.x - WIDTH / 2}" y="{top}" width="{WIDTH}" height="{HEIGHT}" rx="7"/>'
        f'<text x="{box.x}" y="{top + 21}">{escape(one_line(name, 20))}</text>'
        f'<text x="{box.x}" y="{top + 38}">{escape(one_line(note, 26))}</text></a>'
    )
