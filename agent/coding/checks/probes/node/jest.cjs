// A reporter for Jest.
"use strict";
const report = require("./report.cjs");

const OUTCOMES = { passed: "passed", failed: "failed" }; // the others are kinds of skipping

// One file can run in several of a configuration's projects.
function titlesOf(file, test) {
  const { displayName } = file.context.config;
  const project = displayName ? [`[${displayName.name || displayName}]`] : [];
  return [...project, ...test.ancestorTitles, test.title];
}

// Jest's own wording has the line of source, which the stack of a syntax error lacks.
function fileFailure({ testExecError, failureMessage }) {
  const worded = (failureMessage || "").split("● Test suite failed to run").slice(1).join("");
  const text = worded.replace(/^ {4}/gm, "").replace(/Jest encountered an unexpected token[^]*?Details:/, "");
  return text.trim() || report.errorText(testExecError);
}

module.exports = class Reporter {
  constructor() {
    this.running = new Map(); // for each file that has started, its running test or else the file itself
    this.loading = new Set();
  }

  follow(file, titles) {
    this.loading.delete(file.path);
    this.running.set(file.path, report.testId(file.path, titles));
    this.announce();
  }

  announce() {
    report.running([...this.running.values()], { loading: this.loading.size > 0 });
  }

  onRunStart() {
    report.begin();
  }

  onTestStart(file) {
    this.loading.add(file.path);
    this.running.set(file.path, report.fileId(file.path));
    this.announce();
  }

  onTestCaseStart(file, test) {
    this.follow(file, titlesOf(file, test));
  }

  onTestCaseResult(file) {
    if (this.running.has(file.path)) this.follow(file, []);
  }

  onTestResult(file, results) {
    const numbered = report.numbering();
    for (const test of results.testResults) {
      const id = numbered(report.testId(file.path, titlesOf(file, test)));
      report.result(id, OUTCOMES[test.status] || "skipped", (test.failureMessages || []).join("\n"));
    }
    if (results.testExecError) report.result(report.fileId(file.path), "failed", fileFailure(results));
    this.running.delete(file.path);
    this.loading.delete(file.path);
    this.announce();
  }

  onRunComplete() {
    report.end();
  }

  getLastError() {}
};
