"""What a new entry does to those already there: it merges with a duplicate, and replaces what it supersedes."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from agent.memory.entries import Entry
from agent.memory.preferences import contradicts, stance


def merge(entries: dict[str, Entry], new: Sequence[Entry]) -> list[Entry]:
    """Put each new entry last in `entries`, and return it as stored, with what it replaced."""
    identities = {entry.identity for entry in new}
    kinds = {entry.kind for entry in new if entry.key or entry.kind == "preference"}
    related: defaultdict[Hashable, dict[str, None]] = defaultdict(dict)

    def note(entry: Entry) -> None:
        for label in _labels(entry):
            related[label][entry.id] = None

    for entry in entries.values():
        if entry.kind in kinds or entry.identity in identities:
            note(entry)

    results = []
    for entry in new:
        ids = {id: None for label in _labels(entry) for id in related[label]}
        others = [entries[id] for id in ids if id in entries]
        twin = next((other for other in others if _is_duplicate(other, entry)), None)
        if twin:
            entry = _merged(entries.pop(twin.id), entry)
        replaced = tuple(entries.pop(other.id) for other in others if other is not twin and _supersedes(entry, other))
        for other in replaced:
            for label in _labels(other):
                del related[label][other.id]
        entries[entry.id] = entry
        note(entry)
        # A copy, so that the caller cannot reach into the store's cache.
        results.append(replace(Entry.from_line(entry.line), replaced=replaced, merged=twin is not None))
    return results


def _labels(entry: Entry) -> Iterator[Hashable]:
    """Entries that affect each other share one of these."""
    yield entry.identity
    if entry.key:
        yield "key", entry.scope, entry.kind, entry.key
    if entry.kind == "preference" and (topic := stance(entry.text).topic):
        yield "topic", entry.scope, topic


def _is_duplicate(old: Entry, new: Entry) -> bool:
    return old.identity == new.identity and (old.key == new.key or not old.key or not new.key)


def _merged(old: Entry, new: Entry) -> Entry:
    kind = "preference" if "preference" in (old.kind, new.kind) else old.kind
    merged = replace(old, kind=kind, key=new.key or old.key)
    if new.data and new.data != old.data:
        merged = replace(merged, data=new.data, origin=new.origin, created=new.created)
    if new.origin == "user":  # a person who repeats a retired lesson vouches for it
        merged = replace(merged, origin="user", outcomes={})
    return merged


def _supersedes(new: Entry, old: Entry) -> bool:
    if new.kind != old.kind:
        return False
    if new.key and old.key:
        return new.key == old.key
    return new.kind == "preference" and contradicts(old.text, new.text)
