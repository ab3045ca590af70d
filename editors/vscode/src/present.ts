/** A run and its questions, in the words that the panel shows. */

import type { Question, Run } from "./client";
import type { Card, Choice, Review, RunView } from "./messages";
import type { Progress } from "./progress";

const ENDINGS: Record<string, string> = { completed: "Finished", failed: "Failed", cancelled: "Cancelled" };
const VERDICTS: Record<string, string> = { applied: "Applied", undone: "Undone", reject: "Rejected" };
const TITLES: Record<string, string> = {
  input: "Question",
  limit: "Limit reached",
  unknown_outcome: "Unknown outcome",
};
const LABELS: Record<string, Record<string, string>> = {
  permission: { approve: "Allow once", reject: "Deny" },
  unknown_outcome: { approve: "Do it again", done: "It happened, go on", reject: "Stop this step" },
  limit: { approve: "Raise it", reject: "Stop here" },
  input: { approve: "Answer", reject: "Go on with an assumption" },
};

export function present(run: Run, progress: Progress): RunView {
  const ended = run.status in ENDINGS;
  const { verdict = "" } = progress;
  const [applied, rejected] = [verdict === "applied", verdict === "reject"];
  const cards = ended ? [] : run.questions.map((question) => card(run.run_id, question));
  const errors = Object.values(run.steps).flatMap(({ error }) => error ?? []);
  const failure = run.status === "failed" ? [...new Set(errors)].join("\n") : "";
  const paused = run.status === "interrupted";
  const going = cards.length ? "Waiting for you" : paused ? "Interrupted" : "Working";
  // A resume in this folder's terminal would send a run that waits for other settings to this folder's model.
  const mayResume = paused && !run.waits_for;
  const resume = mayResume ? [`If it does not go on by itself, run: journeyman resume ${run.run_id}`] : [];
  return {
    task: run.task || run.name,
    status: VERDICTS[verdict] ?? ENDINGS[run.status] ?? going,
    ended,
    mayCancel: !ended && !applied && verdict !== "approve", // too late to promise that nothing is applied
    steps: progress.steps.filter(({ status }) => !ended || !["pending", "running", "waiting"].includes(status)),
    cards,
    outcome: rejected ? "Your files were not changed." : run.answer || failure,
    notices: [...run.notices.filter((notice) => !failure.includes(notice)), ...resume],
    // The id goes into a notification and, by the clipboard, into a shell.
    undo: applied && /^\w[\w-]*$/.test(run.run_id) ? `journeyman undo ${run.run_id}` : undefined,
  };
}

function card(run: string, question: Question): Card {
  const { id, kind, text } = question;
  // The server takes "always" for "once": lasting permissions are its operator's to give.
  const choices = question.choices.filter((choice) => choice !== "always").map((choice) => offer(question, choice));
  if (kind === "limit") choices.splice(1, 0, { id: "approve", label: "Set a limit", words: "The new limit" });
  return { run, id, title: TITLES[kind] ?? capital(kind), text, review: review(question), choices };
}

function offer({ kind, data }: Question, id: string): Choice {
  if (id === "revise") return { id, label: "Request changes", words: "What should change?" };
  const needsWords = data?.needs_text?.includes(id) || (kind === "input" && id === "approve");
  return { id, label: LABELS[kind]?.[id] ?? capital(id), words: needsWords ? "Your answer" : undefined };
}

function review({ data }: Question): Review | undefined {
  const { summary = "", plan = [], changes, checks = [], warnings = [] } = data ?? {};
  return changes && { summary, plan, changes, checks, warnings };
}

function capital(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");
}
