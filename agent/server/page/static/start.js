// The form that starts a run, or has a document checked.

import { call } from "./api.js";
import * as check from "./check.js";
import { $, all, make, say, sending } from "./dom.js";
import * as drafts from "./drafts.js";
import { chooser } from "./files.js";

const form = $("#start");
const files = chooser($("#uploads"));
const toCheck = chooser($("#to-check"));
let cases = [], wanted = "";

const kind = () => form.elements.kind.value;
const useCase = () => cases[$("#case").selectedIndex];
const usesSample = () => kind() === "case" && useCase().has_sample && $("#sample").checked;
const takesFiles = () => kind() !== "code" && !usesSample() && !(kind() === "check" && $("#against").value);

export function prepare(about) {
  cases = about.use_cases;
  $("#case").replaceChildren(...cases.map((each) => new Option(each.title, each.name)));
  $("#project").replaceChildren(...about.projects.map((path) => new Option(path, path)));
  $("#no-project").hidden = about.projects.length > 0;
  $("#model").textContent = `Model: ${about.model}`;
}

// `runs` are pairs of an id and a label: those that a document can be checked against.
export function offer(runs) {
  const select = $("#against");
  const chosen = select.value && !runs.some(([id]) => id === select.value) ? select.selectedOptions : [];
  select.replaceChildren(select.options[0], ...chosen, ...runs.map(([id, label]) => new Option(label, id)));
  if (form.hidden) return;
  drafts.restore(select.parentElement);
  showGroups();
}

export function arrange() {
  drafts.restore(form);
  $("#summary").textContent = useCase().summary;
  $("#sample").parentElement.hidden = !useCase().has_sample;
  $("#asks").replaceChildren(
    ...Object.entries(usesSample() ? {} : useCase().asks).flatMap(([name, question]) => [
      make("label", { for: `ask-${name}` }, question),
      make(name === "context" ? "textarea" : "input", { id: `ask-${name}`, name }),
    ]),
  );
  drafts.restore($("#asks"));
  $("#about-data").open ||= all("#about-data [name]").some((field) => field.value);
  say($("h1", form), kind() === "check" ? "Check a document" : "New run");
  say($("#go"), kind() === "check" ? "Check" : "Start");
  showGroups();
}

function showGroups() {
  for (const group of all("[data-for]", form)) {
    const applies = group.dataset.for.split(" ").includes(kind()) && (takesFiles() || !("withFiles" in group.dataset));
    group.hidden = group.disabled = !applies;
  }
  const usual = kind() === "case" && useCase().wants && `It works from ${useCase().wants}.`;
  say($("#wants"), wanted || usual || (kind() === "check" ? "The exports and notes that its figures come from." : ""));
  $("#findings").hidden = form.hidden || kind() !== "check";
}

// Fills the form with an earlier run's request. Returns false if the reader would rather keep what is there.
export function fill({ fields, files: names }) {
  const isLost = ([id, value]) => /^(task|ask-)/.test(id) && ![null, "", value].includes(drafts.ofNewRun(id));
  if (Object.entries(fields).some(isLost) && !confirm("Replace what you have typed for a new run?")) return false;
  for (const [id, value] of Object.entries(fields)) drafts.setForNewRun(id, value);
  wanted = names.length ? `Choose the files again. Last time: ${names.join(", ")}.` : "";
  return true;
}

function told() {
  const fields = all("#asks [name], #about-data [name]").filter((field) => field.matches(":enabled") && field.value.trim());
  const { context, ...parameters } = Object.fromEntries(fields.map((field) => [field.name, field.value]));
  return { context, parameters };
}

async function order() {
  const task = $("#task").value;
  if (kind() === "code") return { task, project: $("#project").value, test: $("#test").value.trim() || undefined, attended: true };
  const shared = { attended: true, auto_plan: $("#auto-plan").checked, files: takesFiles() ? await files.encoded() : [], ...told() };
  return kind() === "task" ? { task, ...shared } : { use_case: useCase().name, sample: usesSample(), ...shared };
}

async function orderOfCheck() {
  const [document] = await toCheck.encoded();
  if (!document) throw new Error("Choose the document to check.");
  if (!takesFiles()) return { document, run_id: $("#against").value };
  const backing = await files.encoded();
  if (!backing.length) throw new Error("Choose the files that back it, or a run to check it against.");
  return { document, files: backing, ...told() };
}

async function start() {
  const forget = drafts.of(form), sendsFiles = takesFiles();
  const { run_id } = await call("/runs", await order());
  forget();
  form.reset();
  wanted = "";
  if (sendsFiles) await files.clear();
  dispatchEvent(new CustomEvent("started", { detail: run_id }));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  sending(form, kind() === "check" ? async () => check.show(await orderOfCheck()) : start);
});
form.addEventListener("change", (event) => {
  if (!event.target.matches("[name=kind], #case, #sample, #against")) return;
  drafts.keep(event);
  wanted = "";
  say($(":scope > [role=alert]", form), "");
  arrange();
});
// Enter alone would start a run whose files have not been chosen yet.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  if (event.target.matches("input:not([type=file]), select")) event.preventDefault();
  if (event.ctrlKey || event.metaKey) form.requestSubmit();
});
form.addEventListener("dragover", (event) => event.preventDefault());
form.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  if (event.target.closest("#to-check")) toCheck.add([...event.dataTransfer.files]);
  else if (takesFiles()) files.add([...event.dataTransfer.files]);
});
