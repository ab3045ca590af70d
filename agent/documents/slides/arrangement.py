"""What the places of a slide's shapes say: which label belongs to which number, and what is read first."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate

from agent.documents import tiles
from agent.documents.pieces import Piece

INCH = 914_400
FARTHEST_STACKED = INCH * 0.75
FARTHEST_BESIDE = INCH * 2.5
FARTHEST_REMARK = INCH * 0.3
SAME_GAP = INCH * 0.02  # gaps that differ by less were meant to be equal

Extent = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Box:
    across: Extent
    down: Extent
    lines: list[str] = field(default_factory=list)  # of a text box
    pieces: list[Piece] = field(default_factory=list)  # of any other shape
    size: float = 0  # of its largest letters in points, if it says
    is_bold: bool = False

    @property
    def line(self) -> str:
        return self.lines[0] if len(self.lines) == 1 else ""


def with_tiles_joined(boxes: list[Box]) -> list[Box]:
    """Each lone number takes the nearest label. A signed one goes last, since it may be the change in another."""
    left = list(boxes)
    values = [box for box in left if tiles.is_value(box.line)]
    labels = [box for box in left if box.lines and tiles.is_label(box.lines[0]) and _is_caption(box)]
    pairs = [(value, label, gap) for value in values for label in labels if (gap := _gap(value, label)) is not None]
    pairs.sort(key=lambda pair: (tiles.is_change(pair[0].line), round(pair[2] / SAME_GAP), _corner(*pair[:2])))
    joined = []
    for value, label, _ in pairs:
        if value in left and label in left:
            left.remove(value)
            left.remove(label)
            text = tiles.statement(label.lines[0], value.line, label.lines[1:])
            joined.append(_around(value, label, text))
    for index, tile in enumerate(joined):
        if remark := next((box for box in left if _is_remark_on(tile, box)), None):
            left.remove(remark)
            joined[index] = _around(tile, remark, tiles.with_remarks(tile.line, [remark.line]))
    return left + joined


def _is_caption(box: Box) -> bool:
    return len(box.lines) < tiles.MOST_LINES and all(map(tiles.is_short, box.lines))


def _is_remark_on(tile: Box, box: Box) -> bool:
    is_near = _apart(tile.across, box.across) < 0 and _apart(tile.down, box.down) <= FARTHEST_REMARK
    return is_near and tiles.is_change(box.line) and tiles.is_short(box.line) and not box.line.startswith("- ")


def _gap(one: Box, other: Box) -> float | None:
    """None unless they are near, and above or beside one another. Boxes often overlap, which makes it negative."""
    across, down = _apart(one.across, other.across), _apart(one.down, other.down)
    if _share_a_line(one.across, other.across) and down <= FARTHEST_STACKED:
        return down
    if _share_a_line(one.down, other.down) and across <= FARTHEST_BESIDE:
        return across
    return None


def _apart(one: Extent, other: Extent) -> float:
    return max(one[0], other[0]) - min(one[1], other[1])


def _share_a_line(one: Extent, other: Extent) -> bool:
    return -_apart(one, other) >= min(one[1] - one[0], other[1] - other[0]) / 2


def _corner(*boxes: Box) -> tuple[float, float]:
    return min(box.down[0] for box in boxes), min(box.across[0] for box in boxes)


def _around(one: Box, other: Box, text: str) -> Box:
    top, left = _corner(one, other)
    right, bottom = max(one.across[1], other.across[1]), max(one.down[1], other.down[1])
    return replace(one, across=(left, right), down=(top, bottom), lines=[text], is_bold=False)


def in_reading_order(boxes: list[Box]) -> Iterator[Box]:
    """Cuts the slide along its widest empty strip, and each part again, so that a column is read to its end."""
    waiting = [boxes]
    while waiting:
        part = waiting.pop()
        cuts = [*_cuts(part, is_across=False), *_cuts(part, is_across=True)]
        if not cuts:
            yield from sorted(part, key=_corner)
            continue
        _, ordered, index = max(cuts, key=lambda cut: cut[0])
        waiting += [ordered[index:], ordered[:index]]


def _cuts(boxes: list[Box], *, is_across: bool) -> Iterator[tuple[int, list[Box], int]]:
    """The width of each empty strip, with the boxes in order and the index of the first beyond it."""

    def extent(box: Box) -> Extent:
        return box.across if is_across else box.down

    ordered = sorted(boxes, key=extent)
    reached = accumulate((extent(box)[1] for box in ordered), max)
    for index, (end, box) in enumerate(zip(reached, ordered[1:], strict=False), 1):
        if extent(box)[0] >= end:
            yield round((extent(box)[0] - end) / SAME_GAP), ordered, index
