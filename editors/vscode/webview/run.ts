/** The run in view, from its request down to its progress. */

import type { Folder } from "../src/messages";
import type { Card, Run, StepLine } from "../src/served";
import { answer } from "./answer.js";
import { files, review } from "./change.js";
import { button, type Child, draw, h, item, listed, marked } from "./dom.js";

export class RunPart {
  private readonly request = h("div");
  private readonly status = Object.assign(h("span", "status"), { role: "status" });
  private readonly where = h("span", "dim folder");
  private readonly controls = h("span");
  private readonly answer = h("div", "answer");
  private readonly outcome = h("div");
  private readonly card = h("section", "card");
  private readonly change = h("section", "change");
  private readonly steps = h("ul", "marked");
  private readonly progress = h("details", "", h("summary", "", "Progress"), this.steps);
  readonly element = h(
    "article",
    "",
    h("header", "", this.request, h("div", "standing", h("span", "", this.status, this.where), this.controls)),
    this.answer,
    this.outcome,
    this.card,
    this.change,
    this.progress,
  );
  private wasWorking = false;

  constructor(private readonly onTick: () => void) {}

  show(run: Run | undefined, folder: Folder | undefined): void {
    this.element.hidden = !run;
    if (!run || !folder) return;
    const { id, task, follows, requests, card, failure, notices, points_to_settings, again, undo } = run;
    draw(this.request, { task, follows, requests }, request);
    draw(this.status, run.status, (status) => [status]);
    draw(this.where, folder.name, (name) => [` · ${name}`]);
    this.where.title = folder.path;
    draw(this.controls, run.may_cancel, () => [button("Cancel", "link", { type: "cancel" })]);
    draw(this.answer, { answer: run.answer, places: run.places }, answer);
    draw(this.outcome, { failure, notices, points_to_settings, again, undo }, outcome);
    draw(this.card, card && { id, card }, ({ id, card }) => this.question(id, card));
    draw(this.change, run.change, ({ title, body, is_settled }) => [
      h("h3", "", title),
      !is_settled && h("p", "", body.summary),
      files(body),
    ]);
    draw(this.steps, run.steps, (lines) => lines.map(step));
    this.progress.hidden = !run.steps.length;
    // Otherwise it is the user's to fold.
    if (run.is_working !== this.wasWorking) this.progress.open = this.wasWorking = run.is_working;
  }

  private question(run: string, { title, text, body, choices, refusal }: Card): Child[] {
    const parts: Child[] = [h("h2", "", title)];
    if (body.type === "change") {
      const mayTake = choices.some(({ name }) => name === "take");
      parts.push(...review(body, mayTake ? { run, onChange: this.onTick } : undefined));
    } else if (body.type === "edits") {
      parts.push(h("ol", "", ...body.edits.map(item)), ...listed("It assumes", "ul", "", body.assumptions.map(item)));
    } else if (body.type === "text") {
      parts.push(h(body.is_exact ? "pre" : "p", "", body.text), body.diff && h("pre", "", body.diff));
    } else {
      parts.push(h("p", "", text));
    }
    return [...parts, refusal && h("p", "warning", refusal)];
  }
}

function request({ task, follows, requests }: Pick<Run, "task" | "follows" | "requests">): Child[] {
  const earlier = follows && button(`After: ${follows.task}`, "link earlier", { type: "earlier" });
  return [earlier, h("h1", "task", task), ...requests.map((words) => h("p", "asked", words))];
}

function outcome(run: Pick<Run, "failure" | "notices" | "points_to_settings" | "again" | "undo">): Child[] {
  const { failure, notices, again, undo } = run;
  const buttons = [
    again && button(again.label, "primary", { type: "again" }),
    undo && button("Undo the change", "", { type: "undo" }),
    run.points_to_settings && button("Open settings", "", { type: "settings" }),
  ];
  return [
    failure && h("p", "problem", failure),
    ...notices.map((notice) => h("p", "warning", notice)),
    h("div", "row", ...buttons),
    h("p", "dim hint", again?.hint ?? undo),
  ];
}

function step({ status, label, activity, retries }: StepLine): HTMLElement {
  return marked(
    status,
    label,
    activity && h("div", "dim activity", activity),
    retries && h("div", "retries", `↻ ${retries}`),
  );
}
