// The files that are chosen in a form. The browser's own database keeps them across a reload, until they are sent.

import { $, make } from "./dom.js";

const done = (request) => new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));

// A private window may have no such database, or no room in it. The files then last as long as the page.
async function inStore(use) {
  try {
    const opening = indexedDB.open("journeyman");
    opening.onupgradeneeded = () => opening.result.createObjectStore("chosen");
    const database = await done(opening);
    return await done(use(database.transaction("chosen", "readwrite").objectStore("chosen"))).finally(() => database.close());
  } catch {
    return undefined;
  }
}

// A browser does not say which folder a file came from, so a second export.csv becomes export-2.csv.
function freeName(name, taken) {
  let free = name;
  for (let number = 2; taken.has(free); number++) free = name.replace(/(\.[^.]*)?$/, `-${number}$1`);
  return free;
}

const encoded = ([name, file]) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name, content_base64: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${name} has changed or cannot be read. Remove it and choose it again.`));
    reader.readAsDataURL(file);
  });

// `area` holds a file input and the list of what it has taken.
export function chooser(area) {
  const input = $("input[type=file]", area);
  let files = new Map();

  function chip(name) {
    const button = make("button", { type: "button", class: "small", "aria-label": `Remove ${name}` }, `${name} ✕`);
    button.onclick = () => {
      files.delete(name);
      changed();
      input.focus();
    };
    return make("li", {}, button);
  }
  const draw = () => $("ul", area).replaceChildren(...[...files.keys()].map(chip));
  const changed = () => inStore((store) => store.put(files, input.id)).then(draw);

  const restored = inStore((store) => store.get(input.id)).then((kept) => {
    files = kept ?? files;
    draw();
  });

  async function add(added) {
    await restored;
    if (!input.multiple) files.clear();
    for (const file of input.multiple ? added : added.slice(0, 1)) files.set(freeName(file.name, files), file);
    await changed();
  }

  input.addEventListener("change", () => {
    if (input.files.length) add([...input.files]);
    input.value = "";
  });
  return {
    add,
    clear: () => (files.clear(), changed()),
    encoded: () => restored.then(() => Promise.all([...files].map(encoded))),
  };
}
