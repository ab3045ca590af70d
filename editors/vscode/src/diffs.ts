/** A review's files in the native diff editor: a read-only file system over the contents that the server keeps. */

import { posix } from "node:path";
import * as vscode from "vscode";
import { isOpen } from "./editor";
import type { Change } from "./messages";
import type { Servers } from "./servers";

export const SCHEME = "journeyman";

/** An address says all that is needed to fetch its content, so an open diff survives a reload. */
export async function showDiff(folder: string, run: string, change: Change): Promise<void> {
  const side = (sha: string | null) =>
    vscode.Uri.from({ scheme: SCHEME, path: `/${change.path}`, query: JSON.stringify({ folder, run, sha }) });
  const title = `${posix.basename(change.path)} (${change.status === "deleted" ? "to be deleted" : "proposed"})`;
  await vscode.commands.executeCommand("vscode.diff", side(change.before), side(change.after), title);
}

export async function closeDiffs(): Promise<void> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  const ours = tabs.filter(({ input }) => input instanceof vscode.TabInputTextDiff && input.modified.scheme === SCHEME);
  await vscode.window.tabGroups.close(ours, true);
}

export function contents(servers: Servers): vscode.FileSystemProvider {
  const refuse = (uri: vscode.Uri) => {
    throw vscode.FileSystemError.NoPermissions(uri);
  };
  return {
    async readFile(uri) {
      try {
        const { folder, run, sha } = JSON.parse(uri.query) as { folder: string; run: string; sha: string | null };
        if (isOpen(folder)) return sha ? await (await servers.connect(folder)).content(run, sha) : new Uint8Array();
      } catch {
        // VS Code may put the message in a notification, so it holds none of the server's words.
        throw vscode.FileSystemError.Unavailable("The Journeyman server did not give this file.");
      }
      throw vscode.FileSystemError.FileNotFound();
    },
    stat: () => ({ type: vscode.FileType.File, ctime: 0, mtime: 0, size: 0 }),
    onDidChangeFile: new vscode.EventEmitter<vscode.FileChangeEvent[]>().event,
    watch: () => new vscode.Disposable(() => {}),
    readDirectory: () => [],
    createDirectory: refuse,
    writeFile: refuse,
    delete: refuse,
    rename: refuse,
  };
}
