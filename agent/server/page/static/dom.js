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

// Runs the request of a form or a button once at a time, and shows why it failed in the nearest alert.
// If that has left the page meanwhile, the reason stands at the top until the reader does something else.
export async function sending(sender, send) {
  if (sender.ariaBusy) return;
  const alert = $(":scope > [role=alert]", sender.closest(":has(> [role=alert])"));
  sender.ariaBusy = "true";
  say(alert, "");
  say($("#lost"), "");
  try {
    await send();
  } catch (error) {
    say(alert.isConnected ? alert : $("#lost"), error.message);
  } finally {
    sender.ariaBusy = null;
  }
}
