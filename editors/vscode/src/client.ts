/** The server's HTTP routes. */

import { setTimeout as sleep } from "node:timers/promises";
import { NotFound, Problem, Unreachable, WrongToken } from "./problem";
import type { Run, RunEntry, Setup } from "./served";

const PATIENCE_MS = 45_000; // the server holds a reply back for 20 s while a run is unchanged
const REST_MS = 150; // events come in bursts, which then cost one reply
const LONGEST_PAUSE_MS = 10_000;

export interface NewRun {
  task: string;
  project: string;
  context: string;
  follows?: string;
}

/** The address in a setting, checked so that no token is kept there or crosses a network unencrypted. */
export function serverAddress(setting: string): string {
  const refuse = (why: string) => new Problem(`The setting journeyman.serverUrl ${why}`, ["settings"]);
  const url = URL.canParse(setting) ? new URL(setting) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol)) throw refuse("must look like http://127.0.0.1:8000.");
  if (url.hash || url.search || url.username || url.password) {
    throw refuse("must hold the address alone. Take the token out: you will be asked for it.");
  }
  if (url.protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) {
    throw refuse("names another machine, so it needs https://, or a tunnel to 127.0.0.1.");
  }
  return url.href.replace(/\/+$/, "");
}

export class Client {
  readonly #headers: Record<string, string>;

  constructor(
    readonly url: string,
    token: string,
  ) {
    this.#headers = { authorization: `Bearer ${token}` };
  }

  async setup(): Promise<Setup> {
    try {
      return await this.json("/editor/setup");
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
      throw new Problem("The server is older than this extension. Upgrade Journeyman, and restart the server.");
    }
  }

  async start(run: NewRun): Promise<string> {
    return (await this.json<{ run_id: string }>("/runs", { ...run, attended: true })).run_id;
  }

  runs(project: string): Promise<RunEntry[]> {
    return this.json(`/editor/runs?${new URLSearchParams({ project })}`);
  }

  /** While the run's version is the one in `have`, the server waits for it to change. */
  run(run: string, have: string, signal: AbortSignal): Promise<Run> {
    return this.json(`/editor${route(run)}?${new URLSearchParams({ have })}`, undefined, signal);
  }

  async answer(run: string, id: string, choice: string, text?: string): Promise<void> {
    await this.call(route(run, "answers"), { id, choice, text });
  }

  async resume(run: string, raisesLimit: boolean): Promise<void> {
    await this.call(`${route(run, "resume")}?raise_limit=${raisesLimit}`, {});
  }

  async undo(run: string): Promise<void> {
    await this.call(route(run, "undo"), {});
  }

  async cancel(run: string): Promise<void> {
    await this.call(route(run, "cancel"), {});
  }

  bytes(run: string, sha256: string): Promise<Buffer> {
    return this.call(route(run, "content", sha256));
  }

  /** In UTF-8, whatever the file's own encoding is. */
  text(run: string, sha256: string): Promise<Buffer> {
    return this.call(`/editor${route(run, "text", sha256)}`);
  }

  private async json<T>(path: string, body?: object, signal?: AbortSignal): Promise<T> {
    const text = (await this.call(path, body, signal)).toString();
    try {
      return JSON.parse(text) as T;
    } catch {
      throw new Problem(`${this.url} is not a Journeyman server.`, ["settings"]);
    }
  }

  private async call(path: string, body?: object, signal?: AbortSignal): Promise<Buffer> {
    const giveUp = new AbortController();
    const abort = () => giveUp.abort();
    const timer = setTimeout(abort, PATIENCE_MS);
    signal?.addEventListener("abort", abort);
    let status: number, bytes: Buffer;
    try {
      const response = await fetch(this.url + path, {
        method: body ? "POST" : "GET",
        headers: { ...this.#headers, "content-type": "application/json" },
        body: JSON.stringify(body),
        redirect: "manual",
        signal: giveUp.signal,
      });
      [status, bytes] = [response.status, Buffer.from(await response.arrayBuffer())];
    } catch {
      throw new Unreachable(`The server at ${this.url} does not answer. Check that it is running.`, ["settings"]);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
    if (status < 300) return bytes;
    const message = refusalIn(bytes) ?? `The server at ${this.url} answered with status ${status}.`;
    if (status === 401) throw new WrongToken(message);
    if (status === 404) throw new NotFound(message);
    if (status === 500) throw new Problem(message, ["log"]);
    throw status > 500 ? new Unreachable(message) : new Problem(message);
  }
}

export interface Follower {
  /** Called again after a lost connection, since a server that was restarted has another port and token. */
  connect(): Promise<Client>;
  onRun(run: Run): void;
  onLost(): void;
}

/** Delivers a run whenever it changes, until `signal` aborts. Its end stops nothing: a terminal may undo or resume it. */
export async function follow(id: string, follower: Follower, signal: AbortSignal): Promise<void> {
  let client: Client | undefined;
  let have = "";
  let failures = 0;
  while (!signal.aborted) {
    try {
      client ??= await follower.connect();
      if (signal.aborted) return;
      const run = await client.run(id, have, signal);
      if (signal.aborted) return;
      [have, failures] = [run.version, 0];
      follower.onRun(run);
      await sleep(REST_MS);
    } catch (error) {
      if (signal.aborted) return;
      const hasNewToken = error instanceof WrongToken && have !== "";
      if (!(error instanceof Unreachable || hasNewToken)) throw error;
      [client, have] = [undefined, ""];
      follower.onLost();
      await sleep(Math.min(250 * 2 ** failures++, LONGEST_PAUSE_MS));
    }
  }
}

function route(...parts: string[]): string {
  return `/runs/${parts.map(encodeURIComponent).join("/")}`;
}

/** `plain` is there when `detail` names a flag, a route or an id. */
function refusalIn(body: Buffer): string | undefined {
  try {
    const { plain, detail } = JSON.parse(body.toString()) as { plain?: unknown; detail?: unknown };
    return [plain, detail].find((words) => typeof words === "string");
  } catch {
    return undefined;
  }
}
