/** A fold over a run's events: its steps, what each is doing, and which change was approved. */

import type { RunEvent } from "./client";
import type { StepLine } from "./messages";

const MAIN_ARGUMENTS = ["command", "url", "path", "question", "query", "pattern"];
const STATUS_AFTER: Record<string, string> = {
  step_started: "running",
  step_waited: "waiting",
  step_retried: "pending",
  step_completed: "completed",
  step_reused: "completed",
};

export class Progress {
  private readonly lines = new Map<string, StepLine>();
  private review?: RunEvent;
  private readonly undos = new Set<string | undefined>();
  /** The answer to the latest review of code, then "applied" once its step has finished, and "undone". */
  verdict?: string;

  get steps(): StepLine[] {
    return [...this.lines.values()].filter(({ status }) => status !== "skipped");
  }

  add(event: RunEvent): void {
    const line = this.lines.get(event.step ?? "");
    const status = event.type === "step_ended" ? event.status : STATUS_AFTER[event.type];
    const hasDelegated = event.type === "step_waited" && !event.question; // it waits for its children
    if (line && status) Object.assign(line, { status: hasDelegated ? "running" : status, activity: "" });
    if (line && event.type === "effect_started") line.activity = activity(event);
    if (event.type === "steps_added") {
      for (const id of event.supersedes ?? []) this.lines.delete(id);
      for (const { id, type, description } of event.steps ?? []) {
        if (type === "undo") this.undos.add(id);
        if (type !== "learn") this.lines.set(id, { label: description || id, status: "pending", activity: "" });
      }
    }
    if (event.type === "question_asked" && event.data?.changes) {
      this.review = event;
      this.verdict = undefined;
    }
    if (event.type === "question_answered" && event.id === this.review?.id) this.verdict = event.choice;
    if (status !== "completed") return;
    if (this.verdict === "approve" && event.step === this.review?.step) this.verdict = "applied";
    if (this.undos.has(event.step) && !event.output?.refused) this.verdict = "undone";
  }
}

function activity({ kind, name = "", request }: RunEvent): string {
  if (kind === "model") return "Asking the model";
  const main = MAIN_ARGUMENTS.map((key) => request?.[key]).find((value) => typeof value === "string") ?? "";
  return `${name} ${main.slice(0, 200).replace(/\s+/g, " ")}`.trim();
}
