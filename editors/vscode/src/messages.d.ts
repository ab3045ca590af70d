/** What passes between the extension and its webview. Every string is shown as text. */

export interface Choice {
  id: string;
  label: string;
  isPrimary?: boolean;
  /** The prompt for the words that this choice needs. */
  words?: string;
}

export interface Change {
  path: string;
  status: "added" | "modified" | "deleted";
  before: string | null;
  after: string | null;
  diff: string;
  added: number;
  removed: number;
  existing_test: boolean;
}

export interface Check {
  label: string;
  verdict: "passed" | "failed" | "not run";
  text: string;
}

export interface Review {
  summary: string;
  plan: string[];
  changes: Change[];
  checks: Check[];
  warnings: string[];
}

export interface Card {
  run: string;
  id: string;
  title: string;
  text: string;
  /** The text is a command or an address. */
  isExact?: boolean;
  review?: Review;
  choices: Choice[];
}

export interface StepLine {
  label: string;
  status: string;
  activity: string;
}

export interface RunView {
  task: string;
  status: string;
  ended: boolean;
  mayCancel: boolean;
  steps: StepLine[];
  cards: Card[];
  outcome: string;
  notices: string[];
  /** The command that takes an applied change back. */
  undo?: string;
}

export type Remedy = "settings" | "log" | "retry";

export interface Screen {
  /** What a request would take along from the editor. */
  context: string;
  /** What the extension is waiting for. */
  note: string;
  busy: boolean;
  problem?: { text: string; remedies: Remedy[] };
  run?: RunView;
}

export type ToWebview = { type: "screen"; screen: Screen } | { type: "compose" } | { type: "sent" };

export type FromWebview =
  | { type: "ready" }
  | { type: "request"; task: string; withContext: boolean }
  | { type: "answer"; run: string; id: string; choice: string; text?: string }
  | { type: "diff"; id: string; path: string }
  | { type: "cancel" | "copyUndo" | Remedy };
