/** What the server sends, already in words: see agent/server/editor/ and agent/run/card.py. */

export interface Choice {
  name: string;
  label: string;
  text: "none" | "optional" | "required";
  text_label: string;
  tone: "plain" | "primary" | "danger";
  in_body: boolean;
}

export interface FileDiff {
  path: string;
  status: "added" | "modified" | "deleted";
  before: string | null;
  after: string | null;
  added: number;
  removed: number;
  existing_test: boolean;
}

export interface ChangeBody {
  type: "change";
  summary: string;
  plan: string[];
  changes: FileDiff[];
  checks: { label: string; verdict: string; text: string }[];
  warnings: string[];
  caveats: string[];
  remarks: Record<string, string[]>;
}

export interface Card {
  id: string;
  title: string;
  /** The whole question, for a type of body that is not drawn. */
  text: string;
  body:
    | ChangeBody
    | { type: "edits"; edits: string[]; assumptions: string[] }
    | { type: "text"; text: string; is_exact: boolean; diff: string }
    | { type: "plan" | "documents" };
  choices: Choice[];
  /** What words are for. Empty if no choice takes any. */
  text_label: string;
  /** Why it cannot be approved here. */
  refusal: string;
}

export interface Place {
  path: string;
  line: number;
  text: string;
}

export type Prose = string | { tag: string; children: Prose[]; start?: number; place?: Place };

export interface StepLine {
  label: string;
  status: string;
  activity: string;
  retries: string;
}

export interface Run {
  id: string;
  version: string;
  task: string;
  follows: { id: string; task: string } | null;
  /** The changes that were asked for since the task. */
  requests: string[];
  status: string;
  is_working: boolean;
  has_ended: boolean;
  steps: StepLine[];
  card: Card | null;
  /** The last change that was reviewed, unless the card shows it. */
  change: { title: string; body: ChangeBody; is_settled: boolean } | null;
  answer: Prose[];
  places: Place[];
  failure: string;
  notices: string[];
  points_to_settings: boolean;
  again: { label: string; hint: string; raises_limit: boolean } | null;
  may_cancel: boolean;
  /** What an undo would do. Empty if none is possible. */
  undo: string;
}

export interface RunEntry {
  id: string;
  name: string;
  status: string;
  created: number;
}

export interface Setup {
  is_stale: boolean;
  no_model: string;
  key_file: string;
  untrusted: string;
}
