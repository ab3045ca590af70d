"""Finds what a step that runs again has already done. It only reads the step's record.

Values and trace notes are found by name and occurrence, so a release may add one anywhere. Calls, questions and added
steps keep their order. What is on record when that order breaks is set aside, and is found there by what it is.
"""

from collections import defaultdict, deque
from collections.abc import Callable

from agent.engine import events as ev
from agent.engine.step_state import Slot, StepState


class Replay:
    def __init__(self, step: StepState) -> None:
        self._step = step
        self._unused = step.next_pos
        self._in_order: deque[int] = deque()
        self._by_name: defaultdict[tuple[str, ...], deque[int]] = defaultdict(deque)
        for pos in step.written_at:
            record = step.records.get(pos)
            if isinstance(record, ev.ValueRecorded):
                self._by_name["value", record.name].append(pos)
            elif isinstance(record, ev.DecisionMade):
                self._by_name["note", record.kind, record.what].append(pos)
            else:
                self._in_order.append(pos)

    @property
    def upcoming(self) -> Slot | None:
        """The next call, question or addition on record."""
        return self._step.slot(self._in_order[0]) if self._in_order else None

    @property
    def upcoming_pos(self) -> int:
        return self._in_order[0] if self._in_order else self._unused

    def advance(self) -> None:
        self._in_order.popleft()

    def new_pos(self) -> int:
        self._unused += 1
        return self._unused - 1

    def value(self, name: str) -> ev.ValueRecorded | None:
        if not (waiting := self._by_name.get(("value", name))):
            return None
        record = self._step.records[waiting.popleft()]
        assert isinstance(record, ev.ValueRecorded)
        return record

    def has_note(self, kind: str, what: str) -> bool:
        if not (waiting := self._by_name.get(("note", kind, what))):
            return False
        waiting.popleft()
        return True

    def give_up(self) -> list[int]:
        """The positions that the step has not come to. From now on it finds none of them."""
        rest = [*self._in_order, *(pos for waiting in self._by_name.values() for pos in waiting)]
        self._in_order.clear()
        self._by_name.clear()
        return rest

    def set_aside(self, wanted: Callable[[Slot], bool]) -> Slot | None:
        return next(filter(wanted, self._step.set_aside.values()), None)

    def follows_on(self, slot: Slot) -> bool:
        """Whether the step has done nothing new since it started again, and this was its next call then."""
        step = self._step
        named = ev.ValueRecorded | ev.DecisionMade
        if any(pos >= step.restart_pos and not isinstance(step.records.get(pos), named) for pos in step.written_at):
            return False
        first = self.set_aside(lambda other: other.effect is not None)
        return first is not None and first.pos == slot.pos
