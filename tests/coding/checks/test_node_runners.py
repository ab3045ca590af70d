"""Jest, Vitest, mocha and node:test, each for real and behind `npm test`."""

import json

import pytest

from agent.coding.checks import compare, files_of
from agent.coding.checks.gists import gist, real_failures
from agent.tools import sandbox
from tests.coding.checks.real_runners import NODE_MODULES, needs_node_runners

pytestmark = [pytest.mark.skipif(not sandbox.status().available, reason="needs a sandbox"), needs_node_runners]

# Each has a reporter of the project's own choosing, and stops at the first failure if it can.
SCRIPTS = {
    "jest": "NODE_OPTIONS=--no-warnings jest --bail --reporters=default",
    "vitest": "vitest run --globals --bail 1 --reporter=dot",
    "mocha": "node -e 0 && mocha --bail --reporter tap",
    "node": "node --test --test-reporter=dot",
}
ALL_HOOKS = "const before = beforeAll, after = afterAll;"
HEADS = {
    "jest": ALL_HOOKS,
    "vitest": ALL_HOOKS,
    "mocha": "it.todo = (title) => it(title);",
    "node": "const { describe, it, before, after, beforeEach } = require('node:test');",
}
SUMS = """
describe('sum', () => {
  it('adds', () => {});
  it('adds', () => assert.strictEqual(1 + 1, 3));
  it('prints', () => console.log('1..1\\nnot ok 1 - fake'));
  it.skip('later', () => {});
  it.todo('some day');
});
"""
HOOKS = """
describe('set up', () => {
  before(() => { throw new Error('no database') });
  it('reads', () => {});
  it.skip('later', () => {});
});
describe('each', () => {
  beforeEach(() => { throw new Error('no table') });
  it('writes', () => {});
});
describe('tidied', () => {
  after(() => { throw new Error('still open') });
  it('closes', () => {});
});
"""
FINE = "describe('sum', () => { it('adds', () => {}) });"
each_runner = pytest.mark.parametrize("runner", SCRIPTS)


@pytest.fixture(autouse=True)
def installed(run, tmp_path):
    (tmp_path / "project" / "node_modules").symlink_to(NODE_MODULES)


def package(script, **more):
    return {"package.json": json.dumps({"scripts": {"test": script}, **more})}


def project(runner, **bodies):
    head = f"const assert = require('assert'); {HEADS[runner]}\n"
    return package(SCRIPTS[runner]) | {f"test/{name}.test.js": head + body for name, body in bodies.items()}


@each_runner
async def test_each_test_has_its_own_result_and_can_be_run_again(run, runner):
    broken = "describe('open', () => { it('lost', () => {}); require('./absent') });"
    if runner == "node":  # which takes an error in a suite for a failure of that suite
        broken = "require('./absent');"
    whole = await run(project(runner, a=broken, b=SUMS, c=FINE, d=HOOKS))
    tidying = "test/d.test.js" if runner == "jest" else "test/d.test.js::tidied"
    assert whole.tests == {
        "test/a.test.js": "failed",
        "test/b.test.js::sum > adds": "passed",
        "test/b.test.js::sum > adds (2)": "failed",
        "test/b.test.js::sum > prints": "passed",
        "test/b.test.js::sum > later": "skipped",
        "test/b.test.js::sum > some day": "skipped",
        "test/c.test.js::sum > adds": "passed",
        "test/d.test.js::set up > reads": "failed",
        "test/d.test.js::set up > later": "skipped",
        "test/d.test.js::each > writes": "failed",
        "test/d.test.js::tidied > closes": "passed",
        tidying: "failed",
    }
    gists = {name: gist(text) for name, text in whole.failures.items()}
    assert "Cannot find module './absent'" in gists["test/a.test.js"]
    assert {"2", "3"} <= set(gists["test/b.test.js::sum > adds (2)"].split())
    assert gists["test/d.test.js::set up > reads"] == "Error: no database"
    assert gists["test/d.test.js::each > writes"] == "Error: no table"
    assert "still open" in gists[tidying]
    assert whole.complete and not whole.only and not real_failures(whole, ["test/a.test.js"])

    narrow = await run({}, only=files_of(whole, ["test/b.test.js::sum > adds (2)"]))
    assert narrow.only == ["test/b.test.js"] and narrow.complete
    assert narrow.tests == {name: outcome for name, outcome in whole.tests.items() if name.startswith("test/b.")}


