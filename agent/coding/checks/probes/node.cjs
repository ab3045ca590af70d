// Loaded into every Node process of a command. In a test run, it collects the results of Jest and Vitest, says whether
// a runner prints TAP, and stops a test of node:test that will not end. reports.py reads the records.
"use strict";
const fs = require("fs");
const path = require("path");
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");

const report = process.env.JOURNEYMAN_REPORT;
const seconds = Number(process.env.JOURNEYMAN_TEST_SECONDS);
const program = path.basename(process.argv[1] || "").replace(/\.[cm]?js$/, "");

function note(file, record) {
  fs.appendFileSync(file, JSON.stringify({ text: "", ...record }) + "\n");
}

function collectResults() {
  const results = `${report}.${process.pid}`;
  if (program === "jest") process.argv.push("--json", `--outputFile=${results}`);
  else process.argv.push("--reporter=default", "--reporter=json", `--outputFile.json=${results}`);
  process.on("exit", () => {
    note(report, { testResults: fs.existsSync(results) ? JSON.parse(fs.readFileSync(results)).testResults : [] });
  });
}

// A test file can also be run as a plain script. That it was one shows only at its end, in what it has loaded.
function noteTap() {
  const isRunner =
    process.execArgv.includes("--test") ||
    process.env.NODE_TEST_CONTEXT ||
    [program, ...process.argv.slice(2)].some((word) => /^(--|--reporter=)?tape?$/.test(word));
  if (isRunner) note(report, { prints: "tap" });
  process.on("exit", (status) => {
    const isTest =
      process.moduleLoadList.includes("NativeModule test") ||
      Object.keys(require.cache).some((file) => /\/node_modules\/tape?\//.test(file));
    if (!isRunner && isTest) note(report, { prints: "tap" });
    if (isRunner || isTest) note(report, { printed: "tap", status });
  });
}

// An endless loop holds the main thread, so the clock runs on another.
function watchTests() {
  const clock = new Worker(__filename, { workerData: { clockFor: report }, execArgv: [], env: {} });
  clock.unref();
  let running = null;
  function begin(id) {
    if (running) note(report, { id: running, state: "loaded" });
    if ((running = id)) note(report, { id, state: "started" });
    clock.postMessage({ id, seconds });
  }
  begin(path.relative(process.env.JOURNEYMAN_COPY, process.argv[1]));
  // Loading node:test changes how uncaught errors end a process, so a plain script is left without it.
  if (fs.readFileSync(process.argv[1], "utf8").includes("node:test")) {
    require("node:test").beforeEach((test) => begin(test.fullName || test.name));
  }
  process.on("exit", () => begin(null));
}

function runClock() {
  let timer;
  parentPort.on("message", ({ id, seconds }) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const text = `${id} was still running after ${seconds} seconds, and was stopped. Look for an endless loop or wait.`;
      note(workerData.clockFor, { id, state: "failed", text });
      note(workerData.clockFor, { state: "begun" }); // and never ended: the file's other tests are lost
      process.kill(process.pid, "SIGKILL");
    }, seconds * 1000);
  });
}

// In the sandbox only a command's first process can read /proc/self, and Vitest waits for ever on a worker that cannot.
try {
  process.memoryUsage();
} catch {
  const rss = () => process.resourceUsage().maxRSS * 1024;
  const usage = () => {
    const heap = require("v8").getHeapStatistics();
    return { rss: rss(), heapTotal: heap.total_heap_size, heapUsed: heap.used_heap_size, external: 0, arrayBuffers: 0 };
  };
  process.memoryUsage = Object.assign(usage, { rss });
}

if (!isMainThread) {
  if (workerData && workerData.clockFor) runClock();
} else if (report && (program === "jest" || program === "vitest")) {
  delete process.env.JOURNEYMAN_REPORT; // what the tests start is not to report
  collectResults();
} else if (report) {
  noteTap();
  if (process.env.NODE_TEST_CONTEXT) {
    delete process.env.JOURNEYMAN_REPORT;
    watchTests();
  }
}
