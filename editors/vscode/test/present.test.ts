import assert from "node:assert/strict";
import { test } from "node:test";
import type { Question, Run, RunEvent } from "../src/client";
import { present } from "../src/present";
import { Progress } from "../src/progress";

function shown(run: Partial<Run>, ...events: Omit<RunEvent, "seq">[]) {
  const progress = new Progress();
  events.forEach((event, seq) => progress.add({ ...event, seq }));
  return present(
    { run_id: "r1", status: "running", name: "", task: "", answer: "", steps: {}, questions: [], notices: [], ...run },
    progress,
  );
}

const reviewed = (id: string, choice: string) => [
  { type: "question_asked", id, step: id, data: { changes: [] } },
  { type: "question_answered", id, choice },
];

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
  const approved = [...reviewed("q1", "revise"), ...reviewed("q2", "approve"), { type: "step_completed", step: "q2" }];
  assert.equal(shown({ status: "completed" }, ...approved).undo, "journeyman undo r1");
  assert.equal(shown({ status: "cancelled" }, ...approved).undo, "journeyman undo r1");
  const applying = shown({}, ...reviewed("q", "approve"));
  assert.deepEqual([applying.undo, applying.mayCancel], [undefined, false]);
  assert.equal(shown({ status: "completed", run_id: "[x](command:y)" }, ...approved).undo, undefined);
  const undo = [...approved, { type: "steps_added", steps: [{ id: "u", type: "undo" }] }];
  const after = (output: object) =>
    shown({ status: "completed" }, ...undo, { type: "step_completed", step: "u", output });
  assert.deepEqual(
    [after({}).status, after({}).undo, after({ refused: true }).status],
    ["Undone", undefined, "Applied"],
  );
  const permitted = [
    { type: "question_asked", id: "p" },
    { type: "question_answered", id: "p", choice: "approve" },
  ];
  assert.equal(shown({ status: "completed" }, ...permitted).undo, undefined);
});

test("a rejection is not shown as a failure, and a failure gives its cause", () => {
  const failed = { status: "failed", steps: { a: { status: "failed", error: "No key." } } };
  assert.equal(shown(failed, ...reviewed("q", "reject")).status, "Rejected");
  assert.deepEqual([shown(failed).status, shown(failed).outcome], ["Failed", "No key."]);
});

test("each kind of question offers its choices, and asks for words where they are needed", () => {
  const offers = (kind: string, choices: string[], data?: Question["data"]) =>
    shown({ questions: [{ id: "q", kind, text: "", choices, data }] }).cards[0]?.choices.map(
      ({ id, label, words }) => `${id}: ${label}${words ? "…" : ""}`,
    );
  assert.deepEqual(offers("review", ["approve", "revise"]), ["approve: Approve", "revise: Request changes…"]);
  assert.deepEqual(offers("permission", ["approve", "always", "reject"]), ["approve: Allow once", "reject: Deny"]);
  assert.deepEqual(offers("input", ["approve"]), ["approve: Answer…"]);
  assert.deepEqual(offers("limit", ["approve", "reject"]), [
    "approve: Raise it",
    "approve: Set a limit…",
    "reject: Stop here",
  ]);
  assert.deepEqual(offers("new", ["go_on", "fix"], { needs_text: ["fix"] }), ["go_on: Go on", "fix: Fix…"]);
});

test("a run that waits for other settings says so, and suggests no resume here", () => {
  const why = "It waits for a server or worker that is started in /work/client.";
  assert.deepEqual(shown({ status: "interrupted", waits_for: why, notices: [why] }).notices, [why]);
  assert.match(shown({ status: "interrupted" }).notices[0], /journeyman resume r1/);
});

test("a step that starts again, and events of a later release, leave its line as it was", () => {
  const later = ["step_restarted", "record_kept", "not_invented_yet"].map((type) => ({ type, step: "a" }));
  const added = { type: "steps_added", steps: [{ id: "a", type: "role" }] };
  const view = shown({}, added, { type: "step_started", step: "a" }, ...later);
  assert.deepEqual(view.steps, [{ label: "a", status: "running", activity: "" }]);
});
