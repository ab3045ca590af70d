"""What must hold after every drive of the crash benchmark, judged by a ledger that is kept outside the store."""

import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from agent import Memory
from agent.engine import events as ev
from agent.engine import runs
from agent.engine.state import fold
from agent.engine.step_state import Question
from agent.engine.storage import Store
from agent.orchestrator.instance import WorkflowInstance
from benchmarks import crash_work as work
from benchmarks.crash_faults import CONNECTION, DISK, KILL
from benchmarks.crash_worker import Drive

KNOWN = "The warehouse is in Leeds."  # in memory before a task starts
NOT_LEARNT = "Nothing was learnt"
MOST_EVENTS = 150  # of an undisturbed run
MOST_EVENTS_A_DRIVE = 20  # that a further drive adds


class Ledger(dict[str, list[str]]):
    """The receipts of each call, by its key, in the order in which they were given."""

    def __init__(self) -> None:
        super().__init__()
        self.order: list[str] = []  # the key of every call

    def enter(self, key: str, receipt: str | None = None) -> str:
        receipt = receipt or work.new_receipt()
        self.setdefault(key, []).append(receipt)
        self.order.append(key)
        return receipt


@dataclass
class Record:
    """A run as its store has it."""

    events: list[ev.Event]
    instance: WorkflowInstance
    copies: dict[str, bytes | None]  # the store's copy of each of the run's files
    memory: list[str] | None  # the texts in long-term memory, if the run has any
    notices: list[str]  # of what reading it had to pass over

    @classmethod
    async def read(cls, store: Store, run_id: str, memory: Memory | None = None) -> "Record":
        notices: list[str] = []
        events = await runs.load_events(store, run_id, notices)
        state = fold(events)
        copies = {name: await store.get_blob(run_id, digest) for name, digest in state.files.items()}
        texts = [entry.text for entry in memory.entries()] if memory else None
        return cls(events, WorkflowInstance(state), copies, texts, notices)

    @property
    def answers(self) -> dict[str, str]:
        return {event.id: event.choice for event in reversed(self.events) if isinstance(event, ev.QuestionAnswered)}

    @property
    def receipts(self) -> set[str]:
        outputs = [(event.output, event.deltas) for event in self.events if isinstance(event, ev.EffectFinished)]
        return set(work.RECEIPT.findall(json.dumps(outputs)))


class Person:
    """Answers from the ledger. Now and then they repeat a call although it did happen."""

    def __init__(self, ledger: Ledger, chance: random.Random) -> None:
        self._ledger, self._chance = ledger, chance
        self.said: dict[str, tuple[str, str | None]] = {}  # by question; it stays the same if it has to be said again
        self.repeats: dict[str, str] = {}  # by question, the key of a call that they agreed to have made once more

    def answers(self, record: Record) -> dict[str, tuple[str, str | None]]:
        for question in record.instance.questions:
            if question.id not in self.said:
                self.said[question.id] = self._choose(question, record)
        return {question.id: self.said[question.id] for question in record.instance.questions}

    def _choose(self, question: Question, record: Record) -> tuple[str, str | None]:
        if question.kind == "review" and ("revise", work.REQUEST) not in self.said.values():
            return "revise", work.REQUEST
        if question.kind != "unknown_outcome":
            return "approve", None
        intent = [e for e in record.events if isinstance(e, ev.EffectStarted) and e.step == question.step][-1]
        key = intent.step.replace(".", ":") if intent.kind == "node" else f"{intent.name}:{intent.request['key']}"
        receipts = self._ledger.get(key, [])
        if len(receipts) <= Counter(self.repeats.values())[key]:
            return "approve", None
        if self._chance.random() < 0.8:
            return "done", receipts[-1]
        self.repeats[question.id] = key
        return "approve", None


def check_ending(drive: Drive) -> Iterator[str]:
    """A drive returns, is killed or, if a write failed, raises a JourneymanError. It prints no traceback."""
    write_failed = DISK in drive.struck or CONNECTION in drive.struck
    if "Traceback" in drive.printed:
        yield f"the worker printed a traceback: {drive.printed[-1500:]}"
    elif not (drive.returned or drive.error or KILL in drive.struck):
        yield f"the worker exited with status {drive.exit_code}. {drive.printed}"
    if drive.error and not write_failed:
        yield f"an error with no fault to cause it: {drive.error}"


async def check_order(store: Store, started: dict[str, str]) -> list[str]:
    """`started` has the status of each run, in the order in which the runs were started."""
    problems = []
    listed = [(entry.run_id, entry.status) for entry in await runs.list_runs(store)]
    if listed != (newest_first := list(reversed(started.items()))):
        problems.append(f"the runs are listed as {listed}, not {newest_first}")
    if await runs.resolve(store, "last") != newest_first[0][0]:
        problems.append("`last` is not the run that was started last")
    return problems


