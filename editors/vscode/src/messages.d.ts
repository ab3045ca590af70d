/** What passes between the extension and its webview. Every string is shown as text. */

import type { Run } from "./served";

export type Remedy = "settings" | "log" | "reconnect" | "keys" | "trust" | "folderSettings" | "openFolder";

export interface Notice {
  text: string;
  remedies: Remedy[];
  /** That the remedies are for. */
  folder?: string;
}

export interface Folder {
  path: string;
  name: string;
  /** What a request in this folder would take along from the editor. */
  context: string;
  /** About its settings. */
  warning?: Notice;
}

export interface Screen {
  folders: Folder[];
  /** What the extension is waiting for. */
  note: string;
  busy: boolean;
  problem?: Notice;
  /** The run in view. Its `run` is missing until the server has answered. */
  followed?: { folder: Folder; id: string; run?: Run };
}

/** Names the draft that a message was made from, so that it is forgotten only once it has arrived. */
export interface Sent {
  key: string;
  text: string;
}

export type ToWebview = { type: "screen"; screen: Screen } | { type: "focus" } | { type: "sent"; draft: Sent };

export type FromWebview =
  | { type: "request"; folder: string; draft: Sent; withContext: boolean; follows?: string }
  | { type: "answer"; run: string; card: string; choice: string; draft?: Sent; paths?: string[] }
  | { type: "diff"; path: string }
  | { type: "place"; path: string; line: number }
  | { type: Remedy; folder?: string }
  | { type: "ready" | "new" | "earlier" | "again" | "undo" | "cancel" };
