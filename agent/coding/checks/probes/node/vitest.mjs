// A reporter for Vitest. It reads the tree of tasks, which every version has.
import { createRequire } from "module";

const report = createRequire(import.meta.url)("./report.cjs");
const OUTCOMES = { pass: "passed", fail: "failed" };
const ENDED = ["pass", "fail", "skip", "todo"];

const stateOf = (task) => task.result?.state;
const testsOf = (task) => (task.tasks ? task.tasks.flatMap(testsOf) : [task]);
const errorsOf = (task) => (task.result?.errors ?? []).map((error) => report.errorText(error, error.diff)).join("\n");
const pathOf = (specification) => specification.moduleId ?? specification[1];

export default class Reporter {
  reported = new Set(); // the ids of files
  meantToRun = new Set(); // the ids of tests. Vitest marks them as skipped when a hook before them fails.
  waiting = new Set(); // the paths of files with no result yet

  onInit(vitest) {
    this.vitest = vitest;
    report.begin();
    // A filter on the command line would add to the project's own filters. The sequencer sees what those select.
    const { waiting } = this;
    const { sequence } = vitest.config;
    sequence.sequencer = class extends sequence.sequencer {
      async sort(files) {
        const wanted = files.filter((file) => report.isWanted(pathOf(file)));
        wanted.forEach((file) => waiting.add(pathOf(file)));
        report.running([...waiting].map(report.fileId), { loading: true });
        return super.sort(wanted);
      }
    };
  }

  onCollected(files = []) {
    for (const test of files.flatMap(testsOf)) {
      if (test.mode === "run") this.meantToRun.add(test.id);
    }
  }

  onTestModuleCollected(module) {
    this.onCollected([module.task]);
  }

  // Updates are sent in batches, so the test that a worker is stuck in is not known. Its file is.
  onTaskUpdate() {
    const files = this.vitest.state.getFiles();
    files.filter((file) => ENDED.includes(stateOf(file))).forEach((file) => this.reportFile(file));
    const started = files.filter((file) => stateOf(file) === "run").map((file) => file.filepath);
    report.running((started.length ? started : [...this.waiting]).map(report.fileId), { loading: !started.length });
  }

  onFinished(_, unhandled = []) {
    if (this.finished) return; // Vitest 3 calls this under both of its names
    this.finished = true;
    this.vitest.state.getFiles().filter(stateOf).forEach((file) => this.reportFile(file));
    for (const error of unhandled) {
      const file = error.VITEST_TEST_PATH;
      if (file) report.result(report.fileId(file), "failed", report.errorText(error));
    }
    for (const file of this.waiting) {
      const text = unhandled.map((error) => report.errorText(error)).join("\n");
      if (text) report.result(report.fileId(file), "failed", text);
    }
    report.end();
  }

  onTestRunEnd(modules, unhandled) {
    this.onFinished(modules, unhandled);
  }

  reportFile(file) {
    if (this.reported.has(file.id) || !ENDED.includes(stateOf(file))) return;
    this.reported.add(file.id);
    this.waiting.delete(file.filepath);
    const numbered = report.numbering();
    const project = file.projectName ? [`[${file.projectName}]`] : [];

    const visit = (task, titles, failedHook) => {
      const id = report.testId(file.filepath, titles.length ? [...project, ...titles] : []);
      const errors = errorsOf(task);
      if (!task.tasks) {
        const wasKeptFromRunning = failedHook && this.meantToRun.has(task.id);
        const outcome = wasKeptFromRunning ? "failed" : (OUTCOMES[stateOf(task)] ?? "skipped");
        report.result(numbered(id), outcome, errors || failedHook);
        return;
      }
      const tests = testsOf(task).filter((test) => this.meantToRun.has(test.id));
      const noneRan = tests.length > 0 && !tests.some((test) => stateOf(test) in OUTCOMES);
      if (errors && !noneRan) report.result(id, "failed", errors);
      for (const inner of task.tasks) visit(inner, [...titles, inner.name], (noneRan && errors) || failedHook);
    };
    visit(file, [], "");
  }
}
