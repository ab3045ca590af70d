/**
 * A process between the editor and a server that it started: keeper.js LEASE GRACE_MS COMMAND ARGUMENT...
 *
 * An extension cannot tell a reload from a closed window, and is told nothing of a crash. So the server outlives the
 * extension, and this stops it when the lease file is removed, or when no window has touched it for the grace time.
 */

import { spawn } from "node:child_process";
import { rmSync, statSync } from "node:fs";

const TICKS = 120; // counted, not timed, so that a laptop's sleep is not taken for a closed window
const KILL_AFTER_MS = 15_000;

const [lease = "", grace, command = "", ...args] = process.argv.slice(2);
const { ELECTRON_RUN_AS_NODE: _, ...env } = process.env;
const server = spawn(command, args, { env, stdio: ["ignore", "pipe", "inherit"] });

process.stdout.on("error", () => {}); // the window that read it has gone
server.stdout.on("data", (chunk: Buffer) => process.stdout.write(chunk));
server.on("error", (error: NodeJS.ErrnoException) => {
  process.stdout.write(`${JSON.stringify({ unstartable: error.code })}\n`, leave);
});
server.on("exit", () => setTimeout(leave, 50)); // time to pass on its last words
process.on("SIGTERM", stop);

let touched: number | undefined;
let quiet = 0;
const watch = setInterval(
  () => {
    const now = statSync(lease, { throwIfNoEntry: false })?.mtimeMs;
    quiet = now === touched ? quiet + 1 : 0;
    touched = now;
    if (now === undefined || quiet >= TICKS) stop();
  },
  Number(grace) / TICKS,
);

function stop(): void {
  clearInterval(watch);
  rmSync(lease, { force: true });
  server.kill();
  setTimeout(() => server.kill("SIGKILL"), KILL_AFTER_MS);
}

function leave(): void {
  rmSync(lease, { force: true });
  process.exit();
}
