"""Ranks entries for a query: BM25 on stemmed words, helped by an entry's subject and its neighbours."""

import heapq
import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent.memory.entries import Entry
from agent.memory.index import FTS
from agent.memory.words import key_words
from agent.words import singular

LENGTH_WEIGHT = 0.2  # how much longer entries are marked down
SUBJECT_BOOST = 1.5  # for an entry whose first key word is in the query
NEIGHBOUR_SHARES = (0.5, 0.25)  # what a word is worth to the entries stored one and two places away

# These bound the work of one search, whatever the size of the store.
MOST_WORDS = 64  # of a query
MOST_MATCHES = 4000  # read in full, rarest word first; the words past that are looked up in the candidates only
MOST_NARROWING_WORDS = 10
CANDIDATES = 100

WordsByRow = defaultdict[int, list[str]]  # those of the query that each entry is known to have
Neighbours = dict[int, list[tuple[int, float]]]  # of each row: the rows beside it, with their share
Shares = dict[int, dict[str, float]]  # of each row: how much of each word counts for it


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
    counts = {word: min(count, total) for word in asked if (count := search.count(word))}
    weight = {word: math.log(1 + (total - count + 0.5) / (count + 0.5)) for word, count in counts.items()}
    has, shares = _candidates(search, counts, weight, max(k, CANDIDATES))

    subjects = {singular(word) for word in asked}
    scored = []
    for row, length, subject in search.places(shares):
        on_subject = singular(subject) in subjects
        factor = (SUBJECT_BOOST if on_subject else 1) / (1 + LENGTH_WEIGHT * (length * total / total_length - 1))
        own = factor * sum(weight[word] for word in has[row])
        with_neighbours = factor * math.fsum(weight[word] * share for word, share in shares[row].items())
        scored.append((with_neighbours, row, own, on_subject))
    best = heapq.nlargest(k, scored)
    return [Hit(search.entry(row), own, frozenset(has[row]), on_subject) for _, row, own, on_subject in best]


def _candidates(
    search: "_Search", counts: dict[str, int], weight: dict[str, float], wanted: int
) -> tuple[WordsByRow, Shares]:
    """About `wanted` of the likeliest entries and their neighbours, with the words that each has or borrows."""
    rare, common = _split(counts)
    has: WordsByRow = defaultdict(list)
    for word in rare:
        for row in search.rows([word]):
            has[row].append(word)
    seeds = heapq.nlargest(wanted, has, key=lambda row: (sum(map(weight.__getitem__, has[row])), row))
    if common:
        frequent = [word for word in rare if counts[word] > wanted] + common
        seeds += search.with_most_of(frequent[:MOST_NARROWING_WORDS], wanted)
    for word in common:
        if len(set(seeds)) < wanted:
            seeds += search.rows([word], wanted)
    around = {row: search.neighbours(row) for row in set(seeds)}
    rows = {*around, *(row for near in around.values() for row, _ in near)}
    for word, row in search.among(common, rows):
        has[row].append(word)
    return has, _shares(rows, has, around)


def _shares(rows: set[int], has: WordsByRow, around: Neighbours) -> Shares:
    """An entry gets a share of its neighbours' words, as what is stored together is often read together."""
    shares = {row: dict.fromkeys(has[row], 1.0) for row in rows if has[row]}

    def lend(lender: int, borrower: int, share: float) -> None:
        if held := shares.get(borrower):
            for word in has[lender]:
                if held.get(word, 0) < share:
                    held[word] = share

    for seed, near in around.items():
        for row, share in near:
            lend(seed, row, share)
            lend(row, seed, share)
    return shares


def _split(counts: dict[str, int]) -> tuple[list[str], list[str]]:
    """The rare words, whose matches are all read, and the common ones."""
    ordered = sorted(counts, key=counts.__getitem__)
    matches = 0
    for position, word in enumerate(ordered):
        matches += counts[word]
        if matches > MOST_MATCHES:
            return ordered[:position], ordered[position:]
    return ordered, []


class _Search:
    """The queries of one search. Words hold only letters and digits, so in quotes they are never FTS5 syntax."""

    def __init__(self, db: sqlite3.Connection, shelves: Sequence[int]) -> None:
        self._db = db
        self._shelves = ", ".join(map(str, shelves))

    def count(self, word: str) -> int:
        """How many entries have the word. Past MOST_MATCHES, an estimate from how densely it occurred so far."""
        query = "SELECT count(*), min(n), max(n) FROM (SELECT rowid AS n FROM terms WHERE terms MATCH ? LIMIT ?)"
        count, first, last = self._db.execute(query, [f'"{word}"', MOST_MATCHES + 1]).fetchone()
        if count > MOST_MATCHES:
            (end,) = self._db.execute("SELECT max(row) FROM places").fetchone()
            count = count * (end - first) // (last - first)
        return int(count)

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

    def among(self, words: Sequence[str], rows: Iterable[int]) -> list[tuple[str, int]]:
        """Which rows have which words. Indexing these few again is quicker than reading every match of each word."""
        if not words:
            return []
        self._db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.few USING {FTS}")
        self._db.execute(
            "INSERT INTO few (rowid, words) SELECT rowid, words FROM terms "
            "WHERE rowid IN (SELECT value FROM json_each(?))",
            [json.dumps(list(rows))],
        )
        query = "SELECT rowid FROM few WHERE few MATCH ?"
        found = [(word, row) for word in words for (row,) in self._db.execute(query, [f'"{word}"'])]
        self._db.execute("DROP TABLE few")
        return found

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
