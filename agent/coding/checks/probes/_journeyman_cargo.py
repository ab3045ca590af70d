"""Stands in for `cargo test`: runs it so that each test can be read, and narrows it to some targets.

The arguments are the real program, then its own.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from typing import Any

from _journeyman_libtest import CargoReader
from _journeyman_report import Report, from_root
from _journeyman_wrapper import follow, json_object

# Options that change what is printed. The group holds one whose value is the next word.
CARGO_STYLE = re.compile(r"-q|--quiet|--no-fail-fast|--(message-format|color)=.*|(?P<bare>--message-format|--color)")
TEST_STYLE = re.compile(
    r"-q|--quiet|--no-?capture|--show-output|--(format|color|test-threads)=.*|(?P<bare>--format|--color|--test-threads)"
)
SELECTS_TARGETS = re.compile(r"--(lib|doc|no-run|bins?|tests?|examples?|bench|benches)(=|$)")
SETTINGS = {
    "RUST_TEST_THREADS": "1",
    "RUST_TEST_NOCAPTURE": "0",
    "CARGO_TERM_QUIET": "false",
    "CARGO_TERM_COLOR": "never",
}
NAMED_KINDS = ("bin", "test", "example", "bench")


def without(style: re.Pattern[str], words: list[str]) -> list[str]:
    kept = []
    remaining = iter(words)
    for word in remaining:
        found = style.fullmatch(word)
        if not found:
            kept.append(word)
        elif found["bare"]:
            next(remaining, None)
    return kept


def read_metadata(cargo: list[str], options: list[str]) -> dict[str, Any]:
    manifest = re.search(r"--manifest-path[=\0]([^\0]+)", "\0".join(options))
    where = ["--manifest-path", manifest[1]] if manifest else []
    done = subprocess.run([*cargo, "metadata", "--no-deps", "--format-version=1", *where], capture_output=True)
    return dict(json_object(done.stdout.decode(errors="replace")))


def targets_of(file: str, targets: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The target whose root it is, or else those that it may be a module of."""
    if exact := [target for target in targets if from_root(target["src_path"]) == file]:
        return exact
    folder = os.path.dirname(file)
    while True:
        found = [target for target in targets if os.path.dirname(from_root(target["src_path"])) == folder]
        if found or not folder:
            return found
        folder = os.path.dirname(folder)


def selections(only: set[str], metadata: dict[str, Any], with_examples: bool) -> list[list[str]]:
    """The options of each run that it takes to test those files. Cargo runs the examples in comments only alone."""
    targets = [target for package in metadata["packages"] for target in package["targets"]]
    chosen = [target for file in sorted(only) if file.endswith(".rs") for target in targets_of(file, targets)]
    options = set()
    for target in chosen:
        kind = target["kind"][0]
        if target.get("test", True):
            options.add(f"--{kind}={target['name']}" if kind in NAMED_KINDS else "--lib")
    runs = [sorted(options)] if options else []
    # --lib tests every library of a workspace, and a file is compared only as a whole, so all their examples run too.
    if with_examples and any(target.get("doctest") for target in (targets if "--lib" in options else chosen)):
        runs.append(["--doc"])
    return runs


def main(program: str, arguments: list[str]) -> int:
    report = Report()
    command = next(index for index, word in enumerate(arguments) if word in ("test", "t"))
    cargo = [program, *without(CARGO_STYLE, arguments[:command])]
    words = [*arguments[command + 1 :], "--"]
    options = without(CARGO_STYLE, words[: words.index("--")])
    for_tests = without(TEST_STYLE, words[words.index("--") + 1 : -1])
    os.environ.update(SETTINGS)
    metadata = read_metadata(cargo, options)

    runs: list[list[str]] = [[]]
    if report.only is not None and metadata and not any(map(SELECTS_TARGETS.match, options)):
        report.note("", "narrowed")
        runs = selections(report.only, metadata, with_examples="--all-targets" not in options)
        options = [word for word in options if word != "--all-targets"]
    reader = CargoReader(report, metadata.get("workspace_root", "."))
    status = 0
    for selection in runs:
        ours = ["--no-fail-fast", "--message-format=json", *selection]
        status = follow([*cargo, "test", *ours, *options, "--", *for_tests], reader) or status
        if not reader.whole:
            break
    report.close(reader.whole)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
