"""What Journeyman sends to a supervisor: the program, and all that it may use."""

from typing import TypedDict


class SandboxJob(TypedDict):
    argv: list[str]
    env: dict[str, str]
    folder: str
    scratch: str
    readable: list[str]
    writable: list[str]
    confine: bool  # with Landlock and seccomp
    namespaces: bool  # of its own too, if the system allows them
    spellings: list[str]  # for namespaces: the paths that it was granted, before their links were followed
    stands_for: str | None  # for namespaces: the folder of which `folder` is a copy
    refusals: str | None  # the file in which refused sockets are noted
    seconds: float  # from the start, and again from each WORK
    idle_seconds: float  # from each REST
    memory_bytes: int
