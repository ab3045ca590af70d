/** A folder's server: the configured one, the one started before, or a new one. Tokens stay in SecretStorage. */

import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";
import { unescape } from "node:querystring";
import * as vscode from "vscode";
import { Client, serverAddress } from "./client";
import { GRACE_MS, launch, type Launched, renew, stop } from "./launch";
import { Problem, WrongToken } from "./problem";

const MOST_STARTS = 3; // in one grace time; a server that keeps dying is not started for ever

export class Servers implements vscode.Disposable {
  private readonly held = new Map<string, Launched>();
  private readonly connecting = new Map<string, Promise<Client>>();
  private readonly heartbeat = setInterval(() => this.held.forEach(renew), GRACE_MS / 12);
  private starts: number[] = [];

  constructor(private readonly extension: vscode.ExtensionContext) {}

  /** Calls that overlap share one attempt, so they never start two servers or ask for a token twice. */
  connect(folder: string): Promise<Client> {
    const address = settings().get("serverUrl", "").trim();
    const attempt =
      this.connecting.get(folder) ??
      (address ? this.configured(address) : this.own(folder)).finally(() => this.connecting.delete(folder));
    this.connecting.set(folder, attempt);
    return attempt;
  }

  async stop(folder: string): Promise<void> {
    const server = await this.known(folder);
    this.starts = [];
    if (server) await stop(server);
  }

  log(folder: string): string {
    const name = createHash("sha256").update(folder).digest("hex").slice(0, 16);
    return join(this.extension.globalStorageUri.fsPath, `server-${name}.log`);
  }

  dispose(): void {
    clearInterval(this.heartbeat);
  }

  private async configured(setting: string): Promise<Client> {
    const url = serverAddress(setting);
    const { secrets } = this.extension;
    const key = `token:${url}`; // a token only ever goes to the address that it was given for
    const stored = await secrets.get(key);
    const token = stored ?? (await askForToken(url));
    const client = new Client(url, token);
    try {
      await client.check();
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
    const server = await launch({
      command: (settings().get("command", "").trim() || "journeyman").replace(/^~(?=\/)/, homedir),
      args: ["serve", "--project", folder, "--port", "0", "--json", ...settings().get<string[]>("serveArguments", [])],
      cwd: folder, // the same settings and storage as `journeyman undo` in the folder's terminal
      log: this.log(folder),
    });
    this.starts.push(Date.now());
    return server;
  }
}

function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("journeyman");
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
