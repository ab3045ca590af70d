"""The tool that makes HTTP requests."""

import asyncio
import json
import mimetypes
import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from agent.documents.text import read_text
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError, OutcomeUnknownError
from agent.tools.base import Continuation, ToolQuestion, ToolResult
from agent.tools.builtin import BuiltinTool, text
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import current_context
from agent.tools.pages import page_text

if TYPE_CHECKING:
    import httpx2

MOST_REDIRECTS = 10
ERROR_CHARACTERS = 500
# The only headers that follow a redirect to another host: any other could be a credential.
HARMLESS_HEADERS = {"accept", "accept-language", "content-type", "user-agent"}
SECRET_HEADER = re.compile("auth|cookie|key|token|secret", re.IGNORECASE)


class HttpRequestTool(BuiltinTool):
    name = "http_request"
    conduct = Conduct(Does.ACTS, Gives.WEB_PAGE)
    description = "Fetch a web page as text, or call an HTTP API. The user is asked first."
    volatile = True
    seconds = 60.0  # for the whole call
    most_bytes = 10 * 2**20  # after decompression
    properties: ClassVar = {
        "method": text("GET (the default), POST, PUT, PATCH, DELETE or HEAD"),
        "url": text("Starts with https:// or http://"),
        "headers": {"type": "object", "additionalProperties": {"type": "string"}},
        "body": {"anyOf": [{"type": "string"}, {"type": "object"}, {"type": "array", "items": {}}, {"type": "null"}]},
    }
    required = ("url",)

    def is_repeatable(self, arguments: dict[str, Any]) -> bool:
        return arguments.get("method", "GET").upper() in ("GET", "HEAD")

    def ask_first(self, arguments: dict[str, Any]) -> ToolQuestion | None:
        if current_context().trusted:
            return None
        try:
            request = _request(**arguments)
        except InputError:
            return None  # the call fails with the same error
        lines = [f"{request.method} {request.url.copy_with(userinfo=b'')}"]
        for name, value in (arguments.get("headers") or {}).items():
            lines.append(f"{name}: {'[hidden]' if SECRET_HEADER.search(name) else value}")
        if request.content:
            lines += ["", request.content.decode()]
        return ToolQuestion("\n".join(lines), scope=f"{self.name} {request.url.netloc.decode()}")

    async def perform(
        self, method: str = "GET", url: str = "", headers: dict[str, str] | None = None, body: Any = None
    ) -> ToolResult:
        import httpx2

        request = _request(method, url, headers, body)
        host = request.url.netloc.decode()
        timeout = httpx2.Timeout(None, connect=self.seconds / 3)  # told apart, as nothing has been sent by then
        replies: list[httpx2.Response] = []
        may_have_arrived = False
        try:
            async with asyncio.timeout(self.seconds), httpx2.AsyncClient(timeout=timeout) as client:
                result = await self._follow(client, request, headers or {}, body, replies)
            if result.success or self.is_repeatable({"method": method}) or _is_refusal(replies):
                return result
            problem = str(result.error)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            problem = f"Cannot connect to {host}: {str(error) or 'no answer'}. Check the address and the network."
        except (httpx2.LocalProtocolError, httpx2.InvalidURL):
            problem = "The request is not valid HTTP. Check its method, headers and address."
        except (TimeoutError, httpx2.HTTPError) as error:
            cause = f"within {self.seconds:g} seconds" if isinstance(error, TimeoutError) else f"({error})"
            problem, may_have_arrived = f"{host} gave no complete reply {cause}.", True
        except (JourneymanError, OSError) as error:
            problem = str(error)
        if (may_have_arrived or replies) and not self.is_repeatable({"method": method}):
            raise OutcomeUnknownError(problem)
        raise InputError(problem)

    async def _follow(
        self,
        client: "httpx2.AsyncClient",
        request: "httpx2.Request",
        headers: dict[str, str],
        body: Any,
        replies: list["httpx2.Response"],
    ) -> ToolResult:
        """Each reply is added to `replies` as it begins, so that after a failure the caller knows how far this got."""
        for _ in range(MOST_REDIRECTS + 1):
            response = await client.send(request, stream=True)
            replies.append(response)
            try:
                if (following := response.next_request) is None:
                    return await _result(response, await self._download(response))
            finally:
                await response.aclose()
            if not _same_site(request.url, following.url):
                url = str(following.url.copy_with(userinfo=b""))
                arguments: dict[str, Any] = {"method": following.method, "url": url}
                if kept := {name: value for name, value in headers.items() if name.lower() in HARMLESS_HEADERS}:
                    arguments["headers"] = kept
                if body is not None and following.method not in ("GET", "HEAD"):
                    arguments["body"] = body
                return Continuation(True, f"Redirected to {url}", arguments=arguments)
            request = following
        raise InputError(f"{request.url.host} redirected more than {MOST_REDIRECTS} times.")

    async def _download(self, response: "httpx2.Response") -> bytes:
        from agent.engine.http_replies import watch  # loads httpx2, which the first prompt does without

        size = 0

        def count(piece: bytes) -> None:
            nonlocal size
            size += len(piece)
            if size > self.most_bytes:
                raise InputError(
                    f"The reply (status {response.status_code}) is over the limit of {self.most_bytes >> 20} MiB. "
                    "Ask for less, or download the file and give it as an input."
                )

        watch(response, count)
        return await response.aread()


