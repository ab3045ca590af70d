"""The one interface between Journeyman and a language model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from agent.errors import JourneymanError, UnavailableError


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    error: str | None = None  # set when the arguments were not a JSON object


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0  # cache reads and writes included
    output_tokens: int = 0  # thinking included
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    web_searches: int = 0


Stop = Literal[
    "end",  # finished
    "tool_calls",  # the only stop on which `tool_calls` is filled
    "length",  # cut off by `max_tokens`
    "pause",  # append the reply and call again with no new message
    "overflow",  # cut off by the window
    "refusal",  # `explanation` says what the provider gave as the cause
    "malformed",  # billed but unusable: discard it and ask again
]


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's turn. It is stored as JSON and goes back to the model as part of the history."""

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    stop: Stop = "end"
    usage: Usage = field(default_factory=Usage)
    explanation: str = ""  # what the model said about its tool calls, when that is not in `text`
    # The turn in the provider's own JSON form, tagged with the provider, and replayed whole. When it is None (the
    # history was shortened) or another provider's, an adapter rebuilds the turn from `text` and `tool_calls`.
    native: dict[str, Any] | None = None
    citations: tuple[dict[str, str], ...] = ()  # from the provider's web search: url, title, the page's own text
    notice: str = ""  # for the user: what the call had to do without

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Reply":
        """The inverse of `dataclasses.asdict`."""
        calls = tuple(ToolCall(**call) for call in data["tool_calls"])
        nested: dict[str, Any] = {
            "tool_calls": calls,
            "usage": Usage(**data["usage"]),
            "citations": tuple(data["citations"]),
        }
        return cls(**data | nested)


@dataclass(frozen=True, slots=True)
class UserMessage:
    text: str
    is_pinned: bool = False  # it stays when the history is shortened


@dataclass(frozen=True, slots=True)
class ToolOutcome:
    call: ToolCall
    content: str
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class ToolResults:
    """One outcome for each call of the reply before it, in the same order."""

    outcomes: tuple[ToolOutcome, ...]


Message = UserMessage | Reply | ToolResults


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    messages: Sequence[Message]  # a UserMessage may follow ToolResults or another UserMessage
    max_tokens: int
    tools: Sequence[ToolSpec] = ()
    # "required" is a wish: it is enforced where the provider allows that, and is "auto" elsewhere.
    tool_choice: Literal["auto", "required", "none"] = "auto"
    schema: dict[str, Any] | None = None  # the reply's text is JSON of this schema; never sent with tools
    web_search: bool = False
    # Two more wishes, which only the embedded engine grants.
    stop_at: Sequence[str] = ()  # the reply ends just before the first of these texts
    varied: bool = False  # sample freely, so that another try gives another answer


@dataclass(frozen=True, slots=True)
class Traits:
    window: int  # tokens of input and output together
    max_output: int
    native_tools: bool = True
    hosted: bool = True  # someone bills for it
    web_search: bool = False
    compact: bool = False  # small or slow: it needs short prompts and tight schemas
    caveat: str = ""  # for the user, when these are a guess

    @property
    def needs_steering(self) -> bool:
        """Small and never trained to use tools: it has to be told when to call one, and when to stop."""
        return self.compact and not self.native_tools


class Progress(Protocol):
    """What a call reports while it runs."""

    def text(self, delta: str) -> None: ...

    def retry(self, reason: str, delay: float) -> None:
        """The call starts again after `delay` seconds, and the text so far is void."""


class Model(Protocol):
    spec: str  # as `--model` takes it, with the id filled in: "anthropic:claude-sonnet-5-5"

    async def traits(self) -> Traits: ...

    async def complete(self, request: Request, progress: Progress) -> Reply:
        """Stream one reply. Transient faults are retried inside; cancelling the task ends the call."""

    def price(self, usage: Usage) -> float | None:
        """USD, or None when the price is not known."""

    async def close(self) -> None: ...


class ModelError(UnavailableError):
    """A call that will not work until something outside the run changes. The message is one line."""


class ContextOverflowError(JourneymanError):
    """The request does not fit the model's window."""


def estimate_tokens(text: str) -> int:
    """A count that errs high: tokenizers spend a token on each digit, and about one on every three other bytes."""
    return sum(map(text.count, "0123456789")) * 2 // 3 + len(text.encode(errors="replace")) // 3 + 1
