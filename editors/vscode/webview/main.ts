/** Draws the panel. Strings only ever become text nodes: nothing here parses markup. */

import type { Card, Change, Choice, FromWebview, Review, RunView, Screen, ToWebview } from "../src/messages";

/** What was typed and not yet sent. VS Code keeps it across a reload. */
type Drafts = Record<string, string>;

declare function acquireVsCodeApi(): {
  postMessage(message: FromWebview): void;
  getState(): Drafts | undefined;
  setState(drafts: Drafts): void;
};

const MARKS: Record<string, string> = {
  completed: "✓",
  passed: "✓",
  failed: "✗",
  rejected: "✗",
  running: "●",
  waiting: "?",
};
const REMEDIES = { retry: "Try again", settings: "Open settings", log: "Show the log" };
// Control and direction characters could make a path or a command read as another.
const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const vscode = acquireVsCodeApi();
const drafts = vscode.getState() ?? {};
const drawn = new WeakMap<HTMLElement, string>();
let screen: Screen = { context: "", note: "", busy: false };
let composing = false;
let wasWorking = false;

type Child = Node | string | false | undefined;

function h<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, classes = "", ...children: Child[]) {
  const element = document.createElement(tag);
  element.className = classes;
  fill(element, children);
  return element;
}

function fill(element: HTMLElement, children: Child[]): void {
  const visible = (text: string) => text.replace(UNSEEN, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
  element.replaceChildren(...children.flatMap((child) => (typeof child === "string" ? visible(child) : child || [])));
}

/** A part is rebuilt only when its data changes, so that progress never takes the cursor from someone typing. */
function draw<T>(part: HTMLElement, data: T, build: (data: NonNullable<T>) => Child[]): void {
  const key = JSON.stringify(data ?? null);
  if (drawn.get(part) !== key) fill(part, data ? build(data) : []);
  drawn.set(part, key);
}

function button(label: string, classes: string, action: FromWebview | (() => void)): HTMLButtonElement {
  const element = h("button", classes, label);
  element.onclick = typeof action === "function" ? action : () => vscode.postMessage(action);
  return element;
}

/** A text box and the button that sends it. */
function textBox(key: string, prompt: string, label: string, send: (text: string) => void) {
  const box = Object.assign(h("textarea"), {
    value: drafts[key] ?? "",
    placeholder: prompt,
    ariaLabel: prompt,
    rows: 4,
  });
  const submit = button(label, "primary", () => send(box.value.trim()));
  const changed = () => {
    submit.disabled = !box.value.trim();
    if (box.value) drafts[key] = box.value;
    else delete drafts[key];
    vscode.setState(drafts);
  };
  box.oninput = changed;
  box.onkeydown = (event) => void (event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit.click());
  submit.title = "Ctrl+Enter";
  changed();
  return { box, submit, clear: () => ((box.value = ""), changed()) };
}

function marked(status: string, ...children: Child[]): HTMLElement {
  const mark = Object.assign(h("span", "mark", MARKS[status] ?? "○"), {
    role: "img",
    ariaLabel: status,
    title: status,
  });
  const line = h("li", "", mark, h("div", "", ...children));
  line.dataset.status = status;
  return line;
}

function file(card: Card, change: Change): HTMLElement {
  const open = button(change.path, "link path", { type: "diff", id: card.id, path: change.path });
  open.title = "Open the diff";
  const notes = [
    change.status !== "modified" && change.status,
    change.existing_test && "an existing test",
    !change.diff.startsWith("@@") && change.diff.slice(0, 200), // a binary file, or a change of mode
  ].filter(Boolean);
  const counts = h(
    "span",
    "counts",
    h("span", "added", `+${change.added}`),
    " ",
    h("span", "removed", `−${change.removed}`),
  );
  return h("li", "", h("div", "", open, notes.length > 0 && h("span", "dim", ` ${notes.join(", ")}`)), counts);
}

function reviewParts(card: Card, { summary, warnings, plan, checks, changes }: Review): Child[] {
  const list = (title: string, tag: "ul" | "ol", classes: string, items: HTMLElement[]) =>
    items.length ? [h("h3", "", title), h(tag, classes, ...items)] : [];
  return [
    h("p", "", summary),
    ...warnings.map((warning) => h("p", "warning", warning)),
    ...list(
      "Plan",
      "ol",
      "",
      plan.map((step) => h("li", "", step)),
    ),
    ...list(
      "Checks",
      "ul",
      "marked",
      checks.map((c) => marked(c.verdict, h("strong", "", `${c.label}: `), c.text)),
    ),
    ...list(
      "Files",
      "ul",
      "files",
      changes.map((change) => file(card, change)),
    ),
  ];
}

function draftKey(card: Card): string {
  return `${card.run} ${card.id}`;
}

/** A choice that needs words takes the place of the others, so that "yes, but…" can never be sent as a yes. */
function answers(card: Card): HTMLElement {
  const area = h("div", "answers");
  const send = (choice: string, text?: string) =>
    vscode.postMessage({ type: "answer", run: card.run, id: card.id, choice, text });
  const ask = ({ id, words = "" }: Choice) => {
    const { box, submit } = textBox(draftKey(card), words, "Send", (text) => send(id, text));
    fill(area, [box, h("div", "row", submit, button("Back", "", offer))]);
    box.focus();
  };
  const offer = () => {
    const buttons = card.choices.map((choice) =>
      button(choice.label, choice.isPrimary ? "primary" : "", () => (choice.words ? ask(choice) : send(choice.id))),
    );
    fill(area, [h("div", "row", ...buttons)]);
  };
  offer();
  return area;
}

function question(card: Card): HTMLElement {
  const body = card.review ? reviewParts(card, card.review) : [h(card.isExact ? "pre" : "p", "", card.text)];
  return h("section", "", h("h2", "", card.title), ...body, answers(card));
}

function outcome({ outcome, notices, undo }: Pick<RunView, "outcome" | "notices" | "undo">): Child[] {
  const copy = button("Copy", "link", { type: "copyUndo" });
  return [
    outcome && h("p", "", outcome),
    ...notices.map((notice) => h("p", "warning", notice)),
    undo && h("p", "", "To take the change back, run this in the project's folder:"),
    undo && h("p", "command", h("code", "", undo), copy),
  ];
}

const include = Object.assign(h("input"), { type: "checkbox", checked: true });
const contextWords = h("span");
const context = h("label", "dim", include, contextWords);
const request = textBox("request", "Describe a change, or a bug to fix", "Send", (task) =>
  vscode.postMessage({ type: "request", task, withContext: include.checked }),
);
const promise = h("p", "dim", "Journeyman works in a copy. Your files change only when you approve.");
const composer = h("section", "", request.box, context, h("div", "row", request.submit), promise);
const problem = Object.assign(h("div", "problem"), { role: "alert" });
const note = Object.assign(h("p", "dim"), { role: "status" });
const [heading, cards, result, steps] = [h("header"), h("div"), h("div"), h("ul", "marked")];
const progress = h("details", "", h("summary", "", "Progress"), steps);
const everything = h("fieldset", "", problem, note, composer, heading, result, cards, progress);
document.body.append(everything);

function render(): void {
  const { run } = screen;
  everything.disabled = screen.busy;
  composer.hidden = !composing && Boolean(run ? !run.ended : screen.note && !screen.busy);
  promise.hidden = Boolean(run);
  context.hidden = !screen.context;
  draw(contextWords, screen.context, (words) => [`Include ${words}`]);
  draw(note, screen.note, (words) => [words]);
  draw(problem, screen.problem, ({ text, remedies }) => [
    h("p", "", text),
    remedies.length > 0 && h("div", "row", ...remedies.map((type) => button(REMEDIES[type], "", { type }))),
  ]);
  draw(
    heading,
    run && { task: run.task, status: run.status, mayCancel: run.mayCancel },
    ({ task, status, mayCancel }) => [
      h("p", "task", task),
      h("div", "row", h("span", "dim status", status), mayCancel && button("Cancel", "link", { type: "cancel" })),
    ],
  );
  draw(result, run && { outcome: run.outcome, notices: run.notices, undo: run.undo }, outcome);
  draw(cards, run?.cards, (open) => open.map(question));
  draw(steps, run?.steps, (lines) =>
    lines.map((s) => marked(s.status, s.label, s.activity && h("div", "dim activity", s.activity))),
  );
  progress.hidden = !run?.steps.length;
  const isWorking = Boolean(run && !run.ended && !run.cards.length);
  if (isWorking !== wasWorking) progress.open = wasWorking = isWorking; // otherwise it is the user's to fold
  for (const key of Object.keys(drafts)) {
    if (run && key !== "request" && !run.cards.some((card) => draftKey(card) === key)) delete drafts[key];
  }
}

window.addEventListener("message", ({ data }: MessageEvent<ToWebview>) => {
  if (data.type === "screen" && data.screen.problem && !screen.problem) window.scrollTo(0, 0);
  if (data.type === "screen") screen = data.screen;
  else composing = data.type === "compose";
  if (data.type === "sent") request.clear();
  render();
  if (data.type === "compose") request.box.focus();
});
composer.onkeydown = ({ key }) => {
  composing &&= key !== "Escape";
  render();
};
render();
vscode.postMessage({ type: "ready" });
