/** A folder's server: the configured one, the one started before, or a new one. Tokens stay in SecretStorage. */

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";
import { unescape } from "node:querystring";
import { isDeepStrictEqual, promisify } from "node:util";
import * as vscode from "vscode";
import { Client, serverAddress } from "./client";
import { GRACE_MS, launch, type Launched, renew, stop } from "./launch";
import { Problem, WrongToken } from "./problem";
import type { Setup } from "./served";

const MOST_STARTS = 3; // in one grace time; a server that keeps dying is not started for ever

export class Servers implements vscode.Disposable {
  private readonly held = new Map<string, Launched>();
  private readonly connecting = new Map<string, Promise<Client>>();
  private readonly heartbeat = setInterval(() => this.held.forEach(renew), GRACE_MS / 12);
  private starts: number[] = [];

  constructor(private readonly extension: vscode.ExtensionContext) {}

  /** Whether the extension starts the servers, which then have the folder's settings and this user's files. */
  get areOwn(): boolean {
    return !configuredAddress();
  }

  /** Calls that overlap share one attempt, so they never start two servers or ask for a token twice. */
  connect(folder: string): Promise<Client> {
    const attempt = () => (this.areOwn ? this.own(folder) : this.configured(configuredAddress()));
    return this.connecting.get(folder) ?? this.share(folder, attempt());
  }

  /** For new work. A server reads its settings as it starts, so one whose settings have changed is replaced first. */
  async current(folder: string): Promise<{ client: Client; setup: Setup }> {
    if (this.areOwn) {
      const server = await this.known(folder);
      if (server && !isDeepStrictEqual(server.line, commandLine(folder))) await this.restart(folder);
    }
    let client = await this.connect(folder);
    const setup = await client.setup();
    if (!setup.is_stale || !this.areOwn) return { client, setup };
    client = await this.restart(folder);
    return { client, setup: await client.setup() };
  }

  async restart(folder: string): Promise<Client> {
    if (!this.areOwn) return this.connect(folder);
    const earlier = this.connecting.get(folder);
    const replace = async () => {
      await earlier?.catch(() => {});
      const server = await this.known(folder);
      this.starts = [];
      if (server) await stop(server);
      return this.own(folder);
    };
    return this.share(folder, replace());
  }

  /** What `journeyman trust` does in the folder's terminal. */
  async trust(folder: string): Promise<void> {
    try {
      await promisify(execFile)(program(), ["trust"], { cwd: folder });
    } catch (error) {
      const { stderr, message } = error as Error & { stderr?: string };
      throw new Problem(`The folder is still not trusted. ${stderr?.trim() || message}`);
    }
  }

  log(folder: string): string {
    const name = createHash("sha256").update(folder).digest("hex").slice(0, 16);
    return join(this.extension.globalStorageUri.fsPath, `server-${name}.log`);
  }

  dispose(): void {
    clearInterval(this.heartbeat);
  }

  private share(folder: string, attempt: Promise<Client>): Promise<Client> {
    const shared: Promise<Client> = attempt.finally(() => {
      if (this.connecting.get(folder) === shared) this.connecting.delete(folder);
    });
    this.connecting.set(folder, shared);
    return shared;
  }

  private async configured(setting: string): Promise<Client> {
    const url = serverAddress(setting);
    const { secrets } = this.extension;
    const key = `token:${url}`; // a token only ever goes to the address that it was given for
    const stored = await secrets.get(key);
    const token = stored ?? (await askForToken(url));
    const client = new Client(url, token);
    try {
      await client.setup();
    } catch (error) {
      if (!(error instanceof WrongToken)) throw error;
      if (!stored) throw new Problem(`The server at ${url} refused that token. Use the one that it printed.`);
      await secrets.delete(key);
      return this.configured(setting);
    }
    if (!stored) await secrets.store(key, token);
    return client;
  }

  private async own(folder: string): Promise<Client> {
    let server = await this.known(folder);
    if (!server || !renew(server)) {
      server = await this.start(folder);
      await this.extension.secrets.store(`server:${folder}`, JSON.stringify(server));
    }
    this.held.set(folder, server);
    return new Client(server.url, server.token);
  }

  private async known(folder: string): Promise<Launched | undefined> {
    const held = this.held.get(folder);
    if (held && renew(held)) return held;
    const stored = await this.extension.secrets.get(`server:${folder}`);
    return stored ? (JSON.parse(stored) as Launched) : undefined;
  }

  private async start(folder: string): Promise<Launched> {
    this.starts = this.starts.filter((time) => time > Date.now() - GRACE_MS);
    if (this.starts.length >= MOST_STARTS) {
      this.starts = [];
      throw new Problem("The server keeps stopping. Its log may say why.", ["log"]);
    }
    const [command, ...args] = commandLine(folder);
    // In the folder, it has the same settings and storage as `journeyman` in the folder's terminal.
    const server = await launch({ command, args, cwd: folder, log: this.log(folder) });
    this.starts.push(Date.now());
    return server;
  }
}

function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("journeyman");
}

function configuredAddress(): string {
  return settings().get("serverUrl", "").trim();
}

function program(): string {
  return (settings().get("command", "").trim() || "journeyman").replace(/^~(?=\/)/, homedir);
}

function commandLine(folder: string): [string, ...string[]] {
  const args = ["serve", "--project", folder, "--port", "0", "--json"];
  args.push("--runs-per-hour", "1000"); // the default is for a shared server, and each question counts
  const model = settings().get("model", "").trim();
  if (model) args.push("--model", model);
  if (settings().get("askToLeaveSandbox", false)) args.push("--allow", "shell");
  if (settings().get("downloadLocalModel", false)) args.push("--allow", "download");
  return [program(), ...args, ...settings().get<string[]>("serveArguments", [])];
}

async function askForToken(url: string): Promise<string> {
  const typed = await vscode.window.showInputBox({
    title: `Token for ${url}`,
    prompt: "Paste the token, or the whole address that journeyman serve printed.",
    password: true,
    ignoreFocusOut: true,
    validateInput: (text) => (/^[!-~]*$/.test(text.trim()) ? undefined : "A token has no spaces or accents."),
  });
  const token = typed?.trim().replace(/^.*#token=(.*)/, (_, quoted: string) => unescape(quoted));
  if (!token) throw new Problem(`The server at ${url} needs its token.`, ["settings"]);
  return token;
}
