// Puts the server's sections on the page. Those that have not changed are left alone, with their focus and selection.

import { $, all, when } from "./dom.js";
import * as drafts from "./drafts.js";

// The server escapes all text. The page's policy makes this the only way from a string to markup.
const rules = { createHTML: (html) => html };
const policy = globalThis.trustedTypes?.createPolicy("sections", rules) ?? rules;

export function build({ key, html }) {
  const holder = document.createElement("template");
  holder.innerHTML = policy.createHTML(html);
  const section = document.adoptNode(holder.content.firstElementChild);
  section.dataset.key = key;
  for (const styled of all("[data-style]", section)) styled.style.cssText = styled.dataset.style;
  for (const time of all("time[datetime]", section)) time.textContent = when(time.dateTime);
  for (const link of all("a[href]:not([href^='#'])", section)) link.target = "_blank";
  for (const time of all(".decision time", section)) time.textContent = new Date(time.title).toTimeString().slice(0, 8);
  all(".decision details", section).forEach((details) => (details.id = `${details.closest(".decision").id}-more`));
  drafts.restore(section);
  return section;
}

const centre = (box) => (box.scrollWidth - box.clientWidth) / 2;

export const keys = (root) => [...root.children].map((section) => section.dataset.key);

export function update(root, sections) {
  const old = new Map([...root.children].map((section) => [section.dataset.key, section]));
  const opened = new Map(all("details[id]", root).map((details) => [details.id, details.open]));
  const offCentre = $("#graph") ? $("#graph").scrollLeft - centre($("#graph")) : 0;
  const focused = root.contains(document.activeElement) && document.activeElement;
  const wasInQuestion = focused && focused.closest(".question");

  const wanted = sections.map((section) => old.get(section.key) ?? build(section));
  for (const section of old.values()) if (!wanted.includes(section)) section.remove();
  for (const [place, section] of wanted.entries()) {
    if (root.children[place] !== section) root.insertBefore(section, root.children[place]);
  }

  for (const details of all("details[id]", root)) details.open = opened.get(details.id) ?? details.open;
  $("#graph").scrollLeft = centre($("#graph")) + offCentre;
  if (focused && focused !== document.activeElement) {
    const twin = document.getElementById(focused.id) ?? ((wasInQuestion && $(".question h2", root)) || $("#title"));
    twin.focus({ preventScroll: true });
    twin.setSelectionRange?.(focused.selectionStart, focused.selectionEnd);
  }
}
