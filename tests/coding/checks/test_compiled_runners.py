"""`go test` and `cargo test`, for real."""

import pytest

from agent.coding.checks import compare, files_of
from agent.coding.checks.gists import gist, real_failures
from agent.tools import sandbox
from tests.coding.checks.real_runners import needs_go
from tests.coding.checks.test_running import needs

pytestmark = pytest.mark.skipif(not sandbox.status().available, reason="needs a sandbox")


def go_tests(package, body):
    return f'package {package}\nimport "testing"\n{body}\n'


GO = {
    "go.mod": "module example.com/m\ngo 1.19\n",
    "sum_test.go": go_tests(
        "m",
        'func TestSum(t *testing.T) { println("--- FAIL: Fake") }\n'
        "func TestLater(t *testing.T) { t.Skip() }\n"
        "func TestTable(t *testing.T) {\n"
        '  t.Run("one", func(t *testing.T) { t.Parallel() })\n'
        '  t.Run("one", func(t *testing.T) { t.Parallel(); t.Log("a clue"); t.Errorf("got 1, want 2") })\n}',
    ),
    "twin/twin_test.go": go_tests("twin", 'func TestSum(t *testing.T) { t.Fatal("wrong") }'),
    "broken/a_test.go": go_tests("broken", "func TestA(t *testing.T) { notWritten() }"),
    "crash/a_test.go": go_tests(
        "crash",
        'func TestA(t *testing.T) { t.Run("in", func(t *testing.T) { panic("boom") }) }\nfunc TestB(t *testing.T) {}',
    ),
    "setup/a_test.go": go_tests("setup", 'func TestMain(m *testing.M) { panic("no database") }'),
}


@needs_go
async def test_go(run, tmp_path):
    # Outside the sandbox the runs can share a cache, and compile the standard library only once.
    command = f"GOCACHE={tmp_path}/cache CGO_ENABLED=0 go test -vet off -failfast ./... -count 1"
    whole = await run(GO, command, confined=False)
    assert {name: gist(text) for name, text in whole.failures.items()} == {
        "sum_test.go::TestTable/one#01": "got 1, want 2",
        "twin/twin_test.go::TestSum": "wrong",
        "broken/a_test.go": "broken/a_test.go:3:28: undefined: notWritten",
        "crash/a_test.go::TestA/in": "boom",
        "setup/a_test.go": "no database",
    }
    assert {name: outcome for name, outcome in whole.tests.items() if outcome != "failed"} == {
        "sum_test.go::TestSum": "passed",
        "sum_test.go::TestLater": "skipped",
        "sum_test.go::TestTable/one": "passed",
    }
    assert not whole.complete and not real_failures(whole, ["broken/a_test.go"])

    narrow = await run({}, command, confined=False, only=files_of(whole, ["twin/twin_test.go::TestSum"]))
    assert (narrow.tests, narrow.only) == ({"twin/twin_test.go::TestSum": "failed"}, ["twin/twin_test.go"])
    assert narrow.complete and not compare(whole, narrow).vanished

    endless = {"twin/twin_test.go": go_tests("twin", "func TestSum(t *testing.T) { for {} }")}
    stopped = await run(endless, command, confined=False, only=narrow.only, test_seconds=1)
    assert "still running" in gist(stopped.failures["twin/twin_test.go::TestSum"]) and not stopped.complete


MANIFEST = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'
RUST = {
    "Cargo.toml": MANIFEST,
    "src/lib.rs": "/// ```\n/// assert_eq!(a::one(), 1);\n/// ```\npub fn one() -> u8 { 1 }\nmod sums;\n",
    "src/sums.rs": (
        '#[test] fn adds() { println!("test fake ... ok"); assert_eq!(1 + 1, 3) }\n'
        '#[test] #[ignore = "slow"] fn later() {}\n#[test] #[should_panic] fn calm() {}\n'
    ),
    "tests/one.rs": 'mod sums { #[test] fn adds() { std::process::Command::new("echo").status().unwrap(); } }',
}


@needs("cargo")
async def test_cargo(run):
    whole = await run(RUST, "cargo test -q -- --nocapture")
    library = {
        "src/lib.rs::sums::adds": "failed",
        "src/lib.rs::sums::later": "skipped",
        "src/lib.rs::sums::calm": "failed",
        "src/lib.rs::one (doctest)": "passed",
    }
    assert whole.tests == library | {"tests/one.rs::sums::adds": "passed"} and whole.complete
    assert "src/sums.rs:1" in whole.failures["src/lib.rs::sums::adds"]
    assert gist(whole.failures["src/lib.rs::sums::adds"]) == "assertion `left == right` failed left: 2 right: 3"
    assert "did not panic" in gist(whole.failures["src/lib.rs::sums::calm"])
    assert (await run({}, only=["src/sums.rs"])).tests == library
    narrow = await run({}, only=["tests/one.rs"])
    assert (narrow.verdict, narrow.summary, narrow.only) == ("passed", "1 passed", ["tests/one.rs"])


@needs("cargo")
@pytest.mark.parametrize(
    ("body", "name", "words"),
    [
        ("not_written()", "src/lib.rs", "cannot find function `not_written`"),
        ("a()", "src/lib.rs::a", "overflowed its stack"),
        ("loop {}", "src/lib.rs::a", "still running"),
    ],
)
async def test_what_ends_a_run_of_cargo_is_named(run, body, name, words):
    source = f"#[test] fn a() {{ {body} }}\n#[test] fn b() {{}}"
    result = await run({"Cargo.toml": MANIFEST + "[lib]\ndoctest = false\n", "src/lib.rs": source}, test_seconds=2)
    assert result.tests == {name: "failed"} and not result.complete
    assert words in gist(result.failures[name])
