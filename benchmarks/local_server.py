"""Serves the embedded model as an OpenAI-compatible chat endpoint on loopback, so that a peer gets the very same model.

    python -m benchmarks.local_server [--model REPO_OR_PATH] [--port 8089]

It prints its base URL. It takes text, `max_tokens` and `stop`, and refuses tools, formats and streaming. Sampling
options are ignored: every client gets the settings that Journeyman gets.
"""

import argparse
import asyncio
import json
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Any

from agent.errors import JourneymanError
from agent.models.base import ContextOverflowError, Message, Reply, Request, UserMessage
from agent.models.embedded import EmbeddedModel

LARGEST_BODY = 1 << 22


class Silent:
    def text(self, delta: str) -> None:
        pass

    def retry(self, reason: str, delay: float) -> None:
        pass


def to_request(body: dict[str, Any], max_output: int) -> Request:
    if unsupported := [name for name in ("tools", "response_format", "stream") if body.get(name)]:
        raise ValueError(f"This server does not take {', '.join(unsupported)}.")
    system: list[str] = []
    messages: list[Message] = []
    for message in body["messages"]:
        content = message["content"] or ""
        text = content if isinstance(content, str) else "\n".join(part["text"] for part in content)
        if message["role"] in ("system", "developer"):
            system.append(text)
        else:
            messages.append(Reply(text) if message["role"] == "assistant" else UserMessage(text))
    max_tokens = body.get("max_completion_tokens") or body.get("max_tokens") or max_output
    return Request("\n\n".join(system), messages, int(max_tokens))


async def chat(model: EmbeddedModel, body: dict[str, Any]) -> dict[str, Any]:
    request = to_request(body, (await model.traits()).max_output)
    stop = body.get("stop") or []
    reply = await model.complete(replace(request, stop_at=[stop] if isinstance(stop, str) else stop), Silent())
    read, written = reply.usage.input_tokens, reply.usage.output_tokens
    message = {"role": "assistant", "content": reply.text}
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model.spec,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop" if reply.stop == "end" else "length"}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


async def answer(model: EmbeddedModel, head: str, body: bytes) -> tuple[int, dict[str, Any]]:
    try:
        if not head.startswith("post /v1/chat/completions "):
            return 404, {"error": {"message": "Only POST /v1/chat/completions is served."}}
        return 200, await chat(model, json.loads(body))
    except ContextOverflowError as error:
        return 400, {"error": {"message": str(error), "code": "context_length_exceeded"}}
    except JourneymanError as error:
        return 500, {"error": {"message": str(error)}}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        return 400, {"error": {"message": f"Bad request: {error!r}"}}


async def handle(model: EmbeddedModel, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").lower()
            length = int(head.partition("\r\ncontent-length:")[2].partition("\r\n")[0] or 0)
            work = asyncio.create_task(answer(model, head, await reader.readexactly(min(length, LARGEST_BODY))))
            # A client that has timed out must not keep the cores busy during the next case.
            gone = asyncio.create_task(reader.read(1))
            _, pending = await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
            for task in pending:
                task.cancel()
            if work not in pending:
                status, payload = work.result()
                content = json.dumps(payload).encode()
                writer.write(
                    f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Type: application/json\r\n"
                    f"Content-Length: {len(content)}\r\nConnection: close\r\n\r\n".encode()
                    + content
                )
                await writer.drain()
    finally:
        writer.close()


async def serve(reference: str | None, port: int) -> None:
    model = EmbeddedModel(reference)
    await model.traits()
    try:
        async with await asyncio.start_server(partial(handle, model), "127.0.0.1", port) as server:
            print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
            await server.serve_forever()
    finally:
        await model.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", help="a hub repository, folder or GGUF file (default: as `--model local`)")
    parser.add_argument("--port", type=int, default=8089, help="0 picks a free one")
    options = parser.parse_args()
    try:
        asyncio.run(serve(options.model, options.port))
    except (JourneymanError, OSError) as error:
        raise SystemExit(str(error)) from None
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
