"""What a rule wrote in a document is written by that rule again, wherever the writer kept its words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from agent.documents.metrics import wording
from agent.documents.update import tables
from agent.documents.update.review import Review, is_review
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.repeat.passages import Unit, spliced, units_of, without_emptied_sections
from agent.run.alterations import Alteration
from agent.words import MONTH_SPELLINGS, words
from agent.writing.company_draft import DRAFT
from agent.writing.metric_steps import metrics_before

WHY = "Written again by rule, from the new figures."

Change = tuple[int, int, str]


@dataclass(frozen=True)
class RuleTexts:
    """What the rules write from one step's facts."""

    sections: dict[str, str]  # by heading, in the document's order
    others: dict[str, str]  # tables and sentences that have no heading of their own
    headings: list[str]  # all those of the document's outline

    @classmethod
    def of(cls, state: RunState, step: StepState) -> "RuleTexts":
        draft, metrics = step.recorded(DRAFT), metrics_before(state, step)
        others = {"summary": wording.summary(metrics), "table": wording.as_markdown(metrics)}
        others["definitions"] = wording.definitions_markdown(metrics)
        for metric in filter(is_review, metrics):
            others["key figures"] = tables.key_figures(Review.of(metric)).markdown
        if draft is None:
            return cls({}, others, [])
        return cls({heading: written.text for heading, written in draft.written.items()}, others, list(draft.wanted))


@dataclass(frozen=True)
class Rewritten:
    text: str
    lines: set[str]  # of the units that are now the rules'
    alterations: list[Alteration]


def rewritten_by_rule(text: str, old: RuleTexts, new: RuleTexts) -> Rewritten:
    pairs = [(before, new.sections.get(heading, "")) for heading, before in old.sections.items()]
    pairs += [(before, new.others.get(name, "")) for name, before in old.others.items()]
    units = units_of(text)
    changes: list[Change] = []
    alterations: list[Alteration] = []
    for before, after in pairs:
        free = [unit for unit in units if not any(start <= unit.start < end for start, end, _ in changes)]
        by_unit = list(_unit_changes(free, before, after))
        alterations += [Alteration(text[start:end], to, WHY) for start, end, to in by_unit if text[start:end] != to]
        changes += _whole_change(text, free, before, after) or by_unit
    lines = {unit.line for _, _, after in changes for unit in units_of(after)}
    lines |= {unit.line for _, after in pairs for unit in units_of(after)} & _lines_within(changes)
    result = without_emptied_sections(text, spliced(text, changes))
    for heading, after in new.sections.items():
        if after and old.sections.get(heading) == "" and heading not in _headings(result):
            result = _with_section(result, heading, after, new.headings)
            lines |= {unit.line for unit in units_of(after)}
            alterations.append(Alteration("", f"{heading}: {after}", "The new figures give this section."))
    return Rewritten(result, lines, alterations)


def _lines_within(changes: list[Change]) -> set[str]:
    """A row on its own is no table, so rows are taken by their lines."""
    return {" ".join(line.split()) for _, _, after in changes for line in after.split("\n")}


def _whole_change(text: str, free: list[Unit], before: str, after: str) -> list[Change]:
    """Where the writer kept all of it, the new text takes its place as it is, in whatever order it now has."""
    start = text.find(before) if before else -1
    end = start + len(before)
    inside = [unit.line for unit in free if start <= unit.start and unit.end <= end]
    is_whole = start >= 0 and inside == [unit.line for unit in units_of(before)]
    return [(start, end, after)] if is_whole else []


def _unit_changes(free: list[Unit], before: str, after: str) -> Iterator[Change]:
    """Each sentence or row that the document still has, with its successor and any new ones that follow that."""
    old, new = units_of(before), units_of(after)
    successors: list[list[Unit]] = [[] for _ in old]
    matcher = SequenceMatcher(None, list(map(_gist, old)), list(map(_gist, new)), autojunk=False)
    for _, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        for offset, unit in enumerate(new[new_from:new_to] if old else []):
            successors[max(min(old_from + offset, old_to - 1), 0)].append(unit)
    taken: set[int] = set()
    for was, following in zip(old, successors, strict=True):
        for unit in free:
            if unit.line == was.line and unit.start not in taken:
                taken.add(unit.start)
                yield unit.start, unit.end, after[following[0].start : following[-1].end] if following else ""


def _gist(unit: Unit) -> str:
    """What a sentence or a row is about, whatever its figures and its period."""
    text = unit.text.split("|")[1] if unit.text.startswith("|") else unit.text
    return " ".join(word for word in words(re.sub(r"\w*\d[\w.,]*", " ", text)) if word not in MONTH_SPELLINGS)


def _headings(text: str) -> dict[str, int]:
    return {unit.text: unit.block.start for unit in units_of(text) if unit.kind == "heading"}


def _with_section(text: str, heading: str, body: str, order: list[str]) -> str:
    """Before the next heading of the outline that the document has."""
    present = _headings(text)
    later = order[order.index(heading) + 1 :] if heading in order else []
    at = next((present[name] for name in later if name in present), len(text))
    return f"{text[:at].rstrip()}\n\n## {heading}\n\n{body}\n\n{text[at:]}".rstrip() + "\n"
