"""What a new entry does to those already there: it merges with a duplicate, and replaces what it supersedes."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from agent.memory.entries import Entry
from agent.memory.preferences import contradicts, stance


def merge(entries: dict[str, Entry], new: Sequence[Entry]) -> list[Entry]:
    """Put each new entry last in `entries`, and return it as stored, with what it replaced."""
    merger = _Merger(entries, new)
    return [merger.add(entry) for entry in new]


class _Merger:
    """Finds the entries that a new one may affect by their labels, so that it is not compared with all of them."""

    def __init__(self, entries: dict[str, Entry], new: Sequence[Entry]) -> None:
        self._entries = entries
        self._labelled: defaultdict[Hashable, dict[str, None]] = defaultdict(dict)  # ids, in order
        identities = {entry.identity for entry in new}
        kinds = {entry.kind for entry in new if entry.key or entry.kind == "preference"}
        for entry in entries.values():
            if entry.kind in kinds or entry.identity in identities:
                self._label(entry)

    def add(self, entry: Entry) -> Entry:
        related = self._related_to(entry)
        twin = next((other for other in related if _is_duplicate(other, entry)), None)
        if twin:
            entry = _merged(self._entries.pop(twin.id), entry)
        replaced = tuple(other for other in related if other is not twin and _supersedes(entry, other))
        for other in replaced:
            self._remove(other)
        self._entries[entry.id] = entry
        self._label(entry)
        # A copy, so that the caller cannot reach into the store's cache.
        return replace(Entry.from_line(entry.line), replaced=replaced, merged=twin is not None)

    def _related_to(self, entry: Entry) -> list[Entry]:
        ids = dict.fromkeys(id for label in _labels(entry) for id in self._labelled[label])
        return [self._entries[id] for id in ids if id in self._entries]

    def _label(self, entry: Entry) -> None:
        for label in _labels(entry):
            self._labelled[label][entry.id] = None

    def _remove(self, entry: Entry) -> None:
        del self._entries[entry.id]
        for label in _labels(entry):
            del self._labelled[label][entry.id]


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
