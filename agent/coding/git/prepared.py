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
    index_blobs: dict[str, str] = field(default_factory=dict)  # by path, what the index holds once it has the change
