"""A document as what slides hold: sections of text, tables and pictures."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from io import BytesIO

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from PIL import Image as Bitmap

from agent.documents.charts import style
from agent.documents.charts.chart import Chart, Kind, as_label
from agent.documents.charts.numbers import Numbers
from agent.documents.export.source import Image
from agent.documents.export.spans import Mark, Span, spans_of

DEEPEST = 4  # levels of a list
Spans = list[Span]


@dataclass(frozen=True)
class Paragraph:
    spans: Spans
    lines: range = range(0)  # of the document, from 1
    depth: int = 0  # 0 outside a list
    is_item: bool = False  # it has the item's bullet or number
    number: int | None = None
    leads_on: bool = False  # it stays with what follows


@dataclass(frozen=True)
class Text:
    paragraphs: list[Paragraph]


@dataclass(frozen=True)
class Cell:
    spans: Spans
    align: str = "left"
    tint: float | None = None


@dataclass(frozen=True)
class Row:
    cells: list[Cell]
    lines: range = range(0)


@dataclass(frozen=True)
class Table:
    header: Row
    rows: list[Row]
    of: "Picture | None" = None  # the heat map that it stands for, which PowerPoint has no chart for


@dataclass(frozen=True)
class Picture:
    image: Image
    description: str
    size: tuple[int, int]  # in pixels


Item = Text | Table | Picture


@dataclass
class Section:
    title: Paragraph
    above: Paragraph | None = None  # the heading of the larger section that it is a part of
    items: list[Item] = field(default_factory=list)


def text_of(spans: Spans) -> str:
    return "".join(span.text for span in spans)


def sections_of(tokens: list[Token], title: str) -> list[Section]:
    """The first is the document's title, with whatever stands before the next heading."""
    nodes = SyntaxTreeNode(tokens).children
    sections, larger = [Section(Paragraph([Span(title)]))], None
    for at, node in enumerate(nodes):
        level = int(node.tag[1]) if node.type == "heading" else None
        if level == 1 and not any(earlier.type == "heading" for earlier in nodes[:at]):
            sections[0].title = _paragraph(node)
        elif level in (1, 2):
            sections.append(Section(larger := _paragraph(node)))
        elif level == 3:
            if sections[-1].title is larger and not sections[-1].items:
                sections.pop()
            sections.append(Section(_paragraph(node), larger))
        else:
            for item in _items(node, 0):
                add(sections[-1].items, item)
    return sections


def add(items: list[Item], item: Item) -> None:
    """Text joins the text before it."""
    if isinstance(item, Text) and items and isinstance(items[-1], Text):
        items[-1].paragraphs.extend(item.paragraphs)
    else:
        items.append(item)


def _lines(node: SyntaxTreeNode) -> range:
    return range(node.map[0] + 1, node.map[1] + 1) if node.map else range(0)


def _paragraph(node: SyntaxTreeNode, depth: int = 0, names_pictures: bool = True) -> Paragraph:
    spans = spans_of(node, names_pictures)
    return Paragraph(spans, _lines(node), min(depth, DEEPEST), leads_on=text_of(spans).endswith(":"))


def marked(paragraph: Paragraph, mark: Mark) -> Paragraph:
    return replace(paragraph, spans=[span.marked(mark) for span in paragraph.spans])


def _items(node: SyntaxTreeNode, depth: int) -> Iterator[Item]:
    match node.type:
        case "heading":
            yield Text([replace(marked(_paragraph(node, depth), Mark.STRONG), leads_on=True)])
        case "paragraph":
            if text_of((paragraph := _paragraph(node, depth, names_pictures=False)).spans).strip():
                yield Text([paragraph])
            yield from (_picture(child) for child in node.walk() if child.type == "image")
        case "bullet_list" | "ordered_list":
            for at, entry in enumerate(node.children):
                number = int(node.attrs.get("start", 1)) + at if node.type == "ordered_list" else None
                inside = [item for child in entry.children for item in _items(child, depth + 1)]
                if inside and isinstance(first := inside[0], Text) and not first.paragraphs[0].is_item:
                    first.paragraphs[0] = replace(first.paragraphs[0], is_item=True, number=number)
                yield from inside
        case "blockquote":
            for item in (item for child in node.children for item in _items(child, depth)):
                yield Text([marked(one, Mark.EMPHASIS) for one in item.paragraphs]) if isinstance(item, Text) else item
        case "fence" | "code_block":
            lines = filter(str.strip, node.content.expandtabs(4).splitlines())
            if paragraphs := [marked(Paragraph([Span(line)]), Mark.CODE) for line in lines]:
                yield Text(paragraphs)
        case "table":
            header, *rows = (_row(row) for part in node.children for row in part.children)
            yield Table(header, rows)


def _row(node: SyntaxTreeNode) -> Row:
    cells = [
        Cell(spans_of(cell), str(cell.attrs.get("style", "left")).removeprefix("text-align:")) for cell in node.children
    ]
    return Row(cells, _lines(node))


def _picture(node: SyntaxTreeNode) -> Item:
    image: Image = node.meta["image"]
    try:
        with Bitmap.open(BytesIO(image.content)) as bitmap:
            bitmap.load()
            picture = Picture(image, node.content or image.name, bitmap.size)
    except (OSError, ValueError, SyntaxError, Bitmap.DecompressionBombError):
        return Text([Paragraph([Span(f"[damaged image: {as_label(image.name)}]")])])
    return _heat_map(image.chart, picture) if image.chart and image.chart.kind is Kind.HEATMAP else picture


def _heat_map(chart: Chart, picture: Picture) -> Table:
    numbers = Numbers.of(chart)
    header = [Cell([Span(as_label(chart.x_name))]), *(Cell([Span(name)], "center") for name in chart.names)]
    rows = []
    by_row = zip(*chart.series.values(), strict=True)
    for label, values, tints in zip(chart.labels, by_row, style.tints(chart), strict=True):
        cells = [Cell([Span(numbers.text(value))], "center", tint) for value, tint in zip(values, tints, strict=True)]
        rows.append(Row([Cell([Span(label)]), *cells]))
    return Table(Row(header), rows, picture)
