"""A model that fills in forms for a command which makes no run, and so has no journal."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from agent.errors import JourneymanError
from agent.executor.schemas import schema_mistake
from agent.models.base import Request, UserMessage
from agent.models.choose import open_model
from agent.run.stored import Json

MOST_TOKENS = 2_000


class _Unwatched:
    def text(self, delta: str) -> None:
        """Only the whole reply matters."""

    def retry(self, reason: str, delay: float) -> None:
        """The model's own retries are bounded."""


@asynccontextmanager
async def model_for_forms(spec: str, system: str) -> AsyncIterator[Callable[[str, Json], Awaitable[Json]]]:
    model = open_model(spec)

    async def ask(prompt: str, schema: Json) -> Json:
        reply = await model.complete(Request(system, [UserMessage(prompt)], MOST_TOKENS, schema=schema), _Unwatched())
        try:
            value: Json = json.loads(reply.text)
        except ValueError:
            raise JourneymanError(f"{spec} did not reply in JSON. Try another model, or leave out --model.") from None
        if mistake := schema_mistake(schema, value, f"{spec} did not keep to the form"):
            raise JourneymanError(f"{mistake}. Try another model, or leave out --model.")
        return value

    try:
        yield ask
    finally:
        await model.close()
