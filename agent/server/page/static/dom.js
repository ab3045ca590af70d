// Small helpers. Text reaches the page through `make` and `textContent` only; sections.js alone parses HTML.

export const $ = (selector, root = document) => root.querySelector(selector);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Screen readers announce each write, so the same words are not written twice.
export function say(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// Runs a form's request once at a time, and shows in the form why it failed.
export async function sending(form, send) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  say($("[role=alert]", form), "");
  try {
    await send();
  } catch (error) {
    say($("[role=alert]", form), error.message);
  } finally {
    form.ariaBusy = null;
  }
}

// What is being typed outlives a redraw, a look at another run, a reload and the new tab that a new token opens.
const draftKey = (field) => `draft ${new URLSearchParams(location.search).get("run")} ${field.id}`;
const TYPED = "textarea, input:not([type])";

export const drafts = {
  keep: ({ target }) => target.matches(TYPED) && localStorage.setItem(draftKey(target), target.value),
  restore(root) {
    for (const field of all(TYPED, root)) field.value = localStorage.getItem(draftKey(field)) ?? field.value;
  },
  // Gives the function that forgets these drafts, since the reader may have moved on by the time they are sent.
  of(form) {
    const keys = all(TYPED, form).map(draftKey);
    return () => keys.forEach((key) => localStorage.removeItem(key));
  },
};
