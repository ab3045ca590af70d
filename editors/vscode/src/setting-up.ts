/** Gets a folder's server ready for work, and offers the remedies when it is not. */

import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as vscode from "vscode";
import type { Client } from "./client";
import { chooseFolder, isOpen } from "./editor";
import type { Notice } from "./messages";
import { Problem } from "./problem";
import type { Setup } from "./served";
import type { Servers } from "./servers";
import type { Stage } from "./stage";

const FOLDER_SETTINGS = [".env", "journeyman.toml", ".mcp.json"];
const STALE = "The server's settings have changed since it started. Restart it to use them.";

export class SettingUp {
  private keyFile?: string;

  constructor(
    private readonly servers: Servers,
    private readonly stage: Stage,
  ) {}

  async connect(folder: string): Promise<Client> {
    this.stage.say("Connecting to the server…");
    const client = await this.servers.connect(folder);
    this.stage.say("");
    return client;
  }

  async readyFor(folder: string, { needsModel }: { needsModel: boolean }): Promise<Client> {
    this.stage.say("Connecting to the server…");
    const { client, setup } = await this.servers.current(folder);
    this.stage.say("");
    this.keyFile = setup.key_file;
    this.stage.warnings.set(folder, this.warningOf(folder, setup));
    if (needsModel && setup.no_model)
      throw new Problem(setup.no_model, this.servers.areOwn ? ["keys", "settings"] : []);
    return client;
  }

  async restart(): Promise<void> {
    if (!this.servers.areOwn) throw new Problem("You run this server yourself, so restart it there.", ["settings"]);
    const folder = await this.folderInView();
    if (!folder) return;
    this.stage.say("Restarting the server…");
    await this.servers.restart(folder);
    await this.readyFor(folder, { needsModel: false });
    await this.stage.following.refresh();
  }

  async trust(folder = ""): Promise<void> {
    if (!isOpen(folder)) return;
    const detail = "They can start programs, and send your code and keys to another address. Read them first.";
    const question = "Trust this folder's Journeyman settings?";
    if (!(await vscode.window.showWarningMessage(question, { modal: true, detail }, "Trust Them"))) return;
    await this.servers.trust(folder);
    await this.readyFor(folder, { needsModel: false });
  }

  async openFolderSettings(folder = ""): Promise<void> {
    if (!isOpen(folder)) return;
    for (const file of FOLDER_SETTINGS.map((name) => join(folder, name)).filter(existsSync)) {
      await vscode.window.showTextDocument(vscode.Uri.file(file), { preview: false });
    }
  }

  async openKeyFile(): Promise<void> {
    const file = this.keyFile;
    if (!file || !this.servers.areOwn) return;
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, "", { flag: "a", mode: 0o600 });
    await vscode.window.showTextDocument(vscode.Uri.file(file));
  }

  /** These are machine settings, which a remote window lists only under the remote machine. */
  async openSettings(): Promise<void> {
    const command = vscode.env.remoteName ? "workbench.action.openRemoteSettings" : "workbench.action.openSettings";
    await vscode.commands.executeCommand(command, { query: "journeyman." });
  }

  async showLog(): Promise<void> {
    const folder = await this.folderInView();
    if (!folder) return;
    const log = this.servers.log(folder);
    if (statSync(log, { throwIfNoEntry: false })?.size) await vscode.window.showTextDocument(vscode.Uri.file(log));
    else void vscode.window.showInformationMessage("The server has printed nothing.");
  }

  private async folderInView(): Promise<string | undefined> {
    return this.stage.following.followed?.folder ?? (await chooseFolder());
  }

  private warningOf(folder: string, { untrusted, is_stale }: Setup): Notice | undefined {
    if (this.servers.areOwn)
      return untrusted ? { text: untrusted, remedies: ["folderSettings", "trust"], folder } : undefined;
    const text = is_stale ? STALE : untrusted;
    return text ? { text, remedies: [] } : undefined;
  }
}
