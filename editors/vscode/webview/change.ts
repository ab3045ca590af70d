/** A code change: all that would land, and which of its files the user takes. */

import type { ChangeBody, FileDiff } from "../src/served";
import { button, type Child, h, item, listed, marked } from "./dom.js";
import { keep, kept } from "./host.js";

/** Given if the files can be taken one by one. */
export interface Taking {
  run: string;
  onChange(): void;
}

export function takenPaths(run: string, { changes }: ChangeBody): string[] {
  return changes.map(({ path }) => path).filter((path) => !kept(leftOutKey(run, path)));
}

export function review(body: ChangeBody, taking?: Taking): Child[] {
  const { summary, warnings, caveats, checks, plan } = body;
  const check = ({ verdict, label, text }: ChangeBody["checks"][number]) =>
    marked(verdict, h("strong", "", `${label}: `), text);
  return [
    h("p", "", summary),
    ...warnings.map((warning) => h("p", "warning", warning)),
    body.changes.length > 0 && h("h3", "", "Files"),
    files(body, taking),
    ...listed("Checks", "ul", "marked", checks.map(check)),
    ...listed("The team's caveats", "ul", "", caveats.map(item)),
    ...listed("Plan", "ol", "", plan.map(item)),
  ];
}

export function files({ changes, remarks }: ChangeBody, taking?: Taking): HTMLElement {
  const byPath = new Map(Object.entries(remarks));
  return h("ul", "files", ...changes.map((change) => file(change, byPath.get(change.path) ?? [], taking)));
}

function file(change: FileDiff, remarks: string[], taking?: Taking): HTMLElement {
  const open = button(change.path, "link path", { type: "diff", path: change.path });
  open.title = "Open the diff";
  const notes = [change.status !== "modified" && change.status, change.existing_test && "an existing test"];
  const note = notes.filter(Boolean).join(", ");
  const name = h("div", "", open, note && h("span", "dim", ` ${note}`));
  const sizes = [h("span", "added", `+${change.added}`), " ", h("span", "removed", `−${change.removed}`)];
  const counts = change.added + change.removed > 0 && h("span", "counts", ...sizes);
  const said = remarks.map((remark) => h("p", "remark", remark));
  return h("li", "", taking && tick(change.path, taking), name, counts, ...said);
}

function tick(path: string, { run, onChange }: Taking): HTMLElement {
  const key = leftOutKey(run, path);
  const box = Object.assign(h("input"), { type: "checkbox", checked: !kept(key), ariaLabel: `Take ${path}` });
  box.title = "Untick to leave this file out";
  box.onchange = () => {
    keep(key, box.checked ? "" : "yes");
    onChange();
  };
  return box;
}

function leftOutKey(run: string, path: string): string {
  return `left out ${run} ${path}`;
}
