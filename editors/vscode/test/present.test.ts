import assert from "node:assert/strict";
import { test } from "node:test";
import type { CardBody, CardChoice, Run, RunEvent } from "../src/client";
import { present } from "../src/present";
import { Progress } from "../src/progress";

function shown(run: Partial<Run>, ...events: Omit<RunEvent, "seq">[]) {
  const progress = new Progress();
  events.forEach((event, seq) => progress.add({ ...event, seq }));
  const blank = { run_id: "r1", status: "running", name: "", task: "", answer: "", steps: {}, questions: [] };
  return present({ ...blank, notices: [], review: "none", may_resume: false, may_undo: false, ...run }, progress);
}

function choice(name: string, label: string, more: Partial<CardChoice> = {}): CardChoice {
  return { name, label, text: "none", text_label: "", tone: "plain", ...more };
}

function asked(kind: string, choices: CardChoice[], body: CardBody = { type: "text" }) {
  return shown({ questions: [{ id: "q", kind, text: "", card: { title: "Any title", body, choices } }] }).cards[0];
}

test("steps show what they are doing, and superseded ones go", () => {
  const steps = [
    { id: "a", type: "role", description: "Read" },
    { id: "b", type: "role" },
    { id: "c", type: "role" },
  ];
  const view = shown(
    {},
    { type: "steps_added", steps },
    { type: "step_completed", step: "a" },
    { type: "steps_added", steps: [], supersedes: ["c"] },
    { type: "step_started", step: "b" },
    { type: "effect_started", step: "b", kind: "tool", name: "edit_file", request: { old: "x", path: "a.py" } },
  );
  assert.deepEqual(view.steps, [
    { label: "Read", status: "completed", activity: "" },
    { label: "b", status: "running", activity: "edit_file a.py" },
  ]);
});

test("undo is offered only once an approved change has been applied", () => {
  const applied = { review: "applied", may_undo: true } as const;
  assert.equal(shown({ status: "completed", ...applied }).undo, "journeyman undo r1");
  assert.equal(shown({ status: "cancelled", ...applied }).undo, "journeyman undo r1");
  const applying = shown({ review: "approved" });
  assert.deepEqual([applying.undo, applying.mayCancel], [undefined, false]);
  assert.equal(shown({ status: "completed", run_id: "[x](command:y)", ...applied }).undo, undefined);
  const undone = shown({ status: "completed", review: "undone" });
  assert.deepEqual(
    [undone.status, undone.undo, shown({ status: "completed", ...applied }).status],
    ["Undone", undefined, "Applied"],
  );
  assert.equal(shown({ status: "completed" }).undo, undefined);
});

test("a rejection is not shown as a failure, and a failure gives its cause", () => {
  const failed = { status: "failed", steps: { a: { status: "failed", error: "No key." } } };
  assert.equal(shown({ ...failed, review: "rejected" }).status, "Rejected");
  assert.deepEqual([shown(failed).status, shown(failed).outcome], ["Failed", "No key."]);
});

test("a question offers its card's choices, and asks for words where they are needed", () => {
  const offers = (kind: string, ...choices: CardChoice[]) =>
    asked(kind, choices)?.choices.map(({ id, label, words }) => `${id}: ${label}${words ? "…" : ""}`);
  const revise = choice("revise", "Request changes", { text: "required", text_label: "What should change?" });
  const reject = choice("reject", "Reject", { text: "optional", text_label: "Comment" });
  assert.deepEqual(offers("review", choice("approve", "Approve"), revise, reject), [
    "approve: Approve",
    "revise: Request changes…",
    "reject: Reject",
  ]);
  const raise = choice("approve", "Raise it", { text: "optional", text_label: "Another limit" });
  assert.deepEqual(offers("limit", raise, choice("reject", "Stop here")), [
    "approve: Raise it",
    "approve: Another limit…",
    "reject: Stop here",
  ]);
  assert.deepEqual(offers("new", choice("go_on", "Any label")), ["go_on: Any label"]);
});

test("a card's title and body are drawn as the server gives them", () => {
  const command = asked("permission", [], { type: "text", is_exact: true });
  assert.deepEqual([command?.title, command?.isExact, command?.review], ["Any title", true, undefined]);
  const change = asked("review", [], { type: "change", summary: "S", plan: [], changes: [], checks: [], warnings: [] });
  assert.equal(change?.review?.summary, "S");
});

test("a run that waits for other settings says so, and suggests no resume here", () => {
  const why = "It waits for a server or worker that is started in /work/client.";
  assert.deepEqual(shown({ status: "interrupted", notices: [why] }).notices, [why]);
  assert.match(shown({ status: "interrupted", may_resume: true }).notices[0] ?? "", /journeyman resume r1/);
});

test("a step that starts again, and events of a later release, leave its line as it was", () => {
  const later = ["step_restarted", "record_kept", "not_invented_yet"].map((type) => ({ type, step: "a" }));
  const added = { type: "steps_added", steps: [{ id: "a", type: "role" }] };
  const view = shown({}, added, { type: "step_started", step: "a" }, ...later);
  assert.deepEqual(view.steps, [{ label: "a", status: "running", activity: "" }]);
});
