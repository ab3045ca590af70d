/** Builds elements. Strings only ever become text nodes: nothing in the view parses markup. */

import type { FromWebview } from "../src/messages";
import { send } from "./host.js";

export type Child = Node | string | false | null | undefined;

// Control and direction characters could make a path or a command read as another.
const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const MARKS: Record<string, string> = {
  completed: "✓",
  passed: "✓",
  failed: "✗",
  rejected: "✗",
  running: "●",
  waiting: "?",
};

const drawn = new WeakMap<HTMLElement, string>();

export function h<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, classes = "", ...children: Child[]) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  fill(element, children);
  return element;
}

function fill(element: HTMLElement, children: Child[]): void {
  const visible = (text: string) => text.replace(UNSEEN, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
  element.replaceChildren(...children.flatMap((child) => (typeof child === "string" ? visible(child) : child || [])));
}

/** A part is rebuilt only when its data changes, so that progress takes away no focus and no selection. */
export function draw<T>(part: HTMLElement, data: T, build: (data: NonNullable<T>) => Child[]): void {
  const key = JSON.stringify(data ?? null);
  if (drawn.get(part) !== key) fill(part, data ? build(data) : []);
  drawn.set(part, key);
}

export function button(label: string, classes: string, action: FromWebview | (() => void)): HTMLButtonElement {
  const element = h("button", classes, label);
  element.onclick = ({ detail }) => {
    // The second half of a double click could land on the next question, which is drawn in the same place.
    if (detail > 1 || element.ariaDisabled === "true") return;
    if (typeof action === "function") action();
    else send(action);
  };
  return element;
}

export function item(text: string): HTMLElement {
  return h("li", "", text);
}

/** A heading and its list, or nothing if there are no items. */
export function listed(title: string, tag: "ul" | "ol", classes: string, items: HTMLElement[]): Child[] {
  return items.length ? [h("h3", "", title), h(tag, classes, ...items)] : [];
}

export function marked(status: string, ...children: Child[]): HTMLElement {
  const mark = h("span", "mark", MARKS[status] ?? "○");
  Object.assign(mark, { role: "img", ariaLabel: status, title: status });
  const line = h("li", "", mark, h("div", "", ...children));
  line.dataset.status = status;
  return line;
}
