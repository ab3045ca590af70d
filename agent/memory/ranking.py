"""Ranks entries for a query: BM25 on stemmed words, helped by an entry's subject and its neighbours."""

import heapq
import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent.memory.entries import Entry
from agent.memory.words import key_words, singular

LENGTH_WEIGHT = 0.2  # how much longer entries are marked down
SUBJECT_BOOST = 1.5  # for an entry whose first key word is in the query
NEIGHBOUR_SHARES = (0.5, 0.25)  # what a word is worth to the entries stored one and two places away

# These bound the work of one search, whatever the size of the store.
MOST_WORDS = 64  # of a query
MOST_MATCHES = 4000  # read in full, rarest word first
MOST_COMMON_WORDS = 6  # the words past that, which are looked up for the candidates only
CANDIDATES = 100


@dataclass(frozen=True, slots=True)
class Hit:
    entry: Entry
    score: float  # by the entry's own words
    words: frozenset[str]  # those of the query that it has
    on_subject: bool


def rank(db: sqlite3.Connection, shelves: Sequence[int], query: str, k: int) -> list[Hit]:
    """The best entries that share a word with the query. Of equals, the newest comes first."""
    asked = key_words(query)[:MOST_WORDS]
    total, total_length = db.execute("SELECT entries, words FROM state").fetchone()
    if not (asked and shelves and total_length):
        return []
    search = _Search(db, shelves)
    counts = {word: count for word in asked if (count := search.count(word))}
    rare, common = _split(counts)
    if common:
        counts |= {word: search.count(word, limit=-1) for word in common}
        common.sort(key=counts.__getitem__)
    weight = {word: math.log(1 + (total - count + 0.5) / (count + 0.5)) for word, count in counts.items()}

    has: defaultdict[int, list[str]] = defaultdict(list)
    for word in rare:
        for row in search.rows([word]):
            has[row].append(word)
    wanted = max(k, CANDIDATES)
    seeds = heapq.nlargest(wanted, has, key=lambda row: (sum(map(weight.__getitem__, has[row])), row))
    if common:
        seeds += search.with_most_of([*rare[-MOST_COMMON_WORDS:], *common], wanted)
        if len(set(seeds)) < wanted:
            seeds += [row for word in common for row in search.rows([word], wanted)][: 2 * wanted]
    around = {row: search.neighbours(row) for row in set(seeds)}
    candidates = {*around, *(row for near in around.values() for row, _ in near)}
    for word in common:
        for row in search.among(word, candidates):
            has[row].append(word)

    # An entry that lacks a word gets a share of it from a neighbour: what is stored together is often read together.
    shares = {row: dict.fromkeys(has[row], 1.0) for row in candidates if has[row]}
    for seed, near in around.items():
        for row, share in near:
            for lender, borrower in ((seed, row), (row, seed)):
                if borrower in shares:
                    for word in has[lender]:
                        shares[borrower][word] = max(share, shares[borrower].get(word, 0))

    subjects = {singular(word) for word in asked}
    scored = []
    for row, length, subject in search.places(shares):
        on_subject = singular(subject) in subjects
        factor = (SUBJECT_BOOST if on_subject else 1) / (1 + LENGTH_WEIGHT * (length * total / total_length - 1))
        own = factor * sum(weight[word] for word in has[row])
        scored.append((factor * math.fsum(weight[w] * share for w, share in shares[row].items()), row, own, on_subject))
    best = heapq.nlargest(k, scored)
    return [Hit(search.entry(row), own, frozenset(has[row]), on_subject) for _, row, own, on_subject in best]


def _split(counts: dict[str, int]) -> tuple[list[str], list[str]]:
    ordered = sorted(counts, key=counts.__getitem__)
    matches = 0
    for position, word in enumerate(ordered):
        matches += counts[word]
        if matches > MOST_MATCHES:
            return ordered[:position], ordered[position : position + MOST_COMMON_WORDS]
    return ordered, []


class _Search:
    """The queries of one search. Words hold only letters and digits, so in quotes they are never FTS5 syntax."""

    def __init__(self, db: sqlite3.Connection, shelves: Sequence[int]) -> None:
        self._db = db
        self._shelves = ", ".join(map(str, shelves))

    def count(self, word: str, limit: int = MOST_MATCHES + 1) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM terms WHERE terms MATCH ? LIMIT ?)"
        return int(self._db.execute(query, [f'"{word}"', limit]).fetchone()[0])

    def rows(self, words: Sequence[str], limit: int = -1) -> list[int]:
        """The visible entries that have all these words, newest first."""
        query = f"""SELECT row FROM terms CROSS JOIN places ON row = terms.rowid
            WHERE terms MATCH ? AND +shelf IN ({self._shelves}) ORDER BY terms.rowid DESC LIMIT ?"""
        return [row for (row,) in self._db.execute(query, [" AND ".join(f'"{word}"' for word in words), limit])]

    def with_most_of(self, words: Sequence[str], limit: int) -> list[int]:
        """Narrow by one word after another, passing over those that would leave nothing."""
        required: list[str] = []
        best: list[int] = []
        for word in words:
            if rows := self.rows([*required, word], limit):
                required.append(word)
                best = [*rows, *best][:limit]
                if len(rows) < limit:
                    break
        return best

    def among(self, word: str, rows: Iterable[int]) -> list[int]:
        query = "SELECT rowid FROM terms WHERE terms MATCH ? AND +rowid IN (SELECT value FROM json_each(?))"
        return [row for (row,) in self._db.execute(query, [f'"{word}"', json.dumps(list(rows))])]

    def neighbours(self, row: int) -> list[tuple[int, float]]:
        near: list[tuple[int, float]] = []
        for side in ("row < ?1 ORDER BY row DESC", "row > ?1 ORDER BY row"):
            query = (
                f"SELECT row FROM places WHERE shelf = (SELECT shelf FROM places WHERE row = ?1) AND {side} LIMIT ?2"
            )
            found = self._db.execute(query, [row, len(NEIGHBOUR_SHARES)]).fetchall()
            near += [(other, share) for (other,), share in zip(found, NEIGHBOUR_SHARES, strict=False)]
        return near

    def places(self, rows: Iterable[int]) -> list[tuple[int, int, str]]:
        query = "SELECT row, length, subject FROM places WHERE row IN (SELECT value FROM json_each(?))"
        return self._db.execute(query, [json.dumps(list(rows))]).fetchall()

    def entry(self, row: int) -> Entry:
        return Entry.from_line(self._db.execute("SELECT line FROM lines WHERE row = ?", [row]).fetchone()[0])
