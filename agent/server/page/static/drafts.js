// What is typed or chosen outlives a redraw, a look at another run, a reload and the new tab that a new token opens.

import { all } from "./dom.js";

const KEPT = "textarea, select, input:is(:not([type]), [type=checkbox], [type=radio])";
const keyOf = (name, run = new URLSearchParams(location.search).get("run")) => `draft ${run} ${name}`;
const key = (field) => keyOf(field.type === "radio" ? field.name : field.id);

export function keep({ target: field }) {
  if (field.matches(KEPT)) localStorage.setItem(key(field), field.type === "checkbox" ? field.checked : field.value);
}

export function restore(root) {
  for (const field of all(KEPT, root)) {
    const kept = localStorage.getItem(key(field));
    if (kept === null) continue;
    if (field.type === "checkbox") field.checked = kept === "true";
    else if (field.type === "radio") field.checked = kept === field.value;
    else if (!field.options || [...field.options].some(({ value }) => value === kept)) field.value = kept;
  }
}

// Gives the function that forgets the drafts that a form sends, since the reader may have moved on by then.
export function of(form) {
  const keys = all(KEPT, form).filter((field) => field.matches(":enabled")).map(key);
  return () => keys.forEach((name) => localStorage.removeItem(name));
}

// These two are of the form for a new run, whichever run is on the screen.
export const ofNewRun = (name) => localStorage.getItem(keyOf(name, null));
export const setForNewRun = (name, value) => localStorage.setItem(keyOf(name, null), value);
