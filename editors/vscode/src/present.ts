/** Lays a run out for the panel. The server words its questions and says how it stands. */

import type { CardChoice, Question, Run } from "./client";
import type { Card, Choice, RunView } from "./messages";
import type { Progress } from "./progress";

const ENDINGS: Record<string, string> = { completed: "Finished", failed: "Failed", cancelled: "Cancelled" };
const VERDICTS: Record<string, string> = { applied: "Applied", undone: "Undone", rejected: "Rejected" };

export function present(run: Run, progress: Progress): RunView {
  const ended = run.status in ENDINGS;
  const cards = ended ? [] : run.questions.map((question) => card(run.run_id, question));
  const errors = Object.values(run.steps).flatMap(({ error }) => error ?? []);
  const failure = run.status === "failed" ? [...new Set(errors)].join("\n") : "";
  const notices = run.notices.filter((notice) => !failure.includes(notice));
  if (run.may_resume && !ended) notices.push(`If it does not go on by itself, run: journeyman resume ${run.run_id}`);
  return {
    task: run.task || run.name,
    status: status(run),
    ended,
    // After an approval it is too late to promise that nothing is applied.
    mayCancel: !ended && run.review !== "approved" && run.review !== "applied",
    steps: progress.steps.filter(({ status }) => !ended || !["pending", "running", "waiting"].includes(status)),
    cards,
    outcome: run.review === "rejected" ? "Your files were not changed." : run.answer || failure,
    notices,
    // The id goes into a notification and, by the clipboard, into a shell.
    undo: run.may_undo && /^\w[\w-]*$/.test(run.run_id) ? `journeyman undo ${run.run_id}` : undefined,
  };
}

function status(run: Run): string {
  const settled = VERDICTS[run.review] ?? ENDINGS[run.status];
  if (settled) return settled;
  if (run.questions.length) return "Waiting for you";
  return run.status === "interrupted" ? "Interrupted" : "Working";
}

function card(run: string, { id, kind, text, card: { title, body, choices } }: Question): Card {
  const drawn = { run, id, title, text, choices: choices.flatMap((choice) => buttons(kind, choice)) };
  return body.type === "change" ? { ...drawn, review: body } : { ...drawn, isExact: body.is_exact };
}

/** A button sends at once or asks for words. Of all optional words, only a limit is worth a second button. */
function buttons(kind: string, { name, label, text, text_label, tone }: CardChoice): Choice[] {
  const button = { id: name, label, isPrimary: tone === "primary" };
  if (text === "required") return [{ ...button, words: text_label }];
  if (text === "optional" && kind === "limit") return [button, { id: name, label: text_label, words: text_label }];
  return [button];
}
