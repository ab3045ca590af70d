"""Lays the step graph out, top to bottom. A large graph has its uneventful parts folded into one box each."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import ClassVar

from agent.engine.state import RunState
from agent.engine.step_state import DONE, StepState
from agent.tracer.text import one_line
from agent.words import counted

MOST_ACROSS = 6
MOST_LAYERS = 16
MOST_TROUBLED_LAYERS = 6
WIDTH, HEIGHT, GAP, DROP, LANE = 164, 50, 14, 42, 8
TONES = {
    "completed": "good",
    "reused": "good",
    "failed": "bad",
    "rejected": "bad",
    "pending": "",
    "skipped": "",
    "superseded": "",
}
UNEVENTFUL = (*DONE, "reused", "pending", "blocked", "superseded")

Needs = dict[str, list[str]]  # for each step, the steps that are drawn above it


@dataclass(frozen=True)
class StepBox:
    """One step, or several that are folded together."""

    width: ClassVar[int] = WIDTH
    height: ClassVar[int] = HEIGHT

    middle: float
    top: int
    step: str  # the first of them
    name: str
    note: str
    tone: str
    is_folded: bool
    is_running: bool

    @property
    def lines(self) -> tuple[str, str]:
        """As much of the name and the note as fits."""
        return one_line(self.name, 20), one_line(self.note, 26)


@dataclass(frozen=True)
class Edge:
    path: str  # in SVG's notation
    has_tip: bool


@dataclass(frozen=True)
class Diagram:
    """Horizontal positions count from the middle of the picture."""

    width: int
    height: int
    edges: list[Edge]
    boxes: list[StepBox]


@dataclass(eq=False)
class _Cell:
    steps: list[str]  # none for a lane, which carries an edge past a row
    row: int
    above: list["_Cell"] = field(default_factory=list)
    x: float = 0.0  # of its middle

    @property
    def width(self) -> int:
        return WIDTH if self.steps else LANE

    @property
    def top(self) -> int:
        return self.row * (HEIGHT + DROP)


def tone(status: str) -> str:
    """The CSS class for a status."""
    return TONES.get(status, "warn")


def lay_out(state: RunState, statuses: Mapping[str, str], notes: Mapping[str, str]) -> Diagram:
    """`notes` holds a few words to show under a step's name."""
    needs = _needs(state)
    rows = _rows(_layers(needs), statuses)
    _connect(rows, needs)
    width = _place(rows)
    cells = [cell for row in rows for cell in row]
    return Diagram(
        width=width + 4,
        height=len(rows) * (HEIGHT + DROP) - DROP + 4,
        edges=[_edge(upper, cell) for cell in cells for upper in cell.above],
        boxes=[_box(cell, statuses, notes) for cell in cells if cell.steps],
    )


def _needs(state: RunState) -> Needs:
    declared = {name: _dependencies(state, step) for name, step in state.steps.items()}
    linked = {name: declared[name] + _causes(state, step) for name, step in state.steps.items()}
    try:
        TopologicalSorter(linked).prepare()
    except CycleError:  # a step was added again by a step that depends on it
        return declared
    return linked


def _dependencies(state: RunState, step: StepState) -> list[str]:
    needs = list(step.spec.depends_on)
    for name in needs:  # what follows a map follows its children, and theirs in turn
        needs += state.steps[name].children
    if not needs and step.parent:
        return [step.parent]
    return needs


def _causes(state: RunState, step: StepState) -> list[str]:
    """The steps that it comes after without depending on them."""
    if step.added_by:
        return [] if step.added_by == step.id else [step.added_by]
    if step.origin != "system" or step.spec.depends_on:
        return []
    start = step.started_at or math.inf  # it is a stage, which follows all work before it
    return [other.id for other in state.steps.values() if other is not step and 0 < other.ended_at < start]


def _layers(needs: Needs) -> list[list[str]]:
    """Each step is one layer below the lowest that it needs."""
    depth: dict[str, int] = {}
    for name in TopologicalSorter(needs).static_order():
        depth[name] = 1 + max((depth[need] for need in needs[name]), default=-1)
    layers = defaultdict(list)
    for name in needs:
        layers[depth[name]].append(name)
    return [layers[level] for level in range(len(layers))]


