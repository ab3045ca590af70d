// Loaded into every Node process of a command. In a test run, it attaches the probe in node/ that suits the process.
"use strict";
const Module = require("module");
const path = require("path");
const { isMainThread } = require("worker_threads");

const program = path.basename(process.argv[1] || "").replace(/\.[cm]?js$/, "");
const isNarrowed = Boolean(process.env.JOURNEYMAN_ONLY);
const probe = (name) => path.join(__dirname, "node", name);

// `replaced` matches the project's options that these take the place of. One without "=" may be followed by a value.
function setOptions(options, replaced) {
  const words = process.argv.splice(2);
  const rest = words.includes("--") ? words.splice(words.indexOf("--")) : [];
  const isValue = (word, before = "") => /^(\d+|true|false)$/.test(word) && replaced.test(before);
  const kept = words.filter((word, index) => !replaced.test(word) && !isValue(word, words[index - 1]));
  process.argv.push(...kept, ...options, ...rest);
}

// Said before the runner starts, as it may refuse the options, and as a run with no threshold is not the whole check.
function noteNarrowed() {
  require(probe("report.cjs")).note({ state: "narrowed" });
}

// Every test has to run for two runs to be comparable, so none bails out.
// A part of a suite meets no coverage threshold.
function attachToJest() {
  setOptions(["--bail=0", "--reporters=default", `--reporters=${probe("jest.cjs")}`], /^(-b|--bail)(=|$)/);
  if (isNarrowed) {
    noteNarrowed();
    const options = [`--filter=${probe("jest-filter.cjs")}`, "--passWithNoTests", "--coverage=false"];
    setOptions(options, /^--(coverage|collectCoverage|collect-coverage|passWithNoTests)(=|$)/);
  }
}

function attachToVitest() {
  setOptions(["--reporter=default", `--reporter=${probe("vitest.mjs")}`], /^--bail(=|$)/);
  if (isNarrowed) {
    noteNarrowed();
    setOptions(["--passWithNoTests", "--coverage.enabled=false"], /^--(coverage(\.enabled)?|passWithNoTests)(=|$)/);
  }
}

// nyc and c8 take their options before the command that they run.
function dropCoverageThreshold() {
  noteNarrowed();
  const words = process.argv.splice(2);
  if (words[0] === "check-coverage") process.exit(0);
  process.argv.push("--check-coverage=false", ...words.filter((word) => !/^--(check-coverage|100)(=|$)/.test(word)));
}

// Mocha is started in many ways, and all of them load this file.
function watchForMocha() {
  const { load } = Module.prototype;
  Module.prototype.load = function (file) {
    const loaded = load.call(this, file);
    if (/\/mocha\/lib\/mocha\.c?js$/.test(file) && process.env.JOURNEYMAN_REPORT) {
      require(probe("mocha.cjs"))(this.exports);
    }
    return loaded;
  };
}

// A file of tape's can also be run as a plain script. That it was one shows only at its end, in what it has loaded.
function watchForTap() {
  const { note } = require(probe("report.cjs"));
  const isRunner = [program, ...process.argv.slice(2)].some((word) => /^(--|--reporter=)?tape?$/.test(word));
  process.on("exit", (status) => {
    const isTest = Object.keys(require.cache).some((file) => /\/node_modules\/tape?\//.test(file));
    if (!process.env.JOURNEYMAN_REPORT || !(isRunner || isTest)) return; // another probe has taken the report
    note({ prints: "tap" });
    note({ printed: "tap", status });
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

if (isMainThread && process.env.JOURNEYMAN_REPORT) {
  if (program === "jest" || /\/react-scripts\/scripts\/test\.js$/.test(process.argv[1])) attachToJest();
  else if (program === "vitest") attachToVitest();
  else if (program === "nyc" || program === "c8") {
    if (isNarrowed) dropCoverageThreshold();
  } else {
    watchForMocha();
    watchForTap();
    require(probe("node-test.cjs"))();
  }
}
