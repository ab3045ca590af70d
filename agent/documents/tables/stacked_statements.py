"""Recognises a statement that has a row for each line and period, so that its labels come round again and again."""

from collections import Counter, defaultdict

from agent.documents.tables.labels import says_result
from agent.documents.tables.lines import Line, Reader, Verdicts
from agent.documents.tables.statements import as_statement

MAX_PERIODS = 4  # that are tried


def as_stacked_statement(lines: list[Line], reader: Reader, header: list[str]) -> Verdicts | None:
    """The arithmetic of the first few periods says which labels are totals, in every period."""
    results = Counter(column for line in lines for column, text in line.texts.items() if says_result(text))
    if not results or not all(line.cells for line in lines):
        return None
    ((labels, _),) = results.most_common(1)
    periods = _periods(lines, labels)
    found = []
    for period in periods[:MAX_PERIODS] if len(periods) > 1 else ():
        own = [Line(line.position, line.cells, line.figures, {labels: line.texts[labels]}) for line in period]
        if len({line.label for line in own}) == len(own) and (verdicts := as_statement(own, reader, header)):
            found.append({line.label: kind for line, kind in verdicts.kinds.items()})
    if len(found) < 2:
        return None
    counts = Counter(label for kinds in found for label in kinds)
    agreed = {label: kind for kinds in found for label, kind in kinds.items() if counts[label] > 1}
    marked = [line for line in lines if line.texts.get(labels) in agreed and not line.is_data]
    return Verdicts({line: agreed[line.texts[labels]] for line in marked}) if marked else None


def _periods(lines: list[Line], labels: int) -> list[list[Line]]:
    """The lines that agree in each column that varies for one label, such as the month and the scenario."""
    labelled = [line for line in lines if labels in line.texts and line.figures]
    if not labelled:
        return []
    same = [line for line in labelled if line.texts[labels] == labelled[0].texts[labels]]
    named = [*same[0].texts, *same[0].dates, *(column for column in same[0].figures if column < labels)]
    keys = [column for column in named if len({line.cells[column] for line in same}) > 1]
    periods = defaultdict(list)
    for line in labelled:
        periods[tuple(line.cells[column] for column in keys)].append(line)
    return list(periods.values())
