"""A native chart, in the theme's colours, with its data in a workbook that Edit Data opens."""

from io import BytesIO
from typing import Any

import xlsxwriter
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_MARKER_STYLE,
    XL_TICK_LABEL_POSITION,
    XL_TICK_MARK,
)
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.util import Pt

from agent.documents.charts import style
from agent.documents.charts.chart import Chart, Kind, Values, are_numbers, as_label
from agent.documents.charts.numbers import Numbers
from agent.documents.export.deck import measuring
from agent.documents.export.deck.markup import element, fill, in_ink
from agent.documents.export.deck.measuring import Box
from agent.documents.export.deck.text import write_in_ink
from agent.documents.export.spans import Span

SMALLER = 0.8  # labels, against the title
MOST_MARKED = 36  # points of a line
ACCENTS = [getattr(MSO_THEME_COLOR, f"ACCENT_{number}") for number in range(1, 7)]
_OWN_LABEL = """<c:dLbl><c:idx val="{at}"/><c:numFmt sourceLinked="0"/><c:spPr/><c:dLblPos val="inBase"/>
<c:showLegendKey val="0"/><c:showVal val="1"/><c:showCatName val="0"/><c:showSerName val="0"/>
<c:showPercent val="0"/><c:showBubbleSize val="0"/></c:dLbl>"""


class _Data(CategoryChartData):
    """The library's own workbook would take a label such as "=A1" for a formula."""

    def __init__(self, labels: list[str], series: list[tuple[str, Values]], code: str) -> None:
        super().__init__(number_format=code)  # type: ignore[no-untyped-call]
        self.categories = labels
        for name, values in series:
            self.add_series(name, values)  # type: ignore[no-untyped-call]
        self._rows = [["", *(name for name, _ in series)], *zip(labels, *(values for _, values in series), strict=True)]

    @property
    def xlsx_blob(self) -> bytes:
        content = BytesIO()
        options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
        with xlsxwriter.Workbook(content, options) as book:
            sheet = book.add_worksheet()
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            for at, row in enumerate(self._rows):
                sheet.write_row(at, 0, row)
        return content.getvalue()


def add_chart(slide: Any, chart: Chart, box: Box, size: float, ink: Any) -> Any:
    numbers, floats = Numbers.of(chart), _floats(chart)
    series = _floating_bars(chart) if floats else list(zip(chart.names, chart.series.values(), strict=True))
    data = _Data(chart.labels, series, numbers.code())
    frame = slide.shapes.add_chart(_type(chart, floats), *map(Pt, (box.left, box.top, box.width, box.height)), data)
    drawn = frame.chart
    for axis in drawn.element.xpath("//c:axId | //c:crossAx"):  # the library's are negative, which the format forbids
        axis.set("val", axis.get("val").lstrip("-"))
    drawn.font.size = Pt(size * SMALLER)
    in_ink(drawn.font, ink)
    _write_title(drawn.chart_title, as_label(chart.title), size, ink, is_bold=True)
    drawn.has_legend = len(chart.series) > 1
    if drawn.has_legend:
        drawn.legend.position, drawn.legend.include_in_layout = XL_LEGEND_POSITION.BOTTOM, False
    _dress_axes(drawn, chart, numbers, size * SMALLER, ink)
    plot = drawn.plots[0]
    plot.vary_by_categories = False
    if chart.kind is Kind.LINE:
        _dress_lines(plot, chart)
        return frame
    _dress_bars(plot, chart)
    has_room = style.shows_values(chart) and _labels_fit(chart, numbers, box, size * SMALLER)
    if chart.kind is Kind.WATERFALL:
        _colour_steps(plot.series[1 if floats else 0], chart)
    if floats:
        _dress_waterfall(drawn, chart, numbers, has_room)
    elif chart.kind is Kind.AGAINST_PLAN:
        _plan_as_a_line(drawn, chart)
    elif has_room:
        for one in plot.series:
            _label(one, numbers.code(), XL_LABEL_POSITION.OUTSIDE_END)
    return frame


def _floats(chart: Chart) -> bool:
    """A waterfall is bars that stand on unseen ones. Below zero they would not stack, so it is plain bars there."""
    return chart.kind is Kind.WATERFALL and all(step.end >= 0 for step in chart.steps)


def _type(chart: Chart, floats: bool) -> XL_CHART_TYPE:
    if chart.kind is Kind.LINE:
        return XL_CHART_TYPE.LINE_MARKERS
    if floats or chart.kind is Kind.STACKED:
        return XL_CHART_TYPE.BAR_STACKED if chart.is_sideways else XL_CHART_TYPE.COLUMN_STACKED
    return XL_CHART_TYPE.BAR_CLUSTERED if chart.is_sideways else XL_CHART_TYPE.COLUMN_CLUSTERED


def _floating_bars(chart: Chart) -> list[tuple[str, Values]]:
    """A stacked bar's label can only be inside it, so an unseen one on top holds that."""
    steps, name = chart.steps, chart.names[0]
    bases: Values = [None if step.is_total else min(step.start, step.end) for step in steps]
    sizes: Values = [abs(step.value) for step in steps]
    return [("Base", bases), (name, sizes), (f"{name}, as shown", sizes)]


