/** Draws the view from each screen that the extension sends. */

import type { Notice, Remedy, Screen, ToWebview } from "../src/messages";
import { Composer } from "./composer.js";
import { button, type Child, draw, h } from "./dom.js";
import { send } from "./host.js";
import { RunPart } from "./run.js";

const REMEDIES: Record<Remedy, string> = {
  reconnect: "Connect again",
  settings: "Open settings",
  log: "Show the log",
  keys: "Open that file",
  folderSettings: "Read them",
  trust: "Trust them…",
  openFolder: "Open a folder",
};
const NO_FOLDER: Notice = { text: "Journeyman works on a project.", remedies: ["openFolder"] };
const PROMISE: Notice = {
  text: "A question changes nothing. A change is made in a copy, and reaches your files only when you approve it.",
  remedies: [],
};

const problem = Object.assign(h("div", "problem"), { role: "alert" });
const warning = Object.assign(h("div", "warning"), { role: "status" });
const note = Object.assign(h("p", "dim note"), { role: "status" });
const welcome = h("div", "dim");
const composer = new Composer((folder) => draw(warning, folder?.warning, notice));
const run = new RunPart(() => composer.update());
const dock = h("footer", "", problem, note, composer.element);
let subject: string | undefined;

function notice({ text, remedies, folder }: Notice): Child[] {
  const buttons = remedies.map((type) => button(REMEDIES[type], "", { type, folder }));
  return [h("p", "", text), h("div", "row", ...buttons)];
}

function render(screen: Screen): void {
  const { followed, folders } = screen;
  const focused = document.activeElement;
  draw(problem, screen.problem, notice);
  draw(note, screen.note, (words) => [words]);
  draw(welcome, folders.length ? PROMISE : NO_FOLDER, notice);
  welcome.hidden = Boolean(followed);
  run.show(followed?.run, followed?.folder);
  composer.show(screen);

  // Focus goes to the box and never to the next button, which a key that is still held down would press.
  if (focused && !focused.isConnected && document.hasFocus()) composer.focus();
  const now = JSON.stringify([followed?.id, followed?.run?.card?.id, followed?.run?.has_ended]);
  if (now !== subject) window.scrollTo(0, 0);
  subject = now;
}

window.addEventListener("message", ({ data }: MessageEvent<ToWebview>) => {
  if (data.type === "screen") render(data.screen);
  else if (data.type === "sent") composer.forget(data.draft);
  else if (data.type === "focus") composer.focus();
});
// What takes the focus is scrolled clear of the dock.
new ResizeObserver(() => (document.documentElement.style.scrollPaddingBottom = `${dock.offsetHeight}px`)).observe(dock);

run.element.hidden = composer.element.hidden = true;
document.body.append(warning, run.element, dock, welcome);
send({ type: "ready" });
