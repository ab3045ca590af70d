"""What a repeat tells the runner, beside the details that go into the journal."""

from dataclasses import dataclass, fields

from agent.run.stored import Json, Stored


@dataclass(frozen=True, kw_only=True)
class Handover(Stored):
    """It travels in `Assignment.details`, and is never recorded."""

    kind: str | None = None  # of the earlier run, when the work is that run's steps
    confirm: str | None = None  # a question that holds every step back

    @classmethod
    def take_from(cls, details: Json) -> "Handover":
        """Removes its keys from the details."""
        return cls(**{field.name: details.pop(field.name, None) for field in fields(cls)})
