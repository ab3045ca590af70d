/** Puts the parts together. VS Code activates this only in a trusted workspace (see package.json). */

import * as vscode from "vscode";
import { Actions } from "./actions";
import { contents, SCHEME } from "./diffs";
import type { FromWebview } from "./messages";
import { Panel, VIEW } from "./panel";
import { Servers } from "./servers";

export function activate(extension: vscode.ExtensionContext): void {
  const servers = new Servers(extension);
  const panel = new Panel(extension.extensionUri);
  const actions = new Actions(extension.workspaceState, servers, panel);

  const receive = (message: FromWebview): unknown => {
    switch (message.type) {
      case "request":
        return actions.attempt(() => actions.request(message));
      case "answer":
        return actions.attempt(() => actions.answer(message));
      case "cancel":
        return actions.attempt(() => actions.cancel());
      case "diff":
        return actions.diff(message);
      case "copyUndo":
        return actions.copyUndo();
      case "retry":
        return actions.resume();
      case "log":
        return actions.showLog();
      case "settings":
        return vscode.commands.executeCommand("workbench.action.openSettings", "journeyman.");
      case "ready":
        return undefined;
    }
  };
  const commands = {
    request: () => panel.compose(),
    openRun: () => actions.attempt(() => actions.openRun()),
    cancel: () => actions.attempt(() => actions.cancel()),
    restart: () => actions.attempt(() => actions.restart()),
    showLog: () => actions.showLog(),
  };

  extension.subscriptions.push(
    servers,
    panel,
    actions,
    panel.onMessage(receive),
    vscode.window.registerWebviewViewProvider(VIEW, panel, { webviewOptions: { retainContextWhenHidden: true } }),
    vscode.workspace.registerFileSystemProvider(SCHEME, contents(servers), { isReadonly: true, isCaseSensitive: true }),
    vscode.window.onDidChangeActiveTextEditor(() => actions.redraw()),
    vscode.window.onDidChangeTextEditorSelection(() => actions.redraw()),
    vscode.languages.onDidChangeDiagnostics(() => actions.redraw()),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`journeyman.${name}`, run)),
  );
  actions.resume();
  actions.redraw();
}