def _is_refusal(replies: list["httpx2.Response"]) -> bool:
    """Whether the request itself was turned down. After a 5xx, or an error on a page that it led to, it may be done."""
    *redirects, last = replies
    was_passed_on = all(reply.status_code in (307, 308) for reply in redirects)
    return was_passed_on and last.is_client_error


def _request(
    method: str = "GET", url: str = "", headers: dict[str, str] | None = None, body: Any = None
) -> "httpx2.Request":
    """Parsed by the library that will send it, so that the host in the question is the host that is called."""
    import httpx2

    content = {"content": body} if isinstance(body, str) else {"json": body}
    try:
        sent = httpx2.Headers({"User-Agent": "Journeyman", "Accept": "*/*"})
        sent.update(headers or {})
        request = httpx2.Request(method.upper(), url.strip(), headers=sent, **content)
    except (httpx2.InvalidURL, ValueError) as error:
        raise InputError(f"The request cannot be sent: {error}") from error
    if request.url.scheme not in ("http", "https") or not request.url.host or (request.url.port or 0) >= 2**16:
        raise InputError(f"'{url}' is not a web address. It must start with https:// or http:// and name a host.")
    return request


def _same_site(old: "httpx2.URL", new: "httpx2.URL") -> bool:
    upgraded = (old.scheme, new.scheme, old.port) == ("http", "https", None)
    return old.netloc == new.netloc and (old.scheme == new.scheme or upgraded)


async def _result(response: "httpx2.Response", content: bytes) -> ToolResult:
    status = f"{response.status_code} {response.reason_phrase}".strip()
    if response.status_code >= 400:
        said = await _readable(response, content)
        said = said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
        return ToolResult(False, error=f"HTTP {status} from {response.url.host}. {said[:ERROR_CHARACTERS]}".strip())
    if response.request.method == "HEAD":
        shown = (f"{name}: {value}" for name, value in response.headers.items() if not SECRET_HEADER.search(name))
        return ToolResult(True, "\n".join([status, *shown]))
    return ToolResult(True, await _readable(response, content) if content else status)


async def _readable(response: "httpx2.Response", content: bytes) -> Any:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind in ("text/html", "application/xhtml+xml"):
        return await page_text(content, response.charset_encoding, str(response.url.copy_with(userinfo=b"")))
    return await in_thread(_as_data, response, content, kind)


def _as_data(response: "httpx2.Response", content: bytes, kind: str) -> Any:
    if kind.endswith("json"):
        try:
            return json.loads(content, parse_constant=str)
        except (ValueError, RecursionError):
            pass
    if response.charset_encoding:
        return content.decode(response.encoding or "utf-8", errors="replace")

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"reply{mimetypes.guess_extension(kind) or ''}")
        path.write_bytes(content)
        try:
            return read_text(path, current_context().reading)
        except InputError:
            return f"[{len(content):,} bytes of {kind or 'an unknown type'}, which cannot be read as text]"
