/** The server's HTTP routes and its stream of events. */

import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import type { Review } from "./messages";
import { NotFound, Problem, Unreachable, WrongToken } from "./problem";

const PATIENCE_MS = 30_000;
const LONGEST_PAUSE_MS = 10_000;

export interface CardChoice {
  name: string;
  label: string;
  text: "none" | "optional" | "required";
  text_label: string;
  tone: "plain" | "primary" | "danger";
}

/** The panel shows any body but a change as the question's text. */
export type CardBody = ({ type: "change" } & Review) | { type: "text" | "plan" | "documents"; is_exact?: boolean };

export interface Question {
  id: string;
  kind: string;
  text: string;
  card: { title: string; body: CardBody; choices: CardChoice[] };
}

export interface Run {
  run_id: string;
  status: string;
  name: string;
  task: string;
  answer: string;
  steps: Record<string, { status: string; error: string | null }>;
  questions: Question[];
  notices: string[];
  review: "none" | "waiting" | "revising" | "rejected" | "approved" | "applied" | "undone";
  may_resume: boolean;
  may_undo: boolean;
}

export interface RunEntry {
  run_id: string;
  status: string;
  name: string;
  created: number;
}

/** The fields that the extension reads. Which are there depends on `type`. */
export interface RunEvent {
  seq: number;
  type: string;
  step?: string;
  steps?: { id: string; type: string; description?: string }[];
  supersedes?: string[];
  kind?: string;
  status?: string;
  name?: string;
  request?: Record<string, unknown> | null;
  question?: string;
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

  async check(): Promise<void> {
    await this.json("/about");
  }

  async start(task: string, project: string, context: string): Promise<string> {
    return (await this.json<{ run_id: string }>("/runs", { task, project, context })).run_id;
  }

  runs(project: string): Promise<RunEntry[]> {
    return this.json(`/runs?${new URLSearchParams({ project })}`);
  }

  async run(run: string): Promise<Run> {
    const found = await this.json<Run>(route(run));
    if (!found.review) throw new Problem("The server is older than this extension. Upgrade it, and restart it.");
    return found;
  }

  async answer(run: string, id: string, choice: string, text?: string): Promise<void> {
    await this.call(route(run, "answers"), { id, choice, text });
  }

  async cancel(run: string): Promise<void> {
    await this.call(route(run, "cancel"), {});
  }

  content(run: string, sha256: string): Promise<Buffer> {
    return this.call(route(run, "content", sha256));
  }

  /** Resolves when the socket closes: true if the run has ended, false if the connection was lost. */
  stream(run: string, after: number, onEvent: (event: RunEvent) => void, signal: AbortSignal): Promise<boolean> {
    const address = `${this.url.replace(/^http/, "ws")}${route(run, "stream")}?after=${after}`;
    const socket = new WebSocket(address, { headers: this.#headers, handshakeTimeout: PATIENCE_MS });
    const drop = () => socket.terminate();
    let heard = true;
    const pulse = setInterval(() => {
      // A waiting run is silent, and so is a connection that died without closing.
      if (!heard) drop();
      else if (socket.readyState === WebSocket.OPEN) socket.ping();
      heard = false;
    }, PATIENCE_MS);
    signal.addEventListener("abort", drop);
    socket.on("pong", () => (heard = true));
    socket.on("message", (data) => onEvent(JSON.parse(data.toString()) as RunEvent));
    socket.on("error", () => {}); // "close" follows, and the next HTTP call gives the reason
    return new Promise((resolve) =>
      socket.on("close", (code) => {
        clearInterval(pulse);
        signal.removeEventListener("abort", drop);
        resolve(code === 1000);
      }),
    );
  }

  private async json<T>(path: string, body?: object): Promise<T> {
    const text = (await this.call(path, body)).toString();
    try {
      return JSON.parse(text) as T;
    } catch {
      throw new Problem(`${this.url} is not a Journeyman server.`, ["settings"]);
    }
  }

  private async call(path: string, body?: object): Promise<Buffer> {
    let status: number, bytes: Buffer;
    try {
      const response = await fetch(this.url + path, {
        method: body ? "POST" : "GET",
        headers: { ...this.#headers, "content-type": "application/json" },
        body: JSON.stringify(body),
        redirect: "manual",
        signal: AbortSignal.timeout(PATIENCE_MS),
      });
      [status, bytes] = [response.status, Buffer.from(await response.arrayBuffer())];
    } catch {
      throw new Unreachable(`The server at ${this.url} does not answer. Check that it is running.`, ["settings"]);
    }
    if (status < 300) return bytes;
    const kind = status >= 500 ? Unreachable : status === 401 ? WrongToken : status === 404 ? NotFound : Problem;
    throw new kind(detail(bytes) ?? `The server at ${this.url} answered with status ${status}.`);
  }
}

export interface Follower {
  /** Called before each attempt, since a server that was restarted has another port and token. */
  connect(): Promise<Client>;
  onEvent(event: RunEvent): void;
  onLost(): void;
}

/** Delivers each of a run's events once and in order, across lost connections, until it ends or `signal` aborts. */
export async function follow(run: string, follower: Follower, signal: AbortSignal): Promise<void> {
  let after = 0;
  let failures = 0;
  const deliver = (event: RunEvent) => {
    [after, failures] = [event.seq, 0];
    if (!signal.aborted) follower.onEvent(event);
  };
  while (!signal.aborted) {
    try {
      const client = await follower.connect();
      if (signal.aborted || (await client.stream(run, after, deliver, signal))) return;
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
    }
    if (signal.aborted) return;
    follower.onLost();
    await sleep(Math.min(250 * 2 ** failures++, LONGEST_PAUSE_MS));
  }
}

function route(...parts: string[]): string {
  return `/runs/${parts.map(encodeURIComponent).join("/")}`;
}

function detail(body: Buffer): string | undefined {
  try {
    const { detail } = JSON.parse(body.toString()) as { detail?: unknown };
    return typeof detail === "string" ? detail : undefined;
  } catch {
    return undefined;
  }
}