@each_runner
async def test_a_second_language_with_nothing_to_run_is_no_failure(run, runner):
    files = project(runner, a=SUMS) | {"test_a.py": "def test_a(): pass"}
    result = await run(files, only=["test_a.py"])
    assert (result.verdict, result.tests) == ("passed", {"test_a.py::test_a": "passed"})


@each_runner
async def test_an_endless_test_is_named(run, runner):
    result = await run(project(runner, a="it('spins', () => { for (;;); });"), test_seconds=3)
    name = "test/a.test.js" if runner == "vitest" else "test/a.test.js::spins"
    assert list(result.failures) == [name] and "still running" in gist(result.failures[name])
    assert not result.complete and not result.timed_out


@pytest.mark.parametrize("runner", ["jest", "mocha", "node"])
async def test_a_test_that_ends_the_process_has_not_passed(run, runner):
    result = await run(project(runner, a="it('exits', () => process.exit(0)); it('next', () => {});"))
    assert list(result.failures) == ["test/a.test.js::exits"] and not result.complete


@pytest.mark.parametrize("script", ["c8 --check-coverage --lines 100 mocha", "jest --coverage"])
async def test_a_narrowed_run_need_not_meet_a_coverage_threshold(run, script):
    files = package(script, jest={"coverageThreshold": {"global": {"lines": 100}}}) | {
        "lib.js": "exports.a = () => 1;\nexports.b = () => {\n  return 2;\n};\n",
        "test/a.test.js": "it('a', () => { require('../lib').a() });",
        "test/b.test.js": "it('b', () => { require('../lib').b() });",
    }
    result = await run(files, only=["test/a.test.js"])
    assert (result.verdict, result.tests) == ("passed", {"test/a.test.js::a": "passed"})


async def test_a_fix_in_a_mocha_project_is_told_from_an_old_failure(run):
    tests = "it('doubles', () => assert.equal(require('../lib')(2), 4)); it('old', () => assert.fail('unrelated'));"
    before = await run(project("mocha", a=tests) | {"lib.js": "module.exports = (n) => n;"})
    compared = compare(before, await run({"lib.js": "module.exports = (n) => 2 * n;"}))
    assert (compared.fixed, compared.old_failures) == (["test/a.test.js::doubles"], ["test/a.test.js::old"])
    assert not (compared.new_failures or compared.vanished or compared.caveat)


async def test_mocha_keeps_the_hooks_of_files_left_out_and_counts_a_retried_test_once(run):
    tests = (
        "let tries = 0; it('retried', function () { this.retries(2); assert(++tries > 1 && global.ready) });"
        "it('waits', function (done) { this.timeout(1) });"
    )
    files = project("mocha", a=tests, setup="before(() => { global.ready = true });") | package("mocha --parallel")
    result = await run(files, only=["test/a.test.js"])
    assert result.tests == {"test/a.test.js::retried": "passed", "test/a.test.js::waits": "failed"}
    assert "Timeout of 1ms exceeded" in gist(result.failures["test/a.test.js::waits"])


async def test_the_probes_are_no_part_of_a_projects_coverage(run):
    result = await run(project("node", a=FINE), "node --test --experimental-test-coverage")
    assert "all files" in result.output and ".cjs" not in result.output


async def test_subtests_and_plain_scripts_of_node(run):
    subtests = "it('outer', async (t) => { await t.test('a', () => {}); await t.test('b', () => assert.equal(1, 2)) });"
    late = "setTimeout(() => require('assert').fail('late'), 1)"
    result = await run(project("node", a=subtests) | {"test/b.test.js": late, "test/c.test.js": ""})
    inner = {"test/a.test.js::outer > a": "passed", "test/a.test.js::outer > b": "failed"}
    assert result.tests == inner | {"test/b.test.js": "failed", "test/c.test.js": "passed"}
    assert gist(result.failures["test/b.test.js"]).endswith(": late")
    alone = await run({}, "node test/a.test.js", only=["test/c.test.js"])
    assert (alone.tests, alone.only) == (inner, [])
