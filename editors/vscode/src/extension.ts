/** Puts the parts together. VS Code activates this only in a trusted workspace (see package.json). */

import * as vscode from "vscode";
import { Actions } from "./actions";
import { contents, SCHEME } from "./diffs";
import type { FromWebview } from "./messages";
import { Panel, VIEW } from "./panel";
import { Servers } from "./servers";
import { SettingUp } from "./setting-up";
import { Stage } from "./stage";

export function activate(extension: vscode.ExtensionContext): void {
  const servers = new Servers(extension);
  const panel = new Panel(extension.extensionUri);
  const stage = new Stage(extension.workspaceState, servers, panel);
  const { following } = stage;
  const settingUp = new SettingUp(servers, stage);
  const actions = new Actions(following, servers, settingUp, panel);

  const receive = async (message: FromWebview): Promise<unknown> => {
    switch (message.type) {
      case "ready":
        stage.redraw();
        return following.isActive || following.refresh();
      case "request":
        return stage.attempt(() => actions.request(message));
      case "answer":
        return stage.attempt(() => actions.answer(message));
      case "again":
        return stage.attempt(() => actions.tryAgain());
      case "undo":
        return stage.attempt(() => actions.undo());
      case "cancel":
        return stage.attempt(() => actions.cancel());
      case "new":
        return stage.attempt(() => actions.startAfresh());
      case "earlier":
        return stage.attempt(() => actions.openEarlier());
      case "reconnect":
        return stage.attempt(() => following.refresh());
      case "trust":
        return stage.attempt(() => settingUp.trust(message.folder));
      case "diff":
        return actions.showDiff(message);
      case "place":
        return actions.showPlace(message);
      case "keys":
        return settingUp.openKeyFile();
      case "folderSettings":
        return settingUp.openFolderSettings(message.folder);
      case "settings":
        return settingUp.openSettings();
      case "log":
        return settingUp.showLog();
      case "openFolder":
        return vscode.commands.executeCommand("vscode.openFolder");
    }
  };
  const commands = {
    request: () => stage.attempt(() => actions.startAfresh()),
    openRun: () => stage.attempt(() => actions.openRun()),
    undo: () => stage.attempt(() => actions.undo()),
    cancel: () => stage.attempt(() => actions.cancel()),
    restart: () => stage.attempt(() => settingUp.restart()),
    showLog: () => settingUp.showLog(),
  };

  extension.subscriptions.push(
    servers,
    panel,
    stage,
    panel.onMessage((message) => receive(message).catch((error) => stage.report(error))),
    vscode.window.registerWebviewViewProvider(VIEW, panel, { webviewOptions: { retainContextWhenHidden: true } }),
    vscode.workspace.registerFileSystemProvider(SCHEME, contents(servers), { isReadonly: true, isCaseSensitive: true }),
    vscode.workspace.onDidChangeWorkspaceFolders(() => stage.redraw()),
    vscode.window.onDidChangeActiveTextEditor(() => stage.redraw()),
    vscode.window.onDidChangeTextEditorSelection(() => stage.redraw()),
    vscode.languages.onDidChangeDiagnostics(() => stage.redraw()),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`journeyman.${name}`, run)),
  );
  // A run that has ended starts no server until the view is opened.
  if (!following.followed?.hasEnded) void following.refresh();
}
