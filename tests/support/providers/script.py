"""What a test's `respond` function is given and may return, in no provider's terms."""

from dataclasses import dataclass, field


@dataclass
class Seen:
    system: str
    text: str  # all user text
    tools: list[str]
    schema: dict | None
    results: list[str]  # tool results so far
    calls: list[tuple[str, dict]]  # the model's calls so far
    body: dict  # the request as it was sent
    headers: dict = field(default_factory=dict)  # names in lower case


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments); a string stands for broken JSON
    input_tokens: int | None = None  # by default, about a quarter of the request's characters
    output_tokens: int = 20
    cached_tokens: int = 0  # part of `input_tokens`
    remark: str = ""  # summarised thinking
    sources: list = field(default_factory=list)  # (url, title) found by the provider's web search
    quote: str | None = None  # what those pages say; by default, the same as `text`
    queries: tuple = ("q",)  # that found them
    stop: str | None = None  # the provider's own word, in place of the natural one


@dataclass
class CutOff:
    """The stream stops before its stop reason: cleanly, or with the connection dropped."""

    say: Say = field(default_factory=lambda: Say("Half a sent"))
    clean: bool = True


@dataclass
class Hang:
    """The stream starts, then stays silent until the client leaves or the server stops."""

    say: Say = field(default_factory=lambda: Say("Working"))


@dataclass
class Endless:
    """`start` is sent once, and then `again` until the client leaves. Both are the body's own bytes."""

    again: bytes
    start: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    pause: float = 0


@dataclass
class Overloaded:
    mid_stream: bool = False


@dataclass
class RateLimited:
    seconds: float = 0.01


@dataclass
class Status:
    """Any other HTTP error."""

    code: int
    message: str


class BadKey:
    pass


class SpentQuota:
    pass


@dataclass
class SpendLimit:
    """Claude's: a 429 with this code, or with no code the 400 of a limit that the user set."""

    code: str | None = None


class NoSearchQuota:
    """What Gemini answers a free key that offers the model its search."""


class UnknownModel:
    pass


class Overflow:
    pass


def in_turn(*answers):
    """A `respond` that gives these answers in order, then repeats the last."""
    waiting = list(answers)
    return lambda seen: waiting.pop(0) if len(waiting) > 1 else waiting[0]
