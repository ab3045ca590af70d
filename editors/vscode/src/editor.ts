/** What the extension reads from the window: the folders, the open file, and edits that are not saved. */

import { basename, isAbsolute, relative, sep } from "node:path";
import * as vscode from "vscode";
import { type Focus, LONGEST_SELECTION, summarise } from "./context";
import type { Folder } from "./messages";
import { Problem } from "./problem";

export function isOpen(folder: string): boolean {
  return vscode.workspace.workspaceFolders?.some(({ uri }) => uri.fsPath === folder) ?? false;
}

/** In the workspace's order. */
export function folders(): Folder[] {
  return (vscode.workspace.workspaceFolders ?? []).map(({ uri, name }) => {
    const focus = focusIn(uri.fsPath);
    return { path: uri.fsPath, name, context: focus ? summarise(focus) : "" };
  });
}

/** The only one, or the user's pick. */
export async function chooseFolder(): Promise<string | undefined> {
  const [first, second] = folders();
  if (!first) throw new Problem("Journeyman works on a project. Open its folder first.", ["openFolder"]);
  return second ? (await vscode.window.showWorkspaceFolderPick())?.uri.fsPath : first.path;
}

/** Nothing is ever sent from a file outside the folder, or from one that is meant for keys. */
export function focusIn(folder: string): Focus | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !isInside(folder, editor.document)) return undefined;
  if (/^\.env(\.|$)/.test(basename(editor.document.fileName))) return undefined;
  const { document, selection } = editor;
  const enough = document.positionAt(document.offsetAt(selection.start) + LONGEST_SELECTION + 1);
  const text = document.getText(selection.with({ end: enough.isBefore(selection.end) ? enough : selection.end }));
  const last = selection.end.line + (selection.end.character ? 1 : 0); // whole lines end at the start of the next
  return {
    path: pathIn(folder, document),
    line: selection.active.line + 1,
    selection: text ? { first: selection.start.line + 1, last, text } : undefined,
    problems: vscode.languages
      .getDiagnostics(document.uri)
      .filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning)
      .map(({ range, severity, message }) => ({
        line: range.start.line + 1,
        severity: severity === vscode.DiagnosticSeverity.Error ? "error" : "warning",
        message,
      })),
  };
}

/** False if the user backs out. */
export function saveBeforeRequest(folder: string): Promise<boolean> {
  return offerToSave(unsaved(folder), "Journeyman reads the files on disk.", "Save and Send", "Send Without Saving");
}

/** The server can only protect edits that are on disk. */
export function saveBeforeWriting(folder: string, paths: string[], action: string): Promise<boolean> {
  const documents = unsaved(folder).filter((document) => paths.includes(pathIn(folder, document)));
  return offerToSave(
    documents,
    "Journeyman changes the files on disk, and checks your saved edits first.",
    `Save and ${action}`,
  );
}

async function offerToSave(documents: vscode.TextDocument[], why: string, ...buttons: string[]): Promise<boolean> {
  if (!documents.length) return true;
  const count = documents.length === 1 ? "One file has" : `${documents.length} files have`;
  const options = { modal: true, detail: why };
  const picked = await vscode.window.showWarningMessage(`${count} unsaved changes.`, options, ...buttons);
  if (picked !== buttons[0]) return picked !== undefined;
  for (const document of documents) {
    if (document.isDirty && !(await document.save())) throw new Problem(`${document.fileName} could not be saved.`);
  }
  return true;
}

function unsaved(folder: string): vscode.TextDocument[] {
  return vscode.workspace.textDocuments.filter((document) => document.isDirty && isInside(folder, document));
}

function isInside(folder: string, document: vscode.TextDocument): boolean {
  const path = pathIn(folder, document);
  return document.uri.scheme === "file" && !isAbsolute(path) && !path.startsWith("../");
}

function pathIn(folder: string, document: vscode.TextDocument): string {
  return relative(folder, document.uri.fsPath).replaceAll(sep, "/");
}
