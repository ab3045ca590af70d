/** A review's files in the native diff editor: a read-only file system over the contents that the server keeps. */

import { createHash } from "node:crypto";
import { posix } from "node:path";
import * as vscode from "vscode";
import { folders } from "./editor";
import type { FileDiff } from "./served";
import type { Servers } from "./servers";

export const SCHEME = "journeyman";
const IMAGE = /\.(png|jpe?g|gif|webp|bmp|ico|avif)$/i;
const MARK = Buffer.from("\ufeff");

/**
 * An address holds all that is needed to fetch its content, so that an open diff survives a reload. That goes in the
 * authority, since an image's preview is refused any address with a query.
 */
function authorityOf(folder: string, run: string, sha: string | null): string {
  return [keyOf(folder), Buffer.from(run).toString("hex"), sha ?? "none"].join("-");
}

function keyOf(folder: string): string {
  return createHash("sha256").update(folder).digest("hex").slice(0, 12);
}

export async function showDiff(folder: string, run: string, change: FileDiff): Promise<void> {
  const side = (sha: string | null) =>
    vscode.Uri.from({ scheme: SCHEME, authority: authorityOf(folder, run, sha), path: `/${change.path}` });
  const title = `${posix.basename(change.path)} (${change.status})`;
  const isImage = IMAGE.test(change.path);
  if (isImage && change.status !== "modified") {
    await vscode.commands.executeCommand("vscode.open", side(change.after ?? change.before), {}, title);
    return;
  }
  // `override` asks for the text editor where a preview is the default, as for an SVG: its text is what will land.
  const options = isImage ? {} : { override: true };
  await vscode.commands.executeCommand("vscode.diff", side(change.before), side(change.after), title, options);
}

export async function closeDiffs(): Promise<void> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  await vscode.window.tabGroups.close(tabs.filter(isOurs), true);
}

function isOurs({ input, label }: vscode.Tab): boolean {
  if (input instanceof vscode.TabInputTextDiff) return input.modified.scheme === SCHEME;
  if (input instanceof vscode.TabInputCustom) return input.uri.scheme === SCHEME;
  // VS Code says nothing of a tab with two images but its title.
  return input === undefined && label.endsWith(" (modified)") && IMAGE.test(label.replace(/ \(modified\)$/, ""));
}

/** The server sends UTF-8. Only a byte order mark overrules another default encoding. */
function marked(text: Buffer, uri: vscode.Uri): Buffer {
  const encoding = vscode.workspace.getConfiguration("files", uri).get("encoding");
  return encoding === "utf8" ? text : Buffer.concat([MARK, text]);
}

export function contents(servers: Servers): vscode.FileSystemProvider {
  const refuse = (uri: vscode.Uri) => {
    throw vscode.FileSystemError.NoPermissions(uri);
  };
  return {
    async readFile(uri) {
      const [key, runInHex = "", sha = "none"] = uri.authority.split("-");
      const folder = folders().find(({ path }) => keyOf(path) === key);
      if (!folder) throw vscode.FileSystemError.FileNotFound();
      if (sha === "none") return new Uint8Array();
      const run = Buffer.from(runInHex, "hex").toString();
      try {
        const client = await servers.connect(folder.path);
        return IMAGE.test(uri.path) ? await client.bytes(run, sha) : marked(await client.text(run, sha), uri);
      } catch {
        // VS Code may put the message in a notification, so it holds none of the server's words.
        throw vscode.FileSystemError.Unavailable("The Journeyman server did not give this file.");
      }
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
