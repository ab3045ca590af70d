// Listens to mocha's runner, beside whichever reporter the project has chosen.
"use strict";
const { resolve } = require("path");
const { inspect } = require("util");
const report = require("./report.cjs");

let inProgress = false; // a test may run a mocha of its own in this process

module.exports = function attach(Mocha) {
  // Every test has to run for two runs to be comparable, and in this process for its file to be known.
  for (const option of ["bail", "parallelMode"]) {
    const original = Mocha.prototype[option];
    if (!original) continue;
    Mocha.prototype[option] = function (value) {
      return original.call(this, inProgress ? value : false);
    };
  }
  loadFilesSingly(Mocha);
  const { run } = Mocha.Runner.prototype;
  Mocha.Runner.prototype.run = function (...args) {
    if (!inProgress) follow(this);
    return run.apply(this, args);
  };
};

// Mocha gives up at the first file that it cannot load. All files load in a narrowed run too, as any can hold the
// hooks and the globals that the others rely on.
function loadFilesSingly(Mocha) {
  const { loadFiles, loadFilesAsync } = Mocha.prototype;
  Mocha.prototype.loadFiles = function (done) {
    if (inProgress) return loadFiles.call(this, done);
    for (const file of eachFile(this)) {
      try {
        loadFiles.call(this);
      } catch (error) {
        giveUpOn(this, file, error);
      }
    }
    if (done) done();
  };
  if (!loadFilesAsync) return;
  Mocha.prototype.loadFilesAsync = async function (...args) {
    if (inProgress || !this.files.length) return loadFilesAsync.apply(this, args);
    for (const file of eachFile(this)) {
      await loadFilesAsync.apply(this, args).catch((error) => giveUpOn(this, file, error));
    }
  };
}

// Leaves mocha with one file at a time.
function* eachFile(mocha) {
  const { files } = mocha;
  delete process.env.JOURNEYMAN_REPORT;
  for (const file of files) {
    mocha.files = [file];
    report.running([report.fileId(file)], { loading: true });
    yield file;
  }
  report.running([]);
  mocha.files = files;
}

function giveUpOn(mocha, file, error) {
  const text = report.errorText(error);
  console.error(text);
  if (report.isWanted(file)) report.result(report.fileId(file), "failed", text);
  keepTests(mocha.suite, (test) => resolve(test.file || "") !== resolve(file));
  mocha.ui(mocha.options.ui); // or the next file's suites would go inside the one that was left open
}

// Mocha runs no hook of a suite that has no tests.
function keepTests(suite, isKept) {
  suite.tests = suite.tests.filter(isKept);
  suite.suites.forEach((inner) => keepTests(inner, isKept));
}

function testsOf(suite) {
  return [...suite.tests, ...suite.suites.flatMap(testsOf)];
}

function titlesOf(item) {
  return item.parent ? [...titlesOf(item.parent), item.title].filter(Boolean) : [];
}

function fileOf(item) {
  return item.file || (item.parent && fileOf(item.parent));
}

function failureText(error) {
  const hasValues = error && error.showDiff !== false && error.expected !== undefined && !/ERR_ASSERT/.test(error.code);
  const show = (value) => inspect(value, { depth: 6 });
  return report.errorText(error, hasValues ? `Expected: ${show(error.expected)}\nActual: ${show(error.actual)}` : "");
}

function follow(runner) {
  const ids = new Map();
  const numbered = report.numbering();
  const settled = new Set();
  let lastFile = process.argv[1];
  let lastId;

  const plainId = (item) => report.testId(fileOf(item) || lastFile, titlesOf(item));
  function idOf(test) {
    if (!ids.has(test)) ids.set(test, numbered(plainId(test)));
    return ids.get(test);
  }
  function settle(test, outcome, text) {
    settled.add(idOf(test));
    report.result(idOf(test), outcome, text);
  }
  // A hook that fails keeps the rest of its suite from running, and each of those tests fails with it.
  function failHook(hook, error) {
    const text = `${failureText(error)}\nIn the ${hook.title}`;
    const rest = testsOf(hook.parent).filter((test) => !settled.has(idOf(test)));
    rest.filter((test) => test.isPending()).forEach((test) => settle(test, "skipped"));
    const tests = rest.filter((test) => !test.isPending());
    if (/^"after each"/.test(hook.title) && hook.ctx.currentTest) tests.unshift(hook.ctx.currentTest);
    tests.forEach((test) => settle(test, "failed", text));
    if (!tests.length) report.result(plainId(hook.parent), "failed", text);
  }

  inProgress = true;
  report.begin();
  runner.prependListener("start", () => {
    keepTests(runner.suite, (test) => !fileOf(test) || report.isWanted(fileOf(test)));
    runner.total = testsOf(runner.suite).map(idOf).length;
  });
  runner.on("test", (test) => {
    lastFile = fileOf(test) || lastFile;
    if (test.currentRetry()) ids.set(test, lastId); // each retry is a copy
    lastId = idOf(test);
    report.running([lastId]);
  });
  runner.on("hook", (hook) => {
    if (/^"(before|after) all"/.test(hook.title)) report.running([plainId(hook.parent)]);
  });
  runner.on("pass", (test) => settle(test, "passed"));
  runner.on("pending", (test) => settle(test, "skipped"));
  // Before the project's reporter, which rewrites the error's values for its diff.
  runner.prependListener("fail", (item, error) => {
    if (item.type === "hook") failHook(item, error);
    else if (item.type === "test") settle(item, "failed", failureText(error));
    else report.result(report.fileId(lastFile), "failed", failureText(error)); // thrown outside any test
  });
  runner.once("end", () => {
    inProgress = false;
    report.end();
  });
}
