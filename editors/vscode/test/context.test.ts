import assert from "node:assert/strict";
import { test } from "node:test";
import { describe, type Focus, LONGEST_SELECTION, summarise } from "../src/context";

const problems: Focus["problems"] = [
  { line: 2, severity: "warning", message: "Unused" },
  { line: 3, severity: "error", message: "Not\n  a number" },
  { line: 40, severity: "error", message: "Far away" },
];

test("a selection brings only its own problems, errors first", () => {
  const focus = { path: "a.py", line: 2, selection: { first: 2, last: 3, text: "x = 1\ny = 2" }, problems };
  assert.equal(summarise(focus), "a.py, lines 2–3, 2 problems");
  assert.match(
    describe(focus),
    /lines 2–3:\nx = 1\ny = 2\n\n.*\na.py:3: error: Not a number\na.py:2: warning: Unused$/,
  );
});

test("with no selection, the cursor's line and the file's problems go", () => {
  assert.match(describe({ path: "a.py", line: 39, problems }), /at line 39\.\n\n.*\na.py:40: error: Far away\n/);
  assert.equal(summarise({ path: "a.py", line: 1, problems: [] }), "a.py");
});

test("what is over the limits is cut between characters, and says so", () => {
  const selection = { first: 1, last: 9, text: `x${"😀".repeat(LONGEST_SELECTION)}` };
  const text = describe({ path: "a.py", line: 1, selection, problems: Array(500).fill(problems[0]) });
  assert.ok(text.length < LONGEST_SELECTION + 1000);
  assert.match(text, /😀\n\(The rest is left out[^]*\(and 480 more\)$/u);
});