def _rows(layers: list[list[str]], statuses: Mapping[str, str]) -> list[list[_Cell]]:
    """Each stretch of layers that are not shown becomes one cell."""
    troubled = {name for name, status in statuses.items() if status not in UNEVENTFUL}
    shown = _shown_levels(layers, troubled)
    rows: list[list[_Cell]] = []
    for level, layer in enumerate(layers):
        if level in shown:
            rows.append([_Cell(group, len(rows)) for group in _groups(layer, troubled)])
        elif level - 1 in shown:
            rows.append([_Cell(list(layer), len(rows))])
        else:
            rows[-1][0].steps += layer
    return rows


def _shown_levels(layers: list[list[str]], troubled: set[str]) -> set[int]:
    if len(layers) <= MOST_LAYERS:
        return set(range(len(layers)))
    with_trouble = [level for level, layer in enumerate(layers) if troubled.intersection(layer)]
    return {0, 1, 2, len(layers) - 2, len(layers) - 1, *with_trouble[:MOST_TROUBLED_LAYERS]}


def _groups(layer: list[str], troubled: set[str]) -> list[list[str]]:
    """A wide layer shows a few steps, the troubled ones first, and folds the rest together."""
    if len(layer) <= MOST_ACROSS:
        return [[name] for name in layer]
    ranked = sorted(layer, key=lambda name: name not in troubled)
    alone, folded = ranked[: MOST_ACROSS - 2], ranked[MOST_ACROSS - 2 :]
    return [*([name] for name in alone), folded]


def _connect(rows: list[list[_Cell]], needs: Needs) -> None:
    """An edge that skips rows gets a lane in each. Edges from one cell share their lanes."""
    lanes: dict[tuple[_Cell, int], _Cell] = {}
    for source, target in _links(rows, needs):
        upper = source
        for row in range(source.row + 1, target.row):
            if (source, row) not in lanes:
                lanes[source, row] = _Cell([], row, [upper])
                rows[row].append(lanes[source, row])
            upper = lanes[source, row]
        target.above.append(upper)


def _links(rows: list[list[_Cell]], needs: Needs) -> list[tuple[_Cell, _Cell]]:
    """Pairs of an upper and a lower cell, without those that a longer path implies."""
    cells = [cell for row in rows for cell in row]
    holder = {name: cell for cell in cells for name in cell.steps}
    ancestors: dict[_Cell, set[_Cell]] = {}
    links = []
    for cell in cells:
        direct = dict.fromkeys(holder[need] for name in cell.steps for need in needs[name])
        direct.pop(cell, None)
        implied = {far for near in direct for far in ancestors[near]}
        ancestors[cell] = implied | direct.keys()
        links += [(source, cell) for source in direct if source not in implied]
    return links


def _place(rows: list[list[_Cell]]) -> int:
    """Orders each row by where its edges come from, and centres it. Returns the width of the widest."""
    widest = 0
    for row in rows:
        row.sort(key=lambda cell: sum(upper.x for upper in cell.above) / max(len(cell.above), 1))
        width = sum(cell.width + GAP for cell in row) - GAP
        left, widest = -width / 2, max(widest, width)
        for cell in row:
            cell.x = left + cell.width / 2
            left += cell.width + GAP
    return widest


def _edge(upper: _Cell, lower: _Cell) -> Edge:
    start, middle = lower.top - DROP, lower.top - DROP / 2 - 3
    curve = f"M{upper.x} {start}C{upper.x} {middle} {lower.x} {middle - 4} {lower.x} {lower.top - 8}"
    if lower.steps:
        return Edge(f"{curve}v2", has_tip=True)
    return Edge(f"{curve}v{HEIGHT + 8}", has_tip=False)


def _box(cell: _Cell, statuses: Mapping[str, str], notes: Mapping[str, str]) -> StepBox:
    first, is_folded = cell.steps[0], len(cell.steps) > 1
    tally = Counter(statuses[name] for name in cell.steps)
    if is_folded:
        name = counted(len(cell.steps), "more step")
        note = ", ".join(f"{number:,} {status}" for status, number in tally.most_common())
    else:
        name, note = first, " · ".join(filter(None, [statuses[first], notes.get(first)]))
    tones = {tone(status) for status in tally}
    worst = next((shade for shade in ("bad", "warn", "good") if shade in tones), "")
    return StepBox(cell.x, cell.top, first, name, note, worst, is_folded, is_running="running" in tally)
