// A thread that ends its process when the tests that it was last told of have run for too long.
"use strict";
const { appendFileSync } = require("fs");
const { parentPort, workerData: report } = require("worker_threads");

function stop(tests, seconds) {
  for (const test of tests) {
    const text = `${test} was still running after ${seconds} seconds, and was stopped. Look for an endless loop or wait.`;
    appendFileSync(report, JSON.stringify({ test, outcome: "failed", text }) + "\n");
  }
  process.kill(process.pid, "SIGKILL");
}

let timer;
parentPort.on("message", ({ tests, seconds }) => {
  clearTimeout(timer);
  if (tests.length) timer = setTimeout(stop, seconds * 1000, tests, seconds);
});
