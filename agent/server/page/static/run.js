// The selected run: keeps it current, and sends what the reader decides.

import { call, download, follow } from "./api.js";
import { $, all, make, say, sending } from "./dom.js";
import * as drafts from "./drafts.js";
import { keys, update } from "./sections.js";

const ENDED = ["completed", "failed", "cancelled"];
const STILL = 4000; // ms
const GLANCE = 500; // ms
const PATIENCE = 60_000; // ms
const root = $("#run");
let shown = null;

export function show(id) {
  shown?.unfollow?.();
  root.replaceChildren();
  shown = id && { id, path: encodeURIComponent(id), queue: Promise.resolve(), sent: Promise.resolve(), answered: new Set(), seen: new Map() };
  return refresh();
}

// One request at a time, with a rest in proportion to its length: a burst of events costs one more.
export function refresh(run = shown) {
  if (!run) return;
  if (run.next) return run.next;
  run.next = run.queue.then(async () => {
    run.next = null;
    const began = Date.now();
    if (run === shown) await draw(run).catch((error) => run === shown && failed(error));
    return Date.now() - began;
  });
  run.queue = run.next.then((took) => new Promise((rested) => setTimeout(rested, Math.max(150, 2 * took))));
  return run.next;
}

// A run's process may die, or another may take up a failed run, with no event on this page's stream.
export function reconcile(runs) {
  if (shown && runs.some((run) => run.run_id === shown.id && run.status !== shown.status)) refresh();
}

async function draw(run) {
  const query = new URLSearchParams({ have: keys(root), trace: $("#trace")?.open ?? false });
  const view = await call(`/page/runs/${run.path}?${query}`);
  if (run !== shown) return;
  if (view.status === "running" && Date.now() < run.still) return setTimeout(() => refresh(run), 500);
  update(root, view.sections);
  holdNewQuestions(run);
  say($("#trouble"), "");
  document.title = `${view.status === "waiting" && !view.is_sleeping ? "● " : ""}${view.title} · Journeyman`;
  const asked = $(".question h2", root)?.firstChild.textContent;
  say($("#news"), asked ? `Waiting for you: ${asked}` : `The run is ${view.is_sleeping ? "sleeping" : view.status}.`);
  if (view.status !== run.status) dispatchEvent(new Event("progress"));
  run.status = view.status;
  if (ENDED.includes(view.status)) run.unfollow = run.unfollow?.();
  else run.unfollow ??= follow(run.path, view.seq, () => refresh(run));
}

// A question that appears under the pointer takes no click until it can have been seen. A review that is asked again,
// because the reader settled a figure, is not new to them.
function holdNewQuestions(run) {
  const isExpected = !run.status || Date.now() < run.still;
  for (const form of all(".decide", root)) {
    const id = form.dataset.question;
    if (!run.seen.has(id)) run.seen.set(id, isExpected ? 0 : Date.now() + GLANCE);
    const left = run.seen.get(id) - Date.now();
    const hold = (value) => all("button", form).forEach((button) => (button.ariaDisabled = value));
    if (left <= 0) continue;
    hold("true");
    setTimeout(() => hold(null), left);
  }
}

function failed(error) {
  if (error.status && !$("#title")) root.replaceChildren(make("p", { class: "note bad", role: "alert" }, error.message));
  else if (error.status !== 401) say($("#trouble"), error.message);
}

// A click on a figure may come after its review was answered, and before that is drawn again with other numbers.
// It then holds for the same figure's button there. No other click is carried over to a question that nobody has seen.
async function stillAsked(run, button, field) {
  if (!run.answered.has(button.form.dataset.question)) return button;
  const deadline = Date.now() + PATIENCE;
  while (button.form.matches(".settle") && field && run === shown && Date.now() < deadline) {
    const form = document.getElementById(field.id)?.form;
    if (form && !run.answered.has(form.dataset.question)) return $(`button[value="${button.value}"]`, form);
    if (!form && $(".question", root)) break;
    await refresh(run);
  }
  const changed = `“${button.textContent}” was not sent, since the question changed meanwhile. Look at it again.`;
  throw new Error(changed);
}

// The second half of a double click would land on the next question, which is drawn in the same place.
const isStray = ({ detail, target }) => target.ariaDisabled || (detail > 1 && target.matches("form button"));
root.addEventListener("click", (event) => isStray(event) && event.preventDefault(), true);

function wordsIn(form, field) {
  if (form.matches(".take")) return all(":checked", form).map((box) => box.value).join("\n");
  return field?.value.trim() ? field.value : "";
}

root.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter: button } = event;
  const use = button.dataset.words;
  const field = $("textarea, input", form);
  const words = wordsIn(form, field);
  sending(form, async () => {
    if (use === "required" ? !words : words && use === "none") {
      field.focus();
      if (form.matches(".take")) throw new Error("Tick the files to apply first.");
      if (!words) throw new Error(`“${button.textContent}” needs your words. Write them in the box first.`);
      const taker = $("button:not([data-words=none])", form).textContent;
      throw new Error(`“${button.textContent}” would not send what you wrote. Choose “${taker}”, or empty the box.`);
    }
    const isEdited = (other) => other !== field && (other.value !== other.defaultValue || other.checked);
    const unsent = form.matches(".decide") && all("textarea, input", form.parentElement).find(isEdited);
    if (unsent) {
      unsent.closest("details")?.setAttribute("open", "");
      unsent.focus();
      if (unsent.checked) throw new Error("You have ticked files above. Apply them there, or untick them.");
      throw new Error("Your edit above has not been sent. Send it with its own button, or take it out.");
    }
    if (button.dataset.warning && !confirm(button.dataset.warning)) return;
    const run = shown;
    const forget = drafts.of(form);
    const send = async () => {
      const twin = await stillAsked(run, button, field);
      // Settling a figure asks the review again within moments. Until then it stays, and so does the reader's place.
      run.still = form.matches(".settle") ? Date.now() + STILL : 0;
      const id = twin.form.dataset.question;
      const answer = { id, choice: twin.value, text: (twin.dataset.prefix ?? "") + words || null };
      if (form.matches(".reading")) return call(`/page/runs/${run.path}/readings`, answer); // the plan stays open
      await call(`/runs/${run.path}/answers`, answer);
      run.answered.add(id);
    };
    await (run.sent = run.sent.then(send, send));
    forget();
    await refresh();
    if (form.matches(".decide, .take")) scrollTo(0, 0);
  });
});

root.addEventListener("reset", ({ target }) => {
  drafts.of(target)();
  say($("[role=alert]", target), "");
});

root.addEventListener("click", async (event) => {
  const { target } = event, { dataset } = target;
  if (event.detail > 1) return;
  if (dataset.download) sending(target, () => download(dataset.download, dataset.name));
  if (dataset.request) dispatchEvent(new CustomEvent("again", { detail: JSON.parse(dataset.request) }));
  if (dataset.action && (!dataset.warning || confirm(dataset.warning))) {
    sending(target, () => call(`/runs/${shown.path}/${dataset.action}`, {}).then(() => refresh()));
  }
  const decision = target.closest("a[href^='#d']")?.getAttribute("href");
  if (/^#d\d+$/.test(decision)) {
    event.preventDefault();
    $("#trace").open = true;
    await refresh();
    location.replace(decision);
  }
});

// The trace is long, so it is drawn only while it is open.
root.addEventListener("toggle", ({ target }) => target.id === "trace" && target.open && !$("h3", target) && refresh(), true);
addEventListener("focus", () => refresh()); // a document may have been edited by hand meanwhile
