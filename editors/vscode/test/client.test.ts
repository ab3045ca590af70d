import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { Client, follow, serverAddress } from "../src/client";
import { NotFound, Problem, Unreachable, WrongToken } from "../src/problem";
import type { Run } from "../src/served";

async function serve(t: TestContext, listener?: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return { server, client: new Client(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, "secret") };
}

test("a run is followed past its end and across a lost connection, with the token in a header", async (t) => {
  const asked: string[] = [];
  const { client } = await serve(t, (request, response) => {
    asked.push(`${request.url} ${request.headers.authorization}`);
    if (asked.length === 2) request.socket.destroy();
    else response.end(JSON.stringify({ version: `v${asked.length}`, has_ended: true }));
  });
  const seen: string[] = [];
  const stopping = new AbortController();
  const onRun = ({ version }: Run) => {
    seen.push(version);
    if (version === "v4") stopping.abort();
  };
  const connect = async () => {
    seen.push("connect");
    return client;
  };
  await follow("r", { connect, onRun, onLost: () => seen.push("lost") }, stopping.signal);
  assert.deepEqual(seen, ["connect", "v1", "lost", "connect", "v3", "v4"]);
  assert.deepEqual(
    asked,
    ["", "v1", "", "v3"].map((have) => `/editor/runs/r?have=${have} Bearer secret`),
  );
});

test("following stops when it is told to, and at a problem that waiting cannot cure", async (t) => {
  const stopping = new AbortController();
  const { client } = await serve(t, () => stopping.abort()); // and never replies
  const follower = { connect: async () => client, onRun: () => assert.fail("run"), onLost: () => assert.fail("lost") };
  await follow("r", follower, stopping.signal);
  const refused = { ...follower, connect: () => Promise.reject(new Problem("no program")) };
  await assert.rejects(follow("r", refused, new AbortController().signal), /no program/);
});

test("a server without the editor's routes is said to be older", async (t) => {
  const { client } = await serve(t, (_, response) => response.writeHead(404).end('{"detail": "Not Found"}'));
  await assert.rejects(client.setup(), /older than this extension/);
});

test("a refusal carries the server's plain sentence, and says whether to try again", async (t) => {
  const { server, client } = await serve(t, (request, response) => {
    response.writeHead(Number(request.url?.split("/")[2]), { location: "/runs/200" });
    response.end('{"detail": "See --flag.", "plain": "Because."}');
  });
  const kinds = { 302: Problem, 401: WrongToken, 404: NotFound, 429: Problem, 503: Unreachable };
  for (const [status, kind] of Object.entries(kinds)) {
    await assert.rejects(
      client.undo(status),
      (error: Error) => error.message === "Because." && error.constructor === kind,
    );
  }
  server.close().closeAllConnections();
  await assert.rejects(client.undo("200"), Unreachable);
});

test("an address holds no token, and is encrypted unless it is this machine", () => {
  assert.equal(serverAddress("http://localhost:8000/"), "http://localhost:8000");
  assert.equal(serverAddress("https://example.org/agent/"), "https://example.org/agent");
  assert.throws(() => serverAddress("localhost:8000"), /must look like/);
  assert.throws(() => serverAddress("http://127.0.0.1.example.org"), /needs https/);
  for (const address of ["http://127.0.0.1:1/#token=secret", "https://me:secret@example.org"]) {
    assert.throws(
      () => serverAddress(address),
      ({ message }: Error) => /token out/.test(message) && !/secret/.test(message),
    );
  }
});
