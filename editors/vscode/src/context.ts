/** The editor's state in words: in full for the model, and in one line for the user. */

export const LONGEST_SELECTION = 8_000;
export const MOST_PROBLEMS = 20;
const LONGEST_PROBLEM = 300;

/** Lines count from 1. */
export interface Focus {
  path: string;
  line: number;
  selection?: { first: number; last: number; text: string };
  problems: { line: number; severity: "error" | "warning"; message: string }[];
}

export function describe(focus: Focus): string {
  const { path, line, selection } = focus;
  const parts = [`The user has ${path} open in the editor${selection ? "" : `, at line ${line}`}.`];
  if (selection) {
    const cut = selection.text.length > LONGEST_SELECTION ? "\n(The rest is left out; read it in the file.)" : "";
    parts.push(`Selected, ${span(selection)}:\n${shorten(selection.text, LONGEST_SELECTION)}${cut}`);
  }
  const problems = relevant(focus);
  if (problems.length) {
    const listed = problems
      .slice(0, MOST_PROBLEMS)
      .map((p) => `${path}:${p.line}: ${p.severity}: ${shorten(p.message.replace(/\s+/g, " "), LONGEST_PROBLEM)}`);
    if (problems.length > MOST_PROBLEMS) listed.push(`(and ${problems.length - MOST_PROBLEMS} more)`);
    parts.push(`The editor reports:\n${listed.join("\n")}`);
  }
  return parts.join("\n\n");
}

export function summarise(focus: Focus): string {
  const count = relevant(focus).length;
  const problems = count && `${count} problem${count === 1 ? "" : "s"}`;
  return [focus.path, focus.selection && span(focus.selection), problems].filter(Boolean).join(", ");
}

/** Those in the selection, or else in the file: errors first, then the nearest to the cursor. */
function relevant({ problems, selection, line }: Focus): Focus["problems"] {
  return problems
    .filter((p) => !selection || (selection.first <= p.line && p.line <= selection.last))
    .sort((a, b) => a.severity.localeCompare(b.severity) || Math.abs(a.line - line) - Math.abs(b.line - line));
}

function span({ first, last }: { first: number; last: number }): string {
  return first === last ? `line ${first}` : `lines ${first}–${last}`;
}

/** Never leaves half of a surrogate pair, which is not valid Unicode. */
function shorten(text: string, length: number): string {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}
