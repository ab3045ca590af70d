/** An answer, with the places in the code that it names. */

import type { Place, Prose, Run } from "../src/served";
import { button, type Child, h, listed } from "./dom.js";

const INLINE = ["code", "em", "strong", "s"] as const;
const BLOCKS = ["p", "h4", "pre", "blockquote", "hr", "ul", "ol", "li"] as const;
const TABLES = ["table", "thead", "tbody", "tr", "th", "td"] as const;
const TAGS = [...INLINE, ...BLOCKS, ...TABLES];

export function answer({ answer, places }: Pick<Run, "answer" | "places">): Child[] {
  const line = (place: Place) => h("li", "", link(place, `${place.path}:${place.line}`), h("code", "", place.text));
  return [...answer.map(prose), ...listed("In the code", "ul", "places", places.map(line))];
}

function prose(node: Prose): Child {
  if (typeof node === "string") return node;
  if (node.place) return link(node.place, node.children.join(""));
  const element = h(TAGS.find((tag) => tag === node.tag) ?? "span", "", ...node.children.map(prose));
  if (element instanceof HTMLOListElement) element.start = node.start ?? 1;
  return element;
}

function link({ path, line, text }: Place, label: string): HTMLElement {
  return Object.assign(button(label, "link", { type: "place", path, line }), { title: text });
}
