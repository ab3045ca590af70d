/** The view's link to VS Code: messages out, and what is typed or ticked, which VS Code keeps across a reload. */

import type { FromWebview } from "../src/messages";

type Kept = Record<string, string>;

declare function acquireVsCodeApi(): {
  postMessage(message: FromWebview): void;
  getState(): Kept | undefined;
  setState(kept: Kept): void;
};

const MOST_KEPT = 200;

const vscode = acquireVsCodeApi();
const entries = new Map(Object.entries(vscode.getState() ?? {}));

export function send(message: FromWebview): void {
  vscode.postMessage(message);
}

export function kept(key: string): string {
  return entries.get(key) ?? "";
}

/** An empty value forgets the key. Past the limit, so does being the one that was changed longest ago. */
export function keep(key: string, value: string): void {
  entries.delete(key);
  if (value) entries.set(key, value);
  vscode.setState(Object.fromEntries([...entries].slice(-MOST_KEPT)));
}
