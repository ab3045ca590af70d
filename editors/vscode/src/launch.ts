/** Starts a server under a keeper (keeper.ts), and holds or ends its lease. */

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Problem } from "./problem";

export const GRACE_MS = 60_000;
const START_MS = 50_000; // within the grace time: nothing renews a lease before its server listens
const INSTALL = 'In a clone of Journeyman, run:\npip install ".[server]"';

export interface Launched {
  url: string;
  token: string;
  pid: number;
  lease: string;
  /** The program and its arguments. */
  line?: string[];
}

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  /** Takes the server's standard error. The token comes on standard output, which is never stored. */
  log: string;
  graceMs?: number;
}

export async function launch({ command, args, cwd, log, graceMs = GRACE_MS }: Launch): Promise<Launched> {
  mkdirSync(dirname(log), { recursive: true, mode: 0o700 });
  const lease = join(dirname(log), `${randomUUID()}.lease`);
  writeFileSync(lease, "");
  const errors = openSync(log, "w", 0o600);
  const keeper = spawn(process.execPath, [join(__dirname, "keeper.js"), lease, `${graceMs}`, command, ...args], {
    cwd,
    env: { ...process.env, ELECTRON_RUN_AS_NODE: "1" },
    detached: true,
    stdio: ["ignore", "pipe", errors],
  });
  closeSync(errors);
  keeper.unref();
  keeper.on("error", () => {}); // its output then ends, which is handled below
  const lines = createInterface({ input: keeper.stdout! });
  let late = false;
  const timer = setTimeout(() => ((late = true), lines.close()), START_MS);
  try {
    for await (const printed of lines) {
      const { url, token, pid, unstartable } = parse(printed);
      if (url && token && pid) return { url: url.replace(/\/$/, ""), token, pid, lease, line: [command, ...args] };
      if (unstartable) {
        const what = unstartable === "ENOENT" ? "was not found" : `cannot be run (${unstartable})`;
        const fix = `Set journeyman.command to its full path.\nNot installed yet? ${INSTALL}`;
        throw new Problem(`The program "${command}" ${what}. ${fix}`, ["settings"]);
      }
    }
  } finally {
    clearTimeout(timer);
    keeper.stdout?.destroy();
  }
  rmSync(lease, { force: true });
  const said = readFileSync(log, "utf8").trim().split("\n").slice(-4).join("\n").slice(-1000);
  const headline = late ? `The server did not start within ${START_MS / 1000} seconds.` : "The server did not start.";
  throw new Problem(`${headline}\n${said}`.trim(), ["settings", "log"]);
}

/** Keeps the server for another grace time. False if it has stopped, when its port may belong to anyone. */
export function renew(server: Launched): boolean {
  try {
    utimesSync(server.lease, new Date(), new Date());
  } catch {
    return false;
  }
  return isAlive(server.pid);
}

/** The keeper does the stopping: a remembered pid may belong to another process by now. */
export async function stop(server: Launched): Promise<void> {
  if (!renew(server)) return;
  rmSync(server.lease, { force: true });
  for (let tries = 0; tries < 200 && isAlive(server.pid); tries++) await sleep(100);
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function parse(line: string): Partial<Launched & { unstartable: string }> {
  try {
    return (JSON.parse(line) as object | null) ?? {};
  } catch {
    return {}; // a wrapper script may print something first
  }
}
