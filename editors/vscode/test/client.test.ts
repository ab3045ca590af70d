import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { WebSocketServer } from "ws";
import { Client, follow, serverAddress } from "../src/client";
import { NotFound, Problem, Unreachable, WrongToken } from "../src/problem";

async function serve(t: TestContext, listener?: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return { server, client: new Client(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, "secret") };
}

test("a stream that keeps dropping delivers every event once, with the token in a header", async (t) => {
  const { server, client } = await serve(t);
  const asked: string[] = [];
  new WebSocketServer({ server }).on("connection", (socket, request) => {
    asked.push(`${request.url} ${request.headers.authorization}`);
    const after = Number(request.url?.split("=")[1]);
    socket.send(JSON.stringify({ seq: after + 1 }));
    socket.send(JSON.stringify({ seq: after + 2 }), () =>
      after ? socket.close(after > 2 ? 1000 : 1012) : socket.terminate(),
    );
  });
  const seen: (number | string)[] = [];
  let attempts = 0;
  const connect = async () => (attempts++ ? client : Promise.reject(new Unreachable("not yet")));
  const follower = { connect, onEvent: ({ seq }: { seq: number }) => seen.push(seq), onLost: () => seen.push("lost") };
  await follow("r", follower, new AbortController().signal);
  assert.deepEqual(seen, ["lost", 1, 2, "lost", 3, 4, "lost", 5, 6]);
  assert.deepEqual(
    asked,
    [0, 2, 4].map((after) => `/runs/r/stream?after=${after} Bearer secret`),
  );
});

test("following stops when it is told to, and at a problem that waiting cannot cure", async (t) => {
  const { server, client } = await serve(t);
  new WebSocketServer({ server }).on("connection", (socket) => socket.send('{"seq": 1}'));
  const stopping = new AbortController();
  const follower = { connect: async () => client, onEvent: () => stopping.abort(), onLost: () => assert.fail("lost") };
  await follow("r", follower, stopping.signal);
  const refused = { ...follower, connect: () => Promise.reject(new Problem("no program")) };
  await assert.rejects(follow("r", refused, new AbortController().signal), /no program/);
});

test("a refusal carries the server's sentence, and says whether to try again", async (t) => {
  const { server, client } = await serve(t, (request, response) => {
    response.writeHead(Number(request.url?.split("/")[2]), { location: "/runs/200" }).end('{"detail": "Because."}');
  });
  const kinds = { 302: Problem, 401: WrongToken, 404: NotFound, 429: Problem, 503: Unreachable };
  for (const [status, kind] of Object.entries(kinds)) {
    await assert.rejects(
      client.run(status),
      (error: Error) => error.message === "Because." && error.constructor === kind,
    );
  }
  server.close().closeAllConnections();
  await assert.rejects(client.run("200"), Unreachable);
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
