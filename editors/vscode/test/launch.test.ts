import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isAlive, launch, renew, stop } from "../src/launch";

const LISTENS = `console.log("a wrapper's greeting");
  console.log(JSON.stringify({ url: "http://127.0.0.1:1/", token: "secret", pid: process.pid }));
  setInterval(() => console.log("more"), 20);`;

function program(t: TestContext, code: string) {
  const cwd = mkdtempSync(join(tmpdir(), "journeyman-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  return { command: process.execPath, args: ["-e", code], cwd, log: join(cwd, "server.log"), graceMs: 2000 };
}

test("a server lives while its lease is renewed, and stops when it is not", { timeout: 30_000 }, async (t) => {
  const server = await launch(program(t, LISTENS));
  for (let beat = 0; beat < 30; beat++) assert.ok(await sleep(100, renew(server)));
  while (isAlive(server.pid)) await sleep(50, undefined, { signal: t.signal });
  assert.equal(renew(server), false);
});

test("a server can be stopped, and its token is in no file", async (t) => {
  const given = { ...program(t, LISTENS), graceMs: undefined };
  const server = await launch(given);
  assert.deepEqual([server.url, server.token], ["http://127.0.0.1:1", "secret"]);
  assert.deepEqual(
    readdirSync(given.cwd).map((name) => readFileSync(join(given.cwd, name), "utf8")),
    ["", ""],
  );
  await stop(server);
  assert.equal(isAlive(server.pid), false);
});

test("a program that is missing, or that fails, is explained", async (t) => {
  const failing = program(t, 'console.error("Last words"); process.exit(1)');
  await assert.rejects(launch(failing), /did not start\.\nLast words/);
  await assert.rejects(
    launch({ ...failing, command: join(failing.cwd, "absent") }),
    /not found. Set journeyman.command/,
  );
  await assert.rejects(launch({ ...failing, command: failing.log }), /cannot be run \(EACCES\)/);
});
