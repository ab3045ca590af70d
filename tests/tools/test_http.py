import gzip
import itertools
import json
import socket

import pytest

from agent.errors import OutcomeUnknownError
from agent.tools import pages
from agent.tools.base import Continuation
from agent.tools.http import HttpRequestTool
from tests.support.pages import serving
from tests.support.tool_calls import Workplace

HTTP = HttpRequestTool()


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


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/500", "HTTP 500"),
        ("/503", "HTTP 503"),
        ("/drop", "no complete reply"),
        ("/half", "no complete reply"),
        ("/endless", "over the limit of 10 MiB"),
        ("/endless-error", "over the limit of 10 MiB"),
        ("/receipt", "HTTP 404"),
        ("/packed-twice", "compressed more than once"),
    ],
)
async def test_what_may_have_been_carried_out_fails_a_get_and_leaves_a_post_unknown(work, server, path, message):
    server.routes = {
        "/500": (500, {}, b"oops"),
        "/503": (503, {}, b""),
        "/half": (200, {"Content-Length": "100"}, b"half"),
        "/endless": (200, {}, itertools.repeat(b"x" * 2**16)),
        "/endless-error": (500, {}, itertools.repeat(b"x" * 2**16)),
        "/receipt": (303, {"Location": "/404"}, b""),
        "/404": (404, {}, b""),
        "/packed-twice": (200, {"Content-Encoding": "gzip, gzip"}, gzip.compress(gzip.compress(b"x"))),
    }
    assert message in await work.error(HTTP, url=server.url + path)
    with pytest.raises(OutcomeUnknownError, match=message):
        await work.call(HTTP, method="POST", url=server.url + path)


async def test_a_post_that_is_refused_is_a_plain_failure(work, server):
    server.routes = {"/": (307, {"Location": "/pay"}, b""), "/pay": (422, {}, b"No such account")}
    assert "No such account" in await work.error(HTTP, method="POST", url=server.url)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "Cannot connect" in await work.error(HTTP, method="POST", url=url)


async def test_a_page_too_costly_to_lay_out_is_given_as_plain_text(work, server, monkeypatch):
    monkeypatch.setattr(pages, "SECONDS", 1)
    page = b"<script>var x</script><p>Start</p>" + b"<i></i>" * 200_000 + b"End"
    server.routes["/"] = (200, {"Content-Type": "text/html"}, page)
    assert await work.output(HTTP, url=server.url) == f"{pages.PLAIN_NOTE}\n\nStart\nEnd"


async def test_bad_requests_are_explained(work, server, tmp_path):
    for url in (tmp_path.as_uri(), "report.html", "http://"):
        assert work.ask(HTTP, url=url) is None
        assert "not a web address" in await work.error(HTTP, url=url)
    assert "not valid HTTP" in await work.error(HTTP, url=server.url, headers={"A": "b\r\nC: d"})
    assert not server.seen
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "Cannot connect" in await work.error(HTTP, url=f"http://127.0.0.1:{closed.getsockname()[1]}")