class Audit:
    """Follows one run from drive to drive."""

    def __init__(self, kind: str, ledger: Ledger, person: Person) -> None:
        self._kind, self._ledger, self._person = kind, ledger, person
        self._earlier: list[ev.Event] = []
        self._drives = 0
        self._write_failed = False

    def check(self, drive: Drive, record: Record) -> list[str]:
        self._drives += 1
        self._write_failed |= DISK in drive.struck or CONNECTION in drive.struck
        problems = [
            *self._journal(record),
            *self._acknowledged(drive, record),
            *self._calls(record),
            *self._chains(),
            *self._files(record),
            *self._memory(record),
        ]
        if record.instance.status == "completed":
            problems += self._result(record)
        self._earlier = record.events
        return problems

    def _journal(self, record: Record) -> Iterator[str]:
        if record.events[: len(self._earlier)] != self._earlier:
            yield "events that were on record are gone or changed"
        if len(record.events) > MOST_EVENTS + MOST_EVENTS_A_DRIVE * self._drives:
            yield f"the journal has grown to {len(record.events)} events"

    def _acknowledged(self, drive: Drive, record: Record) -> Iterator[str]:
        for question in drive.answered:
            if record.answers.get(question) != self._person.said[question][0]:
                yield f"the answer to {question} was acknowledged and is not on record"
        stored = record.instance.instance_id, record.instance.status
        if drive.returned and drive.returned != stored:
            yield f"the worker was told {drive.returned}, and the store has {stored}"
        if drive.returned and record.instance.status == "failed" and not drive.struck.keys() & {DISK, CONNECTION}:
            yield f"the run failed with no fault to cause it: {record.instance.summary()}"

    def _calls(self, record: Record) -> Iterator[str]:
        recorded, answers = record.receipts, record.answers
        approved = Counter(key for question, key in self._person.repeats.items() if question in answers)
        if recorded - {receipt for receipts in self._ledger.values() for receipt in receipts}:
            yield "a call is on record and never happened"
        for key, receipts in self._ledger.items():
            if recorded.intersection(receipts[:-1]):
                yield f"{key} was on record and was made again"
            if key.startswith(work.UNREPEATABLE) and len(receipts) > 1 + approved[key]:
                yield f"{key} happened {len(receipts)} times with {approved[key]} approved repeats"

    def _chains(self) -> Iterator[str]:
        """The ledger alone shows work that was finished and then lost, even if no audit ever saw it on record."""
        for chain in work.CHAINS[self._kind]:
            for earlier, later in pairwise(key for key in self._ledger.order if key in chain):
                if chain.index(later) < chain.index(earlier):
                    yield f"{later} was made after {earlier}, which builds on it"

    def _files(self, record: Record) -> Iterator[str]:
        """A note is rewritten as the run goes on, so the file may be ahead of the journal."""
        for name, copy in record.copies.items():
            path = record.instance.folder / name
            if copy is None:
                yield f"the store has no copy of {name}"
            elif not path.is_file():
                yield f"{name} is on record and is gone"
            elif path.read_bytes() != copy and (name != "note.md" or record.instance.status == "completed"):
                yield f"{name} is not as it was recorded"

    def _memory(self, record: Record) -> Iterator[str]:
        if record.memory is not None and KNOWN not in record.memory:
            yield "memory has lost what it held before the run"

    def _result(self, record: Record) -> Iterator[str]:
        recorded = record.receipts
        made = [key for key in self._ledger if not key.startswith("model:")]
        if len(made) != work.CALLS[self._kind]:
            yield f"{len(made)} different calls were made, not {work.CALLS[self._kind]}"
        for key, receipts in self._ledger.items():
            if receipts[-1] not in recorded:
                yield f"the last call of {key} is not on record"
        expected = work.FILES[self._kind]
        if (listed := sorted(Path(path).name for path in record.instance.outputs)) != sorted(expected):
            yield f"the run lists the files {listed}"
        if self._kind == "task":
            yield from self._reviewed(record)
            yield from self._learnt(record)
            return
        yield from (f"{name} is wrong" for name in expected if record.copies.get(name) != expected[name].encode())
        if self._kind == "graph":
            seen = [receipt.strip() for receipt in record.instance.state["seen"]]
            if seen != [self._ledger[f"count:{lap}"][-1] for lap in range(1, work.LAPS + 1)]:
                yield "the graph's state is not what its laps made"

    def _reviewed(self, record: Record) -> Iterator[str]:
        note = (record.copies.get("note.md") or b"").decode()
        if "apples" not in note or note.count(f"margin is {work.UNSOURCED}") != 1:
            yield f"note.md is wrong: {note!r}"
        if self._ledger.get("model:mend", ["no call"])[-1] not in note:
            yield f"note.md lacks the sentence as the model mended it: {note!r}"
        versions = [path.read_text() for path in record.instance.folder.glob("versions/note*.md")]
        if not any("apples" in text and work.UNSOURCED not in text for text in versions):
            yield "the note as it was before the revision is gone"
        reviews = [e for e in record.events if isinstance(e, ev.QuestionAsked) and e.kind == "review"]
        if [record.answers.get(review.id) for review in reviews] != ["revise", "approve"]:
            yield "the revision was not followed by exactly one review"
        elif work.UNSOURCED not in reviews[-1].text:
            yield "the review after the revision did not show its unsourced figure"

    def _learnt(self, record: Record) -> Iterator[str]:
        if self._write_failed and any(line.startswith(NOT_LEARNT) for line in record.instance.learnt):
            return
        for text in (work.PREFERENCE, work.TASK):
            if text not in (record.memory or ()):
                yield f"memory lacks '{text}', and the run says {record.instance.learnt}"
