"""A commit that is on no branch yet, and the refusal to make one."""

from dataclasses import dataclass, field

from agent.errors import InputError


class CannotCommit(InputError):
    """The repository is in order, but this change cannot be a commit of its own. Nothing was changed."""


@dataclass(frozen=True)
class Prepared:
    commit: str
    parent: str | None  # None for a branch's first commit
    branch: str | None  # None for a detached HEAD
    subject: str
    notes: list[str] = field(default_factory=list)  # sentences for the user
    # Two trees, of the index entries that have to change: as they were found, and with the change.
    index_before: str | None = None
    index_after: str | None = None
