"""Chooses the memories that go into a prompt."""

import re
from collections.abc import Iterable

from agent.documents.formats import DOCUMENT_SUFFIXES, TABLE_SUFFIXES
from agent.memory.entries import EVERYWHERE, Entry, checked_kinds
from agent.memory.long_term import Memory
from agent.memory.preferences import contradicts
from agent.memory.ranking import Hit
from agent.memory.words import key_words, word_set
from agent.words import MONTH_SPELLINGS, search_words, singular

MOST_PREFERENCES = 50
PREFERENCE_TOKENS = 2000
LEFT_OUT = "preferences-left-out"  # the id of the note that says so
CONSIDERED = 50  # ranked entries
WEAKEST_SHARE = 0.25  # of the best score


def tokens(entry: Entry) -> int:
    return len(entry.text) // 3


def recall(memory: Memory, query: str, *, budget_tokens: int, kinds: Iterable[str] | None = None) -> list[Entry]:
    """The preferences, newest first, then the best matches of `kinds` that fit in what is left of the budget.

    Preferences have a limit of their own and no budget cuts them. Past it, a note with the id LEFT_OUT follows them.
    """
    chosen = _preferences(memory)
    left = budget_tokens - sum(map(tokens, chosen))
    hits = memory.hits(query, CONSIDERED, kinds=[kind for kind in checked_kinds(kinds) if kind != "preference"])
    asked = len(key_words(query))
    hits = [hit for hit in hits if _is_relevant(hit, asked)]
    floor = WEAKEST_SHARE * max((hit.score for hit in hits), default=0)
    for hit in hits:
        if hit.score >= floor and left > 0 and tokens(hit.entry) <= left:
            chosen.append(hit.entry)
            left -= tokens(hit.entry)
    return chosen


def _is_relevant(hit: Hit, asked: int) -> bool:
    """One shared word is chance, unless it is the entry's subject or a third of the query or of the entry."""
    if len(hit.words) > 1 or asked <= 3 or len(key_words(hit.entry.text)) <= 3:
        return True
    return hit.on_subject and hit.entry.kind != "task"  # a task starts with its verb


def _preferences(memory: Memory) -> list[Entry]:
    newest_first = memory.entries(["preference"])[::-1]
    own = [entry for entry in newest_first if entry.scope != EVERYWHERE][:MOST_PREFERENCES]
    chosen: list[Entry] = []
    left_out = []
    room = PREFERENCE_TOKENS
    for entry in newest_first:
        if len(chosen) == MOST_PREFERENCES or tokens(entry) > room:
            left_out.append(entry.id)
        elif entry.scope != EVERYWHERE or not any(_overrides(other, entry) for other in own):
            chosen.append(entry)
            room -= tokens(entry)
    if left_out:
        text = (
            f"{len(left_out)} of {len(newest_first)} preferences were left out: at most {MOST_PREFERENCES} "
            f"({PREFERENCE_TOKENS:,} tokens) apply, newest first. `journeyman memory forget ID` makes room."
        )
        chosen.append(Entry(LEFT_OUT, text, "note", memory.scope, "memory", data={"left_out": len(left_out)}))
    return chosen


def _overrides(own: Entry, general: Entry) -> bool:
    same = own.identity[2] == general.identity[2] or (own.key is not None and own.key == general.key)
    return same or contradicts(own.text, general.text)


_MONTH = "|".join(MONTH_SPELLINGS)
_SUFFIX = "|".join(suffix[1:] for suffix in (*TABLE_SUFFIXES, *DOCUMENT_SUFFIXES, ".md", ".html", ".png", ".svg"))
_YEAR = r"(?:19|20)\d\d"
_NOT_A_QUANTITY = r"(?![.,]\d|\s*(?:%|[a-z]+s\b))"
# What changes from one time to the next. The length of a period and the type of a file are part of what is asked.
_VARIABLE = [
    (rf"(?<![\w./~:-])[\w./~-]+\.({_SUFFIX})\b", r"anyfile \1"),
    (rf"\b{_YEAR}-\d\d-\d\d\b|\b\d\d?[./]\d\d?[./]{_YEAR}\b", "anyday"),
    (rf"\b(?:\d\d?(?:st|nd|rd|th)? (?:{_MONTH})|(?:{_MONTH}) \d\d?(?:st|nd|rd|th)?)\b(?:,? {_YEAR}\b)?", "anyday"),
    (rf"\b(?:{_YEAR}[ -]?)?q[1-4](?:[ -]?(?:fy ?)?{_YEAR})?\b", "anyquarter"),
    (rf"\b(?:first|second|third|fourth|this|last) quarter(?: (?:of )?{_YEAR})?\b", "anyquarter"),
    (rf"\b(?:{_MONTH})(?: {_YEAR})?\b|\b{_YEAR}-\d\d\b|\b(?:this|last) month\b", "anymonth"),
    (r"\bweek \d\d?\b|\b(?:this|last) week\b", "anyweek"),
    (rf"\bfy ?(?:20)?\d\d\b|\b(?:this|last) year\b|(?<=\b(?:in|of) ){_YEAR}\b{_NOT_A_QUANTITY}", "anyyear"),
    (rf"(?<=\bfor ){_YEAR}\b{_NOT_A_QUANTITY}", "anyyear"),
]
_SIGNS = {"<": "below", ">": "above", "=": "equal", "%": "percent", "+": "plus", "$": "usd", "€": "eur", "£": "gbp"}
_COURTESY = word_set("a an the please our my s")
_MAKE = word_set("write draft prepare create produce make generate")


def similar_task(memory: Memory, task: str) -> Entry | None:
    """The newest completed task that asks the same, apart from periods, file names and courtesies."""
    request = _request(task)
    if not request:
        return None
    for entry in reversed(memory.entries(["task"])):
        if entry.data.get("status") == "completed" and _request(entry.text) == request:
            return entry
    return None


def _request(task: str) -> list[str]:
    text = " ".join(task.lower().split())
    for pattern, name in _VARIABLE:
        text = re.sub(pattern, name, text)
    for sign, name in _SIGNS.items():
        text = text.replace(sign, f" {name} ")
    text = re.sub(r"^(?:can|could|would) you\b", "", text)
    return ["make" if word in _MAKE else singular(word) for word in search_words(text) if word not in _COURTESY]
