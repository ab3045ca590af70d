// The form that starts a run.

import { call } from "./api.js";
import { $, all, drafts, make, sending } from "./dom.js";

const form = $("#start");
const files = new Map();
let cases = [];

const useCase = () => cases[$("#case").selectedIndex];
const usesSample = () => form.elements.kind.value === "case" && useCase().has_sample && $("#sample").checked;

export function prepare(about) {
  cases = about.use_cases;
  $("#case").replaceChildren(...cases.map((each) => new Option(each.title, each.name)));
  $("#project").replaceChildren(...about.projects.map((path) => new Option(path, path)));
  $("#no-project").hidden = about.projects.length > 0;
  $("#model").textContent = `Model: ${about.model}`;
  arrange();
}

export function arrange() {
  for (const group of all("[data-for]", form)) {
    const applies = group.dataset.for.split(" ").includes(form.elements.kind.value);
    group.hidden = group.disabled = !applies || (group.id === "uploads" && usesSample());
  }
  $("#summary").textContent = useCase().summary;
  $("#sample").parentElement.hidden = !useCase().has_sample;
  $("#asks").replaceChildren(
    ...Object.entries(usesSample() ? {} : useCase().asks).flatMap(([name, question]) => [
      make("label", { for: `ask-${name}` }, question),
      make(name === "context" ? "textarea" : "input", { id: `ask-${name}`, name }),
    ]),
  );
  drafts.restore(form);
}

// A browser does not say which folder a file came from, so a second export.csv becomes export-2.csv.
function freeName(name) {
  let free = name;
  for (let number = 2; files.has(free); number++) free = name.replace(/(\.[^.]*)?$/, `-${number}$1`);
  return free;
}

function attach(added) {
  for (const file of added) files.set(freeName(file.name), file);
  $("#files").value = "";
  const chip = (name) => {
    const button = make("button", { type: "button", class: "small", "aria-label": `Remove ${name}` }, `${name} ✕`);
    button.onclick = () => {
      files.delete(name);
      attach([]);
      $("#files").focus();
    };
    return make("li", {}, button);
  };
  $("#chosen").replaceChildren(...[...files.keys()].map(chip));
}

const encoded = ([name, file]) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name, content_base64: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${name} cannot be read. Remove it and choose it again.`));
    reader.readAsDataURL(file);
  });

async function order() {
  const kind = form.elements.kind.value;
  const task = $("#task").value;
  if (kind === "code") return { task, project: $("#project").value, test: $("#test").value.trim() || undefined };
  const attached = usesSample() ? [] : [...files];
  const shared = { auto_plan: $("#auto-plan").checked, files: await Promise.all(attached.map(encoded)) };
  if (kind === "task") return { task, ...shared };
  const told = all("#asks [name]").filter((field) => field.value.trim());
  const { context, ...parameters } = Object.fromEntries(told.map((field) => [field.name, field.value]));
  return { use_case: useCase().name, sample: usesSample(), context, parameters, ...shared };
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  sending(form, async () => {
    const forget = drafts.of(form);
    const { run_id } = await call("/runs", await order());
    forget();
    form.reset();
    files.clear();
    attach([]);
    dispatchEvent(new CustomEvent("started", { detail: run_id }));
  });
});
form.addEventListener("change", ({ target }) => {
  if (target.id === "files") attach([...target.files]);
  else if (target.matches("[name=kind], #case, #sample")) arrange();
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
form.addEventListener("dragover", (event) => event.preventDefault());
form.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  if (!$("#uploads").hidden) attach(event.dataTransfer.files);
});
