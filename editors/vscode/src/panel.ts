/**
 * Everything the user is shown: the webview, the status bar and notifications.
 *
 * Links and `command:` URIs are live in a notification, so those hold the extension's own sentences only. Whatever a
 * model, a file or the server said goes to the webview, which shows it as text.
 */

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { FromWebview, Screen, ToWebview } from "./messages";

export const VIEW = "journeyman.panel";

export class Panel implements vscode.WebviewViewProvider, vscode.Disposable {
  private readonly messages = new vscode.EventEmitter<FromWebview>();
  readonly onMessage = this.messages.event;
  private readonly bar = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Left);
  private announced?: string;
  private working?: string;
  private view?: vscode.WebviewView;
  private screen?: Screen;
  private ready = false;
  private wantsFocus = false;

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
      if (message.type === "ready") this.ready = true;
      this.messages.fire(message);
    });
    view.onDidDispose(() => ([this.view, this.ready] = [undefined, false]));
  }

  show(screen: Screen): void {
    this.screen = screen;
    this.post({ type: "screen", screen });
    if (this.ready && this.wantsFocus) {
      this.wantsFocus = false;
      this.post({ type: "focus" });
    }
    this.showStanding(screen);
    this.announce(screen);
  }

  async reveal(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
  }

  /** Puts the cursor in the view's box. */
  async focus(): Promise<void> {
    await this.reveal();
    this.wantsFocus = true;
    if (this.screen) this.show(this.screen);
  }

  post(message: ToWebview): void {
    if (this.ready) void this.view?.webview.postMessage(message);
  }

  dispose(): void {
    this.bar.dispose();
    this.messages.dispose();
  }

  private showStanding({ followed, problem }: Screen): void {
    const isWaiting = Boolean(followed?.run?.card);
    if (this.view) this.view.badge = { value: Number(isWaiting), tooltip: isWaiting ? "Waiting for you" : "" };
    if (problem) this.bar.text = "$(warning) Journeyman";
    else if (isWaiting) this.bar.text = "$(bell-dot) Journeyman: waiting for you";
    else if (followed?.run?.is_working) this.bar.text = "$(sync~spin) Journeyman";
    else return this.bar.hide();
    this.bar.show();
  }

  /** Each question once, and the end of a run that was seen working. */
  private announce({ followed }: Screen): void {
    const run = followed?.run;
    if (!run) return;
    const question = run.card && `${run.id} ${run.card.id}`;
    if (question && question !== this.announced) {
      this.announced = question;
      const isReview = run.card?.body.type === "change";
      void this.notify(isReview ? "Journeyman has a change for you to review." : "Journeyman has a question.");
    } else if (run.has_ended && this.working === run.id) {
      void this.notify(run.failure ? "Journeyman could not finish." : "Journeyman has finished.");
    }
    this.working = run.is_working ? run.id : undefined;
  }

  private async notify(news: string): Promise<void> {
    if (!this.view?.visible && (await vscode.window.showInformationMessage(news, "Show"))) await this.focus();
  }
}
