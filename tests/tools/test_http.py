import gzip
import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agent.errors import OutcomeUnknownError
from agent.tools.base import Continuation
from agent.tools.http import HttpRequestTool
from tests.support.tool_calls import Workplace

HTTP = HttpRequestTool()


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.headers, body))
        if self.path == "/hang":
            self.server.closing.wait()
            return
        status, headers, content = self.server.routes[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(content)

    do_GET = do_POST = do_HEAD = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.routes, server.seen, server.closing = {}, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def work(tmp_path):
    return Workplace(tmp_path)


def test_asks_for_each_host_and_shows_the_request(work, server):
    ask = work.ask(HTTP, method="post", url=f"{server.url}/a?b=1", headers={"X-Api-Key": "made-up"}, body="hello")
    assert ask.text == f"POST {server.url}/a?b=1\nX-Api-Key: [hidden]\n\nhello"
    assert ask.scope == f"http_request 127.0.0.1:{server.server_port}"
    assert work.ask(HTTP, url=server.url.replace("//", "//looks-like-a-host@")).scope == ask.scope
    assert not server.seen
    assert [HTTP.is_repeatable({"method": method}) for method in ("get", "HEAD", "POST")] == [True, True, False]


async def test_json_goes_out_and_comes_back(work, server):
    server.routes["/"] = (201, {"Content-Type": "application/json"}, b'{"id": 7}')
    assert await work.output(HTTP, method="POST", url=server.url, body={"a": "é"}) == {"id": 7}
    method, headers, body = server.seen[0]
    assert (method, headers["Content-Type"], json.loads(body)) == ("POST", "application/json", {"a": "é"})
    assert (await work.output(HTTP, method="HEAD", url=server.url)).startswith("201 Created\n")


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        (
            "text/html",
            b'<meta charset="latin-1"><script>var x</script><h1>Caf\xe9</h1><p>See <a href="/more">more</a></p>',
            "# Café\n\nSee [more](URL/more)",
        ),
        ("text/html", b"<div>" * 3000 + b"deep", "deep"),
        ("text/plain; charset=latin-1", b"caf\xe9", "café"),
        ("text/csv", b"a,b\n1,2\n", "a,b\n1,2\n"),
        ("application/json", b"{broken", "{broken"),
        ("image/png", b"\x89PNG\r\n\x1a\n\0\0", "[10 bytes of image/png, which cannot be read as text]"),
    ],
    ids=["page", "deep page", "charset", "csv", "broken json", "image"],
)
async def test_replies_become_readable(work, server, kind, content, expected):
    server.routes["/"] = (200, {"Content-Type": kind}, content)
    assert await work.output(HTTP, url=server.url) == expected.replace("URL", server.url)


async def test_an_error_status_fails_with_the_reason(work, server):
    server.routes["/"] = (404, {"Content-Type": "text/html"}, b"<p>No such report</p>")
    assert await work.error(HTTP, url=server.url) == "HTTP 404 Not Found from 127.0.0.1. No such report"


async def test_redirects_within_a_host_are_followed_up_to_a_limit(work, server):
    server.routes = {"/": (302, {"Location": "/b"}, b""), "/b": (200, {}, b"end"), "/c": (302, {"Location": "/c"}, b"")}
    assert await work.output(HTTP, url=server.url) == "end"
    assert "more than 10 times" in await work.error(HTTP, url=f"{server.url}/c")


@pytest.mark.parametrize(("status", "kept"), [(302, {"method": "GET"}), (307, {"method": "POST", "body": "text"})])
async def test_a_redirect_to_another_host_is_a_new_call_without_credentials(work, server, status, kept):
    with serving() as other:
        server.routes["/"] = (status, {"Location": f"{other.url}/next"}, b"")
        headers = {"Authorization": "Bearer made-up", "X-Custom": "made-up", "Accept": "text/csv"}
        result = await work.call(HTTP, method="POST", url=server.url, headers=headers, body="text")
        assert isinstance(result, Continuation)
        assert result.arguments == {"url": f"{other.url}/next", "headers": {"Accept": "text/csv"}, **kept}
        assert not other.seen
        assert work.ask(HTTP, **result.arguments).scope != work.ask(HTTP, url=server.url).scope


async def test_the_size_limit_counts_decompressed_bytes(work, server):
    server.routes["/"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(b"0" * 11 * 2**20, 1))
    assert "over the limit of 10 MiB" in await work.error(HTTP, url=server.url)


async def test_no_reply_in_time_fails_a_get_and_leaves_a_post_unknown(work, server):
    tool = HttpRequestTool()
    tool.seconds = 0.3
    assert "within 0.3 seconds" in await work.error(tool, url=f"{server.url}/hang")
    with pytest.raises(OutcomeUnknownError):
        await work.call(tool, method="POST", url=f"{server.url}/hang")


async def test_bad_requests_are_explained(work, server, tmp_path):
    for url in (tmp_path.as_uri(), "report.html", "http://"):
        assert work.ask(HTTP, url=url) is None
        assert "not a web address" in await work.error(HTTP, url=url)
    assert "not valid HTTP" in await work.error(HTTP, url=server.url, headers={"A": "b\r\nC: d"})
    assert not server.seen
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "Cannot connect" in await work.error(HTTP, url=f"http://127.0.0.1:{closed.getsockname()[1]}")
