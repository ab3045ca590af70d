"""What a repeat tells the runner, beside the details that go into the journal."""

from dataclasses import dataclass

from agent.run.stored import Stored

SAVED_FROM = "saved_from"  # the parameter of a saved workflow that holds a `SavedFrom`


@dataclass(frozen=True, kw_only=True)
class Handover(Stored):
    """It travels in `Assignment.details`, and is never recorded."""

    kind: str | None = None  # of the earlier run, when the work is that run's steps
    confirm: str | None = None  # a question that holds every step back
