"""Measures long-term memory through its public methods.

python benchmarks/recall.py quality --data PATH/locomo
python benchmarks/recall.py speed [--entries 50000]
"""

import argparse
import json
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any
from unittest.mock import patch

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from agent.memory import ranking  # noqa: E402
from agent.memory.long_term import Memory  # noqa: E402
from agent.memory.recall import recall  # noqa: E402

WITHOUT: dict[str, dict[str, Any]] = {
    "without the subject boost": {"SUBJECT_BOOST": 1},
    "without neighbours": {"NEIGHBOUR_SHARES": ()},
    "without both": {"SUBJECT_BOOST": 1, "NEIGHBOUR_SHARES": ()},
}


class PlainBm25:
    """The baseline: FTS5 with stemming, and the query's words joined by OR."""

    def __init__(self, texts: list[str]) -> None:
        self._db = sqlite3.connect(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE t USING fts5 (text, tokenize='porter unicode61')")
        self._db.executemany("INSERT INTO t (rowid, text) VALUES (?, ?)", enumerate(texts))

    def search(self, query: str, k: int = 10) -> list[int]:
        match = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"\w+", query.lower())))
        rows = self._db.execute("SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank LIMIT ?", [match, k])
        return [row for (row,) in rows]


def quality(data: Path) -> None:
    files = sorted(data.glob("conv-*.json"))
    if not files:
        sys.exit(f"{data} holds no conv-*.json files.")
    scores: dict[str, dict[str, list[float]]] = {}
    for file in files:
        conversation = json.loads(file.read_bytes())
        texts = [f"{turn['speaker']}: {turn['text']}" for turn in conversation["turns"]]
        names = [turn["dia_id"] for turn in conversation["turns"]]
        with tempfile.TemporaryDirectory() as folder:
            memory = Memory(folder)
            turn_of: dict[str, str] = {}
            for name, text in zip(names, texts, strict=True):
                turn_of.setdefault(memory.add(text).id, name)  # a merged duplicate counts as its first turn only
            baseline = PlainBm25(texts)
            for question in conversation["questions"]:
                query, evidence = question["question"], set(question["evidence"])
                found = {
                    "Recall@10": [turn_of[entry.id] for entry in memory.search(query, 10)],
                    "Recall@5": [turn_of[entry.id] for entry in memory.search(query, 5)],
                }
                for label, settings in WITHOUT.items():
                    with patch.multiple(ranking, **settings):
                        found[f"Recall@10 {label}"] = [turn_of[entry.id] for entry in memory.search(query, 10)]
                found["Recall@10 of plain BM25"] = [names[row] for row in baseline.search(query)]
                for label, turns in found.items():
                    share = len(evidence.intersection(turns)) / len(evidence)
                    scores.setdefault(label, {}).setdefault(file.stem, []).append(share)
    print(f"{'':38}", *(f"{file.stem:>8}" for file in files), "     all   error")
    for label, each in scores.items():
        shares = [share for conversation in each.values() for share in conversation]
        error = statistics.stdev(shares) / len(shares) ** 0.5
        print(f"{label:38}", *(f"{statistics.mean(s):8.3f}" for s in [*each.values(), shares]), f"{error:7.3f}")


def corpora(size: int) -> Iterator[tuple[str, list[str], list[str]]]:
    """Seeded entries and queries: words as frequent as in prose, and the hard case where every word is common."""
    rng = random.Random(1)
    for name, vocabulary, exponent in (("20,000 words, Zipf", 20_000, 1), ("40 words, all common", 40, 0)):
        pool = ["".join(rng.choices("bcdfghklmnprtvz", k=7)) for _ in range(vocabulary)]
        weights = list(accumulate(1 / n**exponent for n in range(1, vocabulary + 1)))
        texts = [f"Fact {n}: {' '.join(rng.choices(pool, cum_weights=weights, k=16))}" for n in range(size)]
        yield name, texts, [" ".join(rng.sample(text.split()[2:], rng.randint(2, 12))) for text in texts[:: size // 50]]


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def in_new_process(folder: str, method: str, text: str) -> float:
    """From creating the Memory to the result, without the interpreter's start and the imports."""
    code = (
        "import sys, time; from agent.memory.long_term import Memory; start = time.perf_counter();"
        f"Memory(sys.argv[1]).{method}(sys.argv[2]); print(1000 * (time.perf_counter() - start))"
    )
    return float(subprocess.check_output([sys.executable, "-c", code, folder, text], cwd=ROOT))


@contextmanager
def filled(texts: list[str]) -> Iterator[tuple[str, Memory, float]]:
    with tempfile.TemporaryDirectory() as folder:
        memory = Memory(folder)
        yield folder, memory, milliseconds(partial(memory.add_many, texts))


def speed(size: int) -> None:
    for name, texts, queries in corpora(size):
        with filled(texts) as (folder, memory, filling):
            file = Path(folder, "long_term_memory.json")
            baseline = PlainBm25(texts)
            sources = list(zip(texts[:: size // 50], queries, strict=True))
            ours = sum(text in [entry.text for entry in memory.search(q)] for text, q in sources)
            theirs = sum(text in [texts[row] for row in baseline.search(q)] for text, q in sources)
            reading = {
                "plain BM25 in memory": [milliseconds(partial(baseline.search, q)) for q in queries],
                "search": [milliseconds(partial(memory.search, q)) for q in queries],
                "first search of a process": [in_new_process(folder, "search", q) for q in queries[:10]],
                "recall": [milliseconds(partial(recall, memory, q, budget_tokens=500)) for q in queries],
            }
            writing = {
                "json.loads of the file": [milliseconds(partial(json.loads, file.read_bytes())) for _ in range(3)],
                "add": [milliseconds(partial(memory.add, f"Fact {q}")) for q in queries[:10]],
                "forget": [milliseconds(partial(memory.forget, entry.id)) for entry in memory.search(queries[0], 3)],
                "first add of a process": [in_new_process(folder, "add", f"Late {q}") for q in queries[:3]],
                "add_many of them all": [filling],
            }
            Path(folder, "long_term_memory.index").unlink()
            writing["search that rebuilds the index"] = [in_new_process(folder, "search", queries[0])]
            print(f"\n{size:,} entries of {name} ({file.stat().st_size / 1e6:.0f} MB): median, slowest, ratio")
            for group in (reading, writing):
                unit = statistics.median(next(iter(group.values())))
                for label, times in group.items():
                    median = statistics.median(times)
                    print(f"  {label:32}{median:8.1f} ms{max(times):8.1f} ms{median / unit:7.2f}x")
            print(f"  a query's source is in the top 10: {ours} of {len(queries)} (plain BM25: {theirs})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("quality").add_argument("--data", type=Path, required=True, help="folder of conv-*.json")
    commands.add_parser("speed").add_argument("--entries", type=int, default=50_000)
    options = parser.parse_args()
    if options.command == "quality":
        quality(options.data)
    else:
        speed(max(options.entries, 50))


if __name__ == "__main__":
    main()
