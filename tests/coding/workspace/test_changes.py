import json
import random
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import pytest

from agent.coding.workspace.changes import LONGEST_DIFF, Change, describe
from tests.coding.apply_rig import Run, lines, write


async def described(tmp_path, before, after):
    run = Run(tmp_path)
    write(run.project, before)
    changes = await run.change(after)
    assert [Change.from_json(json.loads(json.dumps(change.to_json()))) for change in changes] == changes

    async def work(context):
        return [asdict((await describe(context, change)).file) for change in changes]

    return await run.step(work)


async def test_an_entry_has_the_diff_and_its_counts(tmp_path):
    [entry] = await described(tmp_path, {"f": lines()}, {"f": lines(l1="one\ntwo")})
    assert entry.keys() == {"path", "status", "before", "after", "diff", "added", "removed", "existing_test"}
    assert (entry["status"], entry["added"], entry["removed"]) == ("modified", 2, 1)
    assert entry["diff"] == "@@ -1,5 +1,6 @@\n line 0\n-line 1\n+one\n+two\n line 2\n line 3\n line 4"


@pytest.mark.parametrize(
    ("before", "after", "diff"),
    [
        (None, "a", "@@ -0,0 +1,1 @@\n+a\n\\ No newline at end of file"),
        ("a\n", None, "@@ -1,1 +0,0 @@\n-a"),
        (None, "", "An empty file."),
        ("café\n".encode("cp1252"), "thé vert\n".encode("cp1252"), "@@ -1,1 +1,1 @@\n-café\n+thé vert"),
        ("é\r\n".encode("utf-16"), "ü\r\n".encode("utf-16"), "@@ -1,1 +1,1 @@\n-é\n+ü"),
        ("a\n", "\ufeffa\n", "Only the encoding changed."),
        ("a\n", "a\r\n", "@@ -1,1 +1,1 @@\n-a\n+a\n\\ The line ends changed to CRLF."),
        ("a\n", ("a\n", 0o755), "Mode changed from 644 to 755."),
        ("a\n", ("b\n", 0o755), "@@ -1,1 +1,1 @@\n-a\n+b\n\\ Mode changed from 644 to 755."),
        (None, b"\x89PNG\0\0\0\0\x81\x8d\xff", "A binary file: 0 bytes before, 11 after."),
        ("a", Path("elsewhere"), "Was a file of 1 bytes, and is now a link to 'elsewhere'."),
    ],
)
async def test_files_of_every_kind(tmp_path, before, after, diff):
    run = Run(tmp_path)
    write(run.project, {} if before is None else {"f": before})
    await run.open()
    (run.folder / "f").unlink(missing_ok=True)
    [entry] = await described(tmp_path, {}, {} if after is None else {"f": after})
    assert entry["diff"] == diff


async def test_huge_changes_are_cut_and_say_so(tmp_path):
    long, huge = await described(tmp_path, {}, {"a": lines(50_000), "b": "x" * 9_000_000})
    assert long["added"] == 50_000
    assert len(long["diff"]) < LONGEST_DIFF + 100
    assert long["diff"].endswith("more characters are not shown.")
    assert huge["diff"].startswith("Too large to compare")


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
async def test_git_can_apply_the_diffs(tmp_path):
    rng = random.Random(0)
    before = {f"f{n}": "\n".join(rng.choices(["a", "b", "", "\f", "-- c", f"{n}"], k=60)) for n in range(40)}
    after = {name: "".join(c if rng.random() < 0.95 else "z\n" for c in text) + "!" for name, text in before.items()}
    entries = await described(tmp_path, before, after)
    patch = "".join(f"--- a/{entry['path']}\n+++ b/{entry['path']}\n{entry['diff']}\n" for entry in entries)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.encode(), cwd=tmp_path / "project", check=True)
    assert {name: (tmp_path / "project" / name).read_text() for name in after} == after
