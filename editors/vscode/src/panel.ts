/**
 * Everything the user is shown: the webview, the status bar and notifications.
 *
 * Links and `command:` URIs are live in a notification, so those hold the extension's own sentences only. Whatever a
 * model, a file or the server said goes to the webview, which shows it as text.
 */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { FromWebview, RunView, Screen, ToWebview } from "./messages";

export const VIEW = "journeyman.panel";

export class Panel implements vscode.WebviewViewProvider, vscode.Disposable {
  private readonly messages = new vscode.EventEmitter<FromWebview>();
  readonly onMessage = this.messages.event;
  private readonly bar = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  private readonly announced = new Set<string>();
  private view?: vscode.WebviewView;
  private screen: Screen = { context: "", note: "", busy: false };
  private ready = false;
  private wantsComposer = false;

  constructor(private readonly root: vscode.Uri) {
    Object.assign(this.bar, { name: "Journeyman", command: `${VIEW}.focus` });
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = (this.view = view);
    const [media, scripts] = [
      vscode.Uri.joinPath(this.root, "media"),
      vscode.Uri.joinPath(this.root, "out", "webview"),
    ];
    const nonce = randomUUID();
    webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [media, scripts] };
    webview.html = `<!doctype html><html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none';
        style-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
      <link rel="stylesheet" href="${webview.asWebviewUri(vscode.Uri.joinPath(media, "panel.css"))}">
      <script type="module" nonce="${nonce}" src="${webview.asWebviewUri(vscode.Uri.joinPath(scripts, "main.js"))}">
      </script></head><body></body></html>`;
    webview.onDidReceiveMessage((message: FromWebview) => {
      if (message.type !== "ready") return this.messages.fire(message);
      this.ready = true;
      this.show(this.screen);
    });
    view.onDidDispose(() => ([this.view, this.ready] = [undefined, false]));
  }

  show(screen: Screen): void {
    this.screen = screen;
    this.post({ type: "screen", screen });
    if (this.ready && this.wantsComposer) {
      this.wantsComposer = false;
      this.post({ type: "compose" });
    }
    const { run, problem } = screen;
    const waiting = run?.cards.length ?? 0;
    if (this.view) this.view.badge = { value: waiting, tooltip: waiting ? "Waiting for you" : "" };
    const icon = problem ? "warning" : waiting ? "bell-dot" : "sync~spin";
    this.bar.text = `$(${icon}) Journeyman${waiting ? ": waiting for you" : ""}`;
    if (problem || (run && !run.ended)) this.bar.show();
    else this.bar.hide();
    for (const card of run?.cards ?? []) {
      const news = card.review ? "Journeyman has a change for you to review." : "Journeyman has a question.";
      void this.announce(`${card.run} ${card.id}`, news);
    }
  }

  /** For a run that ended while it was followed. */
  async announceEnd(id: string, { undo, status }: RunView): Promise<void> {
    if (!undo) return this.announce(id, `Journeyman's run has ended: ${status.toLowerCase()}.`);
    const news = `Journeyman applied the change. To take it back, run: ${undo}`;
    if (await vscode.window.showInformationMessage(news, "Copy Command")) await vscode.env.clipboard.writeText(undo);
  }

  async reveal(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
  }

  async compose(): Promise<void> {
    await this.reveal();
    this.wantsComposer = true;
    this.show(this.screen);
  }

  post(message: ToWebview): void {
    if (this.ready) void this.view?.webview.postMessage(message);
  }

  dispose(): void {
    this.bar.dispose();
    this.messages.dispose();
  }

  private async announce(key: string, news: string): Promise<void> {
    if (this.announced.has(key)) return;
    this.announced.add(key);
    if (!this.view?.visible && (await vscode.window.showInformationMessage(news, "Show"))) await this.reveal();
  }
}
