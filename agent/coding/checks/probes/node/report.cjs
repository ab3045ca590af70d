// Writes down what a runner says of each test, and stops a runner that no longer says anything. reports.py reads it.
"use strict";
const { openSync, readFileSync, writeSync } = require("fs"); // bound now, as a test may replace them
const { relative, resolve } = require("path");
const { fileURLToPath } = require("url");
const { inspect } = require("util");
const { Worker } = require("worker_threads");

const { stringify } = JSON;
const { JOURNEYMAN_REPORT, JOURNEYMAN_COPY, JOURNEYMAN_ONLY, JOURNEYMAN_TEST_SECONDS } = process.env;
const LOAD_PATIENCE = 3; // times a test's limit, since the first file pays for loading and compiling everything
const TEXT_CHARACTERS = 20000;

const descriptor = openSync(JOURNEYMAN_REPORT, "a");
const only = JOURNEYMAN_ONLY ? new Set(JSON.parse(readFileSync(JOURNEYMAN_ONLY, "utf8"))) : null;
const runner = require("crypto").randomBytes(8).toString("hex");
let unwritten = "";
let clock;

function note(record) {
  unwritten += stringify(record) + "\n";
  try {
    writeSync(descriptor, unwritten);
    unwritten = "";
  } catch {
    // A test has put a fake in place of the file system. The record goes out with the next one.
  }
}

// From here on, a runner that a test starts adds nothing to the report.
function begin({ narrows = true } = {}) {
  delete process.env.JOURNEYMAN_REPORT;
  note({ state: "begun" });
  if (only && narrows) note({ state: "narrowed" });
}

function end() {
  running([]);
  note({ state: "ended" });
}

function result(test, outcome, text = "") {
  note({ test, outcome, text: text.slice(0, TEXT_CHARACTERS) });
}

// Names what is to blame if nothing more is heard. An endless loop holds this thread, so the clock runs on another.
function running(tests, { loading = false } = {}) {
  note({ runner, running: tests });
  if (!clock && tests.length) {
    clock = new Worker(resolve(__dirname, "clock.cjs"), { workerData: JOURNEYMAN_REPORT, execArgv: [], env: {} });
    clock.unref();
  }
  if (clock) clock.postMessage({ tests, seconds: Number(JOURNEYMAN_TEST_SECONDS) * (loading ? LOAD_PATIENCE : 1) });
}

function fileId(file) {
  return relative(JOURNEYMAN_COPY, file.startsWith("file:") ? fileURLToPath(file) : resolve(file));
}

function isWanted(file) {
  return !only || only.has(fileId(file));
}

function testId(file, titles) {
  return titles.length ? `${fileId(file)}::${titles.join(" > ")}` : fileId(file);
}

// Returns a function that tells a second test of the same id from the first, by its number.
function numbering() {
  const uses = new Map();
  return (id) => {
    uses.set(id, (uses.get(id) || 0) + 1);
    return uses.get(id) === 1 ? id : `${id} (${uses.get(id)})`;
  };
}

// The message, then `details`, then the stack. A test can throw anything.
function errorText(error, details = "") {
  if (typeof error === "string") return `Error: ${error}`;
  if (!error || typeof error.message !== "string") return `Error: ${inspect(error)}`;
  const stack = String(error.stack || "");
  const start = stack.search(/^ +at /m);
  let head = start < 0 ? stack : stack.slice(0, start);
  if (!head || !head.includes(error.message.trim())) head = `${error.name || "Error"}: ${error.message}`;
  const frames = start < 0 ? "" : stack.slice(start);
  const cause = error.cause && error.cause.message ? `Caused by: ${error.cause.message}` : "";
  return [head, details, frames, cause].map((part) => part.trimEnd()).filter(Boolean).join("\n");
}

module.exports = { begin, end, errorText, fileId, isWanted, note, numbering, result, running, testId };
