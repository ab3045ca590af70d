/** A fold over a run's events: its steps, and what each is doing. */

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
        if (type !== "learn") this.lines.set(id, { label: description || id, status: "pending", activity: "" });
      }
    }
  }
}

function activity({ kind, name = "", request }: RunEvent): string {
  if (kind === "model") return "Asking the model";
  const main = MAIN_ARGUMENTS.map((key) => request?.[key]).find((value) => typeof value === "string") ?? "";
  return `${name} ${main.slice(0, 200).replace(/\s+/g, " ")}`.trim();
}
