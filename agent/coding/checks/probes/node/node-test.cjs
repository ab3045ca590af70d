// Listens to the events of node:test in the process of each test file, whichever reporter they go on to.
"use strict";
const { resolve } = require("path");
const { Readable } = require("stream");
const report = require("./report.cjs");

module.exports = function attach() {
  // `node --test` starts a process for each file, which counts as a test even if it does not use node:test.
  const file = process.env.NODE_TEST_CONTEXT ? new TestFile(process.argv[1], { narrows: true }) : null;
  if (file && !report.isWanted(process.argv[1])) {
    report.end();
    process.reallyExit(0);
  }
  whenEventsBegin((events, first) => {
    const isWholeFile = !first.file || resolve(first.name) === first.file;
    if (file) file.follow(events);
    else if (!isWholeFile && process.env.JOURNEYMAN_REPORT) {
      const script = process.execArgv.includes("--test") ? null : process.argv[1];
      new TestFile(script, { narrows: false }).follow(events);
    }
  });
};

// A reporter can be added only as Node starts, and hears too late of a test that never yields. So the stream that
// feeds the reporters is recognised by its first event.
function whenEventsBegin(listen) {
  const { push } = Readable.prototype;
  Readable.prototype.push = function (chunk, encoding) {
    if (chunk && chunk.type === "test:enqueue" && this.constructor.name === "TestsStream") {
      Readable.prototype.push = push;
      listen(this, chunk.data);
    }
    return push.call(this, chunk, encoding);
  };
}

class TestFile {
  // With no `path`, many files run in this process, and each event names its own.
  constructor(path, options) {
    this.path = path;
    this.numbered = report.numbering();
    this.begun = []; // titles, by depth, as tests begin
    this.titles = []; // and as they are reported, which is later when they run side by side
    this.cancelled = []; // tests whose cause is reported after them, with their suite
    this.outcomes = new Set();
    this.current = null;
    this.crash = "";
    report.begin(options);
    if (path) report.running([report.fileId(path)], { loading: true });
    process.on("uncaughtExceptionMonitor", (error) => (this.crash = report.errorText(error)));
    process.on("exit", (status) => this.finish(status));
  }

  idOf(event, titles) {
    return report.testId(this.path || event.file, titles);
  }

  follow(events) {
    events.on("test:dequeue", (event) => {
      this.begun.splice(event.nesting, Infinity, event.name);
      this.current = this.idOf(event, this.begun);
      report.running([this.current]);
    });
    events.on("test:start", (event) => this.titles.splice(event.nesting, Infinity, event.name));
    events.on("test:pass", (event) => this.settle(event));
    events.on("test:fail", (event) => this.settle(event));
    events.on("test:diagnostic", ({ message }) => {
      if (/^(Error|Warning): .*(asynchronous activity|after the test ended)/.test(message)) this.crash = message;
    });
  }

  settle(event) {
    const { error, type } = event.details;
    const outer = this.titles.slice(0, event.nesting);
    const isRootHook = event.name === "<root>" || resolve(event.name) === event.file;
    const id = this.idOf(event, isRootHook ? [] : [...outer, event.name]);
    this.current = null;
    report.running([this.idOf(event, outer)]);
    if (event.skip !== undefined || event.todo !== undefined) this.result(this.numbered(id), "skipped");
    else if (error) this.fail(event, type === "suite" || isRootHook ? id : this.numbered(id));
    else if (type !== "suite") this.result(this.numbered(id), "passed");
  }

  fail({ details: { error, type }, nesting }, id) {
    const text = report.errorText(error.cause === undefined ? error.message : error.cause);
    if (error.failureType === "cancelledByParent" && nesting > 0) {
      if (type !== "suite") this.cancelled.push({ id, text });
      return;
    }
    const isOwn = error.failureType !== "subtestsFailed";
    const cancelled = this.cancelled.splice(0);
    cancelled.forEach((test) => this.result(test.id, "failed", isOwn ? text : test.text));
    if (isOwn && !(type === "suite" && cancelled.length)) this.result(id, "failed", text);
  }

  result(id, outcome, text) {
    this.outcomes.add(outcome);
    report.result(id, outcome, text);
  }

  finish(status) {
    if (this.current) return; // the process is ending in the middle of that test
    this.cancelled.forEach((test) => this.result(test.id, "failed", test.text));
    if (this.path && status && !this.outcomes.has("failed")) {
      this.result(report.fileId(this.path), "failed", this.crash || `Error: The file ended with exit status ${status}.`);
    } else if (this.path && !this.outcomes.size) {
      this.result(report.fileId(this.path), "passed");
    }
    report.end();
  }
}