def _write_title(title: Any, text: str, size: float, ink: Any, is_bold: bool = False) -> None:
    target = title.text_frame.paragraphs[0]
    write_in_ink(target, [Span(text)], size, ink)
    target.runs[0].font.bold = is_bold


def _dress_axes(drawn: Any, chart: Chart, numbers: Numbers, size: float, ink: Any) -> None:
    values, categories = drawn.value_axis, drawn.category_axis
    values.tick_labels.number_format = numbers.code(is_for_axis=True)
    values.tick_labels.number_format_is_linked = False
    values.has_major_gridlines = True
    for line, opacity in ((values.major_gridlines.format.line, 0.15), (categories.format.line, 0.5)):
        line._get_or_add_ln().append(fill("tx1", opacity))
    values.format.line.fill.background()
    values.major_tick_mark = categories.major_tick_mark = XL_TICK_MARK.NONE
    categories.tick_label_position, categories.reverse_order = XL_TICK_LABEL_POSITION.LOW, chart.is_sideways
    is_cut = _floats(chart) and chart.floor > 0
    if is_cut or min(chart.values) >= 0:
        values.minimum_scale = chart.floor if is_cut else 0
    if numbers.axis_title:
        _write_title(values.axis_title, numbers.axis_title, size, ink)
    if note := style.CUT_AXIS if is_cut else as_label(chart.x_name) if are_numbers(chart.x) else "":
        _write_title(categories.axis_title, note, size, ink)


def _paint(filled: Any, at: int) -> None:
    filled.solid()
    filled.fore_color.theme_color = ACCENTS[at % len(ACCENTS)]
    if at >= len(ACCENTS):
        filled.fore_color.brightness = 0.5


def _dress_lines(plot: Any, chart: Chart, first_colour: int = 0) -> None:
    for at, series in enumerate(plot.series, start=first_colour):
        series.smooth, series.format.line.width = False, Pt(2.25)
        series.marker.style = XL_MARKER_STYLE.CIRCLE if len(chart.x) <= MOST_MARKED else XL_MARKER_STYLE.NONE
        series.marker.size = 6
        for filled in (series.format.line.fill, series.marker.format.fill, series.marker.format.line.fill):
            _paint(filled, at)


def _dress_bars(plot: Any, chart: Chart) -> None:
    plot.gap_width = 60
    for at, series in enumerate(plot.series):
        series.invert_if_negative = False
        _paint(series.format.fill, at)


def _labels_fit(chart: Chart, numbers: Numbers, box: Box, size: float) -> bool:
    bars = len(chart.x) * (len(chart.series) if chart.kind is Kind.BAR else 1)
    if chart.is_sideways:
        return bars * size * 1.5 <= box.height * 0.75
    return bars * max(measuring.width_of([Span(numbers.text(one))], size) for one in chart.values) <= box.width * 0.9


def _label(series: Any, code: str, position: XL_LABEL_POSITION) -> None:
    labels = series.data_labels
    labels.show_value, labels.position = True, position
    labels.number_format, labels.number_format_is_linked = code, False


def _colour_steps(bars: Any, chart: Chart) -> None:
    for at, step in enumerate(chart.steps):
        if not step.is_total:
            filled = bars.points[at].format.fill
            filled.solid()
            filled.fore_color.rgb = RGBColor.from_string(style.GAIN if step.value >= 0 else style.LOSS)
    for point in bars._element.xpath("c:dPt"):  # or PowerPoint leaves a bar below zero white
        point.insert(1, element('<c:invertIfNegative val="0"/>'))


def _dress_waterfall(drawn: Any, chart: Chart, numbers: Numbers, has_room: bool) -> None:
    bases, bars, labels = drawn.plots[0].series
    bases.format.fill.background()
    labels.format.fill.background()
    _paint(bars.format.fill, 0)
    highest = max(step.end for step in chart.steps)
    drawn.value_axis.maximum_scale = highest + ((highest - chart.floor) * 0.12 or 1)
    if has_room:
        _label(labels, numbers.code(), XL_LABEL_POSITION.INSIDE_BASE)
    for at, step in reversed(list(enumerate(chart.steps))):
        if has_room and not step.is_total:
            own = element(_OWN_LABEL.format(at=at))
            own.find("{*}numFmt").set("formatCode", numbers.code(lead="+" if step.value >= 0 else "−"))
            labels.data_labels._element.insert(0, own)


def _plan_as_a_line(drawn: Any, chart: Chart) -> None:
    """The library draws one kind of series in a chart, so the second is moved to a plot of its own."""
    bars = drawn.plots[0]._element
    plan = bars.ser_lst[1]
    for child in plan.xpath("c:invertIfNegative | c:spPr"):
        plan.remove(child)
    lines = element('<c:lineChart><c:grouping val="standard"/><c:varyColors val="0"/></c:lineChart>')
    lines.extend([plan, element('<c:marker val="1"/>')])
    lines.extend(element(f'<c:axId val="{axis.get("val")}"/>') for axis in bars.xpath("c:axId"))
    bars.addnext(lines)
    _dress_lines(drawn.plots[1], chart, first_colour=1)
    if not chart.positions:
        drawn.plots[1].series[0].format.line.fill.background()
