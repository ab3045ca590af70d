"""How well does `check --input` judge sentences that others wrote?

    python benchmarks/claims.py tables CASES.jsonl [--noise 20000] [--misses]
    python benchmarks/claims.py company CLAIMS.jsonl FOLDER [--misses]

A case of `tables` has a printed `table` with its `caption`, a `sentence` and a `kind`. A true one lists its `figures`,
each with a `span`. A false one has the spans where a flag counts, `accept`, and its true twin, `original`, with
`original_accept`. It is caught only if the twin passes. `--noise` adds a list with that many cells to every case's
sources, with figures of every size under the names that reports use.

A case of `company` is a `sentence` about the exports in the folder. Unless its `kind` is "true", it must be flagged.
"""

import argparse
import csv
import json
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from agent.documents.figures import Evidence, Figure, check
from agent.documents.figures.inputs import gather
from agent.documents.options import ReadingOptions
from agent.documents.told import Told
from agent.engine.assignment import collect_inputs

Case = dict[str, Any]
Outcome = tuple[str, bool]  # what is counted, and whether this one counts

HEADING = "## Note\n\n"
NOISE = ("revenue", "net sales", "cost", "expenses", "net income", "cash", "margin %", "change %")


def evidence_in(paths: Sequence[Path], cache: Path, context: str = "") -> Evidence:
    return gather(collect_inputs(list(map(str, paths))), cache, ReadingOptions(), Told(), context=context).evidence


def write_table(path: Path, rows: Sequence[Sequence[object]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def noise(cells: int) -> list[list[object]]:
    rng = random.Random(0)
    rows: list[list[object]] = [["account", "segment", *NOISE]]
    for number in range(cells // len(NOISE)):
        values = [round(rng.uniform(0, 100) if "%" in name else 10 ** rng.uniform(0, 10), 1) for name in NOISE]
        rows.append([f"Account {number:05}", rng.choice(["Americas", "Europe", "Asia", "Other"]), *values])
    return rows


def figures_at(sentence: str, spans: Sequence[Sequence[int]], evidence: Evidence) -> list[Figure]:
    shifted = [(start + len(HEADING), end + len(HEADING)) for start, end in spans]
    found = check(HEADING + sentence, evidence)
    return [one for one in found if any(one.start < end and start < one.end for start, end in shifted)]


def is_flagged(sentence: str, evidence: Evidence, spans: Sequence[Sequence[int]] = ()) -> bool:
    return any(figure.is_unsupported for figure in figures_at(sentence, spans or [(0, len(sentence))], evidence))


def judged(case: Case, evidence: Evidence) -> Iterator[Outcome]:
    sentence = case["sentence"]
    if case["kind"] != "true":
        is_twin_flagged = is_flagged(case["original"], evidence, case["original_accept"])
        yield f"{case['kind']} caught", is_flagged(sentence, evidence, case["accept"]) and not is_twin_flagged
        return
    yield "true sentences flagged", is_flagged(sentence, evidence)
    for span in (figure["span"] for figure in case["figures"]):
        found = figures_at(sentence, [span], evidence)
        yield "true figures flagged", any(figure.is_unsupported for figure in found)
        yield "true figures verified", any(figure.verdict == "verified" for figure in found)


def against_tables(cases: list[Case], scratch: Path, cells: int) -> Iterator[tuple[Case, Outcome]]:
    others = [write_table(scratch / "accounts.csv", noise(cells))] if cells else []
    by_table = defaultdict(list)
    for case in cases:
        by_table[case["table_id"]].append(case)
    for first, *rest in by_table.values():
        printed = write_table(scratch / "printed.csv", first["table"])
        evidence = evidence_in([printed, *others], scratch / "cache", first["caption"] or "")
        yield from ((case, outcome) for case in (first, *rest) for outcome in judged(case, evidence))


def against_a_company(cases: list[Case], scratch: Path, folder: Path) -> Iterator[tuple[Case, Outcome]]:
    evidence = evidence_in([folder], scratch / "cache")
    for case in cases:
        name = "true sentences flagged" if case["kind"] == "true" else "wrong sentences caught"
        yield case, (name, is_flagged(case["sentence"], evidence))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("against", choices=("tables", "company"))
    parser.add_argument("cases", type=Path)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--noise", type=int, default=0, metavar="CELLS")
    parser.add_argument("--misses", action="store_true", help="list each wrong verdict")
    options = parser.parse_args()
    if options.against == "company" and options.folder is None:
        parser.error("Give the folder of the company's exports.")
    cases = [json.loads(line) for line in options.cases.read_text(encoding="utf-8").splitlines()]
    total, counted = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        if options.against == "tables":
            outcomes = against_tables(cases, Path(scratch), options.noise)
        else:
            outcomes = against_a_company(cases, Path(scratch), options.folder)
        for case, (name, counts) in outcomes:
            total[name] += 1
            counted[name] += counts
            if options.misses and counts == name.endswith("flagged"):
                print(f"{name}: {counts}: {case['sentence'][:200]}")
    for name in sorted(total):
        print(f"{name:26} {counted[name]:4} of {total[name]:4}  {counted[name] / total[name]:.1%}")


if __name__ == "__main__":
    main()
