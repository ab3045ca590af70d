"""The product's own adapters, pointed at a loopback server."""

import json
import os
from contextlib import asynccontextmanager
from dataclasses import asdict
from unittest.mock import patch

from agent.models.base import Reply, Request, ToolOutcome, ToolResults, ToolSpec, UserMessage
from agent.models.choose import open_model
from tests.support.providers import in_turn, provider_server

READ = ToolSpec("read_file", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
LIST = ToolSpec("list_files", "List the files.", {"type": "object", "properties": {}})
TASK = UserMessage("Summarise the notes.")
SETTINGS = ("ANTHROPIC_", "GEMINI_", "GOOGLE_", "OPENAI_", "JOURNEYMAN_")


class Session:
    """A model and its server. It is also the `Progress` of the calls it makes."""

    def __init__(self, model, server):
        self.model, self.server = model, server
        self.deltas, self.retries = [], []

    def text(self, delta):
        self.deltas.append(delta)

    def retry(self, reason, delay):
        self.deltas.clear()
        self.retries.append((reason, delay))

    async def ask(self, *messages, system="Be exact.", max_tokens=1000, **options):
        """The reply, as it comes back from a journal."""
        reply = await self.model.complete(Request(system, messages or [TASK], max_tokens, **options), self)
        return Reply.from_json(json.loads(json.dumps(asdict(reply))))

    @property
    def sent(self):
        return self.server.requests[-1].body


def results(reply, content="the notes", is_error=False):
    return ToolResults(tuple(ToolOutcome(call, content, is_error) for call in reply.tool_calls))


@asynccontextmanager
async def session(provider, *answers, env=None, spec=None, **options):
    """The server gives `answers` in turn. The developer's own keys and addresses are hidden meanwhile."""
    with provider_server(provider, in_turn(*answers), **options) as server:
        others = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
        with patch.dict(os.environ, others | server.env | (env or {}), clear=True):
            model = open_model(spec or server.spec)
            try:
                yield Session(model, server)
            finally:
                await model.close()
        assert not server.violations, server.violations
