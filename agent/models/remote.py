"""What every model behind an HTTP API shares: its key and address, a client made on first use, and its errors."""

import asyncio
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import ClassVar, Generic, TypeVar
from urllib.parse import urlsplit

from agent.engine.secrets import Redactor
from agent.engine.threads import in_thread
from agent.models.base import ContextOverflowError, ModelError, Progress, Reply, Request
from agent.models.meter import metered
from agent.models.providers import PROVIDERS
from agent.models.reply_schemas import without_added_nulls
from agent.models.retry import Cause, Fault, with_retries
from agent.models.schemas import with_schema_in_prompt

Client = TypeVar("Client")
T = TypeVar("T")

CONNECT_SECONDS = 10.0
SILENCE_SECONDS = 600.0  # a model may think, or a local server read its prompt, for minutes before the first byte
LONGEST_DETAIL = 240
SCHEMA_TROUBLE = re.compile(r"schema|grammar|response_format|contains an invalid argument", re.IGNORECASE)
FENCED = re.compile(r"```(?:json)?\n(.*)```", re.DOTALL)


class RemoteModel(ABC, Generic[Client]):
    provider: ClassVar[str]  # its name in `providers.py`
    label: str  # who the user is told has failed
    url_variable: ClassVar[str]
    default_url: ClassVar[str]

    def __init__(self, name: str) -> None:
        self.name = name
        self.spec = f"{self.provider}:{name}"
        self.url = os.environ.get(self.url_variable, "").strip() or self.default_url
        self._client: Client | None = None
        self._connecting = asyncio.Lock()

    @abstractmethod
    def _connect(self, key: str) -> Client:
        """Import the SDK and make its client, with `meter_response` and without its own retries. Runs in a thread."""

    @abstractmethod
    async def _disconnect(self, client: Client) -> None: ...

    @abstractmethod
    async def _attempt(self, client: Client, request: Request, progress: Progress) -> Reply:
        """Stream one reply and report each chunk to `current_meter()`, or raise a Fault."""

    async def complete(self, request: Request, progress: Progress) -> Reply:
        return await self.call(lambda client: self._structured(client, request, progress), progress, request.max_tokens)

    async def close(self) -> None:
        client, self._client = self._client, None
        self._connecting = asyncio.Lock()  # the next use may be on another event loop
        if client is not None:
            await self._disconnect(client)

    async def call(
        self, attempt: Callable[[Client], Awaitable[T]], progress: Progress | None = None, max_tokens: int = 0
    ) -> T:
        """Run `attempt` under the retry policy, and turn a lasting fault into one line for the user."""
        async with self._connecting:
            if self._client is None:
                self._check_url()
                self._client = await in_thread(self._connect, self._key())
            client = self._client

        def report(fault: Fault, delay: float) -> None:
            if progress:
                progress.retry(f"{self.label} {fault.cause.value}", delay)

        async def metered_attempt() -> T:
            async with metered(max_tokens):
                return await attempt(client)

        try:
            return await with_retries(metered_attempt, report)
        except Fault as fault:
            kind = ContextOverflowError if fault.cause is Cause.OVERFLOW else ModelError
            error = kind(f"{self.label} {fault.cause.value}{_quoted(fault.detail)}. {self._fix(fault)}")
        raise error  # outside the handler, so that no SDK error (which holds the key) is chained to it

    async def _structured(self, client: Client, request: Request, progress: Progress) -> Reply:
        """A schema that the provider cannot enforce is asked for in words. The caller validates either way."""
        if not request.schema:
            return await self._attempt(client, request, progress)
        try:
            reply = await self._attempt(client, request, progress)
        except Fault as fault:
            if not (fault.cause is Cause.REJECTED and SCHEMA_TROUBLE.search(fault.detail)):
                raise
            reply = await self._attempt(client, replace(with_schema_in_prompt(request), schema=None), progress)
        fenced = FENCED.fullmatch(reply.text.strip())
        return replace(reply, text=without_added_nulls(fenced[1].strip() if fenced else reply.text, request.schema))

    def _key(self) -> str:
        variable = PROVIDERS[self.provider].key_variable
        if variable is None:
            wanted = PROVIDERS[self.provider].usual_key
            raise ModelError(f"{self.spec} needs a key. Set {wanted} in the environment or .env, or use --model local.")
        key = os.environ[variable].strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise ModelError(f"{variable} holds a space or a character that no key has. Copy the key again.")
        return key

    def _check_url(self) -> None:
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and self.url.isprintable()
        except ValueError:
            valid = False
        if not valid:
            raise ModelError(f"{self.url_variable} is not an address. It should look like {self.default_url}")

    def _fix(self, fault: Fault) -> str:
        provider = PROVIDERS[self.provider]
        variable = provider.key_variable or provider.usual_key
        moved = self.url != self.default_url
        match fault.cause:
            case Cause.KEY:
                return f"Check {variable} in the environment or .env."
            case Cause.WORKSPACE:
                return "Set ANTHROPIC_WORKSPACE_ID to its id (wrkspc_...), from Settings > Workspaces in the Console."
            case Cause.FORBIDDEN:
                return f"Check that the key in {variable} may use {self.name}."
            case Cause.QUOTA:
                return "Add credit or raise the limit in your account, or choose another --model."
            case Cause.SPEND_LIMIT:
                return "Have the limit raised, wait until it resets, or choose another provider's --model."
            case Cause.DAILY_QUOTA:
                return "Wait until midnight Pacific time, turn on billing, or choose another --model."
            case Cause.NOT_FOUND:
                address = f" and the address in {self.url_variable}" if moved else ""
                return f"Check the id '{self.name}' in --model{address}.{self._model_hint()}"
            case Cause.UNREACHABLE:
                host = urlsplit(self.url).netloc.rpartition("@")[2]
                return f"Check the network connection to {host}{f' and {self.url_variable}' if moved else ''}."
            case Cause.OVERFLOW:
                return "Give it less to read, or choose a --model with a larger window."
            case Cause.REJECTED | Cause.ENDLESS:
                return "If this repeats, choose another --model."
            case Cause.BUSY | Cause.RATE | Cause.CUT_OFF:
                return _advice_to_wait(fault)

    def _model_hint(self) -> str:
        default = PROVIDERS[self.provider].default_id
        return "" if default in (None, self.name) else f" The default is {self.provider}:{default}."


def _advice_to_wait(fault: Fault) -> str:
    when = f"in {fault.delay:.0f} s" if (fault.delay or 0) >= 1 else "in a few minutes"
    if fault.cause is Cause.RATE:
        return f"Try again {when}, or lower --parallel."
    return f"Try again {when}."


def _quoted(detail: str) -> str:
    """The server's words as part of one line, without keys or control characters."""
    words = "".join(char if char.isprintable() else " " for char in Redactor()(detail)[: LONGEST_DETAIL * 4]).split()
    line = " ".join(words).rstrip(".")
    return f" ({line[:LONGEST_DETAIL]}{'...' if len(line) > LONGEST_DETAIL else ''})" if line else ""
