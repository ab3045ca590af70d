"""A run as one HTML page: totals, the step graph, a timeline and the decisions."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from typing import Any

from agent.documents.export.page import page
from agent.engine.events import Event
from agent.engine.secrets import Redactor
from agent.engine.state import fold
from agent.tracer import diagram
from agent.tracer.diagram import tone
from agent.tracer.follow import redacted
from agent.tracer.report import STATUS_WORDS, Report, Totals
from agent.tracer.text import LARGEST_VALUE, bounded, count, duration, iso, one_line
from agent.tracer.tracer import Decision, Span, Tracer

MOST_CALL_ROWS = 200  # past this many spans, calls are drawn inside their step's bar only
SECTION = 200  # decisions
ROOM_FOR_VALUES = 2_000_000  # characters, shared by all decisions
MOST_ERRORS = 10
DECISION_TONES = {"fail": "bad", "reject": "bad"} | dict.fromkeys(("retry", "replan", "repair", "question"), "warn")
_PAGE_STYLE = """
body { font-size: 15px; }
main { max-width: 72rem; padding-top: 2.5rem; }
h1 { font-size: 1.7rem; margin-bottom: .4em; }
"""
STYLE = """
.cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(10rem, 1fr)); gap: .75rem; margin: 1.25rem 0; }
.cards div { background: var(--wash); border-radius: 8px; padding: .7rem 1rem; color: var(--soft); font-size: .87em; }
.cards b { display: block; color: var(--ink); font-size: 1.35rem; line-height: 1.4; }
.timeline { overflow: auto; } .timeline.long { max-height: 80vh; }
.timeline table { table-layout: fixed; min-width: 52rem; font-size: .87em; }
.timeline th { position: sticky; top: 0; z-index: 1; }
.timeline th, .timeline td { padding: .25em .6em; white-space: nowrap; overflow: hidden; text-overflow: ellipsis;
  vertical-align: middle; }
.timeline :is(th, td):nth-child(n+4) { text-align: right; }
.timeline .call { color: var(--soft); }
.timeline td a { color: inherit; font-weight: 600; text-decoration: none; }
.timeline td a:hover { text-decoration: underline; }
.axis { display: flex; justify-content: space-between; font-weight: 400; color: var(--soft); }
.track { position: relative; height: 14px; margin-right: 2px; }
.track i { position: absolute; top: 0; bottom: 0; min-width: 2px; border-radius: 2px; }
.key span { white-space: nowrap; }
.key i { display: inline-block; width: .8em; height: .8em; margin: 0 .35em 0 .9em; border-radius: 2px; }
i.step { background: #ccd4df; } i.model { background: var(--accent); } i.tool { background: #2a9d8f; }
.track i.model, .track i.tool { top: 3px; bottom: 3px; }
i.broken { background: var(--bad); } i.step.broken { background: #f0b9b4; }
.decision { display: grid; grid-template-columns: 4.5rem 4.8rem minmax(0, 1fr); gap: .75rem; padding: .55rem .3rem;
  border-bottom: 1px solid var(--line); overflow-wrap: anywhere; }
.decision:target { background: var(--warn-wash); }
.decision > span, .decision summary, .decision small { font-size: .87em; color: var(--soft); }
.decision time { font-size: .87em; color: var(--soft); font-variant-numeric: tabular-nums; }
.decision p { margin: 0; } .decision b { font-weight: 600; }
.decision pre { margin: .3em 0; max-height: 22rem; overflow: auto; }
summary { cursor: pointer; } main > details > summary { padding: .45rem 0; border-bottom: 1px solid var(--line); }
@media (max-width: 40rem) { .decision { grid-template-columns: auto 1fr; gap: .1rem .75rem; }
  .decision > div { grid-column: 1 / -1; } }
@media print { .timeline.long { max-height: none; } .timeline table { min-width: 0; } }
"""


class Parts:
    """The report's parts as HTML, for any page that has STYLE. Steps link to their decisions."""

    def __init__(self, events: Sequence[Event], *, is_live: bool = False) -> None:
        """`is_live` says that a process drives the run, so that what is unfinished was not cut off."""
        events = list(redacted(events, Redactor()))
        tracer = Tracer(events)
        self.state, self.report, self._decisions = fold(events), tracer.report(), tracer.decisions
        if is_live:
            spans = [replace(s, status="running") if s.status == "unfinished" else s for s in self.report.spans]
            self.report = replace(self.report, spans=spans, totals=Totals.of(spans))
        started = ((index, d) for index, d in enumerate(self._decisions) if d.kind in ("step", "skip", "reuse"))
        self.links = {decision.step: f"d{index}" for index, decision in started}

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(span.name for span in self.report.spans if span.kind == "model"))

    def totals(self) -> str:
        return "\n".join(_totals(self.report))

    def errors(self) -> str:
        return "\n".join(_errors(self.report, self.links))

    def graph(self) -> str:
        state, report = self.state, self.report
        if not state.steps:
            return "<p>The run has no steps.</p>"
        spent: defaultdict[str, float] = defaultdict(float)
        for span in report.spans:
            spent[span.step] += span.duration if span.kind == "step" else 0
        statuses = {name: "reused" if state.steps[name].reused else status for name, status in report.steps.items()}
        notes = {name: duration(time) for name, time in spent.items() if statuses[name] in ("completed", "failed")}
        return diagram.diagram(state, statuses, notes, self.links)

    def timeline(self) -> str:
        return "\n".join(_timeline(self.report, self.links))

    def decisions(self) -> str:
        return "\n".join(_decisions(self._decisions))


def report_page(events: Sequence[Event]) -> str:
    parts = Parts(events)
    state, report = parts.state, parts.report
    facts = [f"Run {report.instance_id}", f"{iso(state.created.ts)[:16].replace('T', ' ')} UTC", *parts.models]
    body = [
        f"<h1>{escape(one_line(state.created.task or report.workflow_name, 120))}</h1>",
        f'<p class="soft">{_badge(report.status)} {escape(" · ".join(facts))}</p>',
        parts.totals(),
        parts.errors(),
        *(
            f"<p>{_badge('waiting')} {_link(question.step, parts.links)}: {escape(one_line(question.text, 400))}</p>"
            for question in list(state.open_questions.values())[:MOST_ERRORS]
        ),
        f"<h2>Steps</h2>\n{parts.graph()}",
        f"<h2>Timeline</h2>\n{parts.timeline()}",
        f"<h2>Decisions</h2>\n{parts.decisions()}\n",
    ]
    title = f"Run report: {one_line(report.workflow_name)}"
    return printable(page(title, "\n".join(filter(None, body)), style=_PAGE_STYLE + STYLE + diagram.STYLE))


def printable(html: str) -> str:
    """Control characters are not valid in HTML, and a lone surrogate cannot be saved."""
    return re.sub("[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff]", "\ufffd", html)


def _badge(status: str) -> str:
    return f'<span class="{tone(status)}">{escape(STATUS_WORDS.get(status, status))}</span>'


def _totals(report: Report) -> Iterator[str]:
    totals = report.totals
    cards = [
        ("Steps", f"{len(report.steps):,}", re.sub(r"(?<=\d) ", "\xa0", report.step_counts)),
        ("Time", duration(report.duration), "without pauses"),
        ("Model calls", f"{totals.model_calls:,}", f"and {count(totals.tool_calls, 'tool call')}"),
        ("Tokens in", f"{totals.input_tokens:,}", f"and {totals.output_tokens:,} out"),
        ("Estimated cost", totals.cost_text, ""),
    ]
    shown = "".join(f"<div>{name}<b>{escape(value)}</b>{escape(note)}</div>" for name, value, note in cards)
    yield f'<div class="cards">{shown}</div>'
    yield from (f'<p class="soft">{escape(note)}</p>' for note in totals.caveats)


def _errors(report: Report, links: dict[str, str]) -> Iterator[str]:
    latest = {span.step: span for span in report.spans if span.kind == "step"}
    ended = [span for span in latest.values() if span.error and report.steps[span.step] != "superseded"]
    for span in ended[:MOST_ERRORS]:
        yield f"<p>{_badge(span.status)} {_link(span.step, links)}: {escape(one_line(span.error, 400))}</p>"
    if len(ended) > MOST_ERRORS:
        yield f'<p class="soft">The timeline shows {count(len(ended) - MOST_ERRORS, "more step")} like these.</p>'


def _link(step: str, links: dict[str, str]) -> str:
    return f'<a href="#{links[step]}">{escape(step)}</a>'


class _Clock:
    """Time as the timeline shows it: it stands still while no step runs, so a night's wait takes no room."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._starts: list[float] = []
        self._idle: list[float] = []
        idle = end = 0.0
        for span in sorted(spans, key=lambda span: span.start):
            if span.start > end or not self._starts:
                idle += span.start - end
                self._starts.append(span.start)
                self._idle.append(idle)
            end = max(end, span.end)
        self.length = max(end - idle, 1e-4)

    def percent(self, ts: float) -> float:
        return 100 * (ts - self._idle[bisect_right(self._starts, ts) - 1]) / self.length


def _timeline(report: Report, links: dict[str, str]) -> Iterator[str]:
    if not report.spans:
        yield "<p>No step has started.</p>"
        return
    clock, calls = _Clock(report.spans), defaultdict(list)
    for span in report.spans:
        if span.kind != "step":
            calls[span.parent].append(span)
    colours = {"step": "step", "model": "model", "tool": "tool", "broken": "failed or cut off"}
    key = " ".join(f'<span><i class="{colour}"></i>{meaning}</span>' for colour, meaning in colours.items())
    yield f'<p class="soft key">Time in which no step ran is left out. {key}</p>'
    widths = "".join(f'<col style="width:{width}">' for width in ("24%", "9.5em", "auto", "8.5%", "7.5%", "6.5%", "8%"))
    axis = f'<div class="axis"><span>0</span><span>{duration(clock.length)}</span></div>'
    head = "".join(f"<th>{name}</th>" for name in ("Span", "Status", axis, "Time", "In", "Out", "Cost"))
    is_long = len(report.spans) > MOST_CALL_ROWS
    yield f'<div class="timeline{" long" if is_long else ""}">'
    yield f"<table><colgroup>{widths}</colgroup><thead><tr>{head}</tr></thead><tbody>"
    for depth, span, totals in report.tree():
        if span.kind != "step" and is_long:
            continue
        name = _link(span.step, links) if span.kind == "step" else escape(span.label)
        bars = "".join(_bar(part, clock) for part in (span, *calls[span.id]))
        used = (f"{totals.input_tokens:,}", f"{totals.output_tokens:,}", totals.cost_text)
        numbers = (duration(span.duration), *(used if totals.model_calls else ("", "", "")))
        status = "" if span.kind != "step" and span.status == "completed" else _badge(span.status)
        hint = escape(one_line(span.error or span.name, 300))
        yield (
            f'<tr class="{"" if span.kind == "step" else "call"}" title="{hint}">'
            f'<td style="padding-left:{0.6 + depth}em">{name}</td><td>{status}</td>'
            f'<td><div class="track">{bars}</div></td>{"".join(f"<td>{escape(cell)}</td>" for cell in numbers)}</tr>'
        )
    yield "</tbody></table></div>"


def _bar(span: Span, clock: _Clock) -> str:
    broken = " broken" if span.status in ("failed", "interrupted") else ""
    place = f"left:{clock.percent(span.start):.2f}%;width:{100 * span.duration / clock.length:.2f}%"
    return f'<i class="{span.kind}{broken}" style="{place}"></i>'


def _decisions(decisions: Sequence[Decision]) -> Iterator[str]:
    room = min(LARGEST_VALUE, max(200, ROOM_FOR_VALUES // (2 * len(decisions))))
    for first in range(0, len(decisions), SECTION):
        part = decisions[first : first + SECTION]
        rows = "\n".join(_decision(index, decision, room) for index, decision in enumerate(part, first))
        if len(decisions) <= SECTION:
            yield rows
            continue
        steps = [decision.step for decision in part if decision.step] or [""]
        title = escape(f"{first + 1:,} to {first + len(part):,}: from {steps[0]} to {steps[-1]}")
        failures = sum(decision.kind == "fail" for decision in part)
        mark = f' <span class="bad">{failures} failed</span>' if failures else ""
        yield f"<details><summary>{title}{mark}</summary>\n{rows}</details>"


def _decision(index: int, decision: Decision, room: int) -> str:
    values = {"Inputs": decision.inputs, "Outputs": decision.outputs}
    given = {name: value for name, value in values.items() if value not in (None, "", [], {})}
    shown = "".join(f"<small>{name}</small><pre>{escape(plain(value, room))}</pre>" for name, value in given.items())
    more = f"<details><summary>{' and '.join(given).capitalize()}</summary>{shown}</details>" if given else ""
    where = (
        f" <small>in {escape(decision.step)}</small>"
        if decision.step and f"'{decision.step}'" not in decision.what
        else ""
    )
    shade = "bad" if decision.error else DECISION_TONES.get(decision.kind, "")
    more = f'<p class="soft">{escape(one_line(decision.error, 300))}</p>{more}' if decision.error else more
    return (
        f'<div class="decision" id="d{index}"><time title="{iso(decision.ts)}">{iso(decision.ts)[11:19]}</time>'
        f'<span><span class="{shade}">{escape(decision.kind)}</span></span>'
        f"<div><p><b>{escape(bounded(decision.what))}</b>{where}</p><p>{escape(bounded(decision.why))}</p>{more}</div></div>"
    )


def plain(value: Any, room: int) -> str:
    """A field or an item on each line, with text as it is, so that a query or a script can be read and copied."""

    def line(item: Any) -> str:
        return item if isinstance(item, str) else json.dumps(item, ensure_ascii=False, default=str)

    value = bounded(value, room)
    if isinstance(value, dict):
        return "\n".join(f"{key}: {line(item)}" for key, item in value.items())
    return "\n".join(map(line, value)) if isinstance(value, list) else line(value)
