import random
from itertools import pairwise

import pytest

from agent.coding.workspace.file_state import LINK, Version
from agent.coding.workspace.merging import Conflict, merge, merge_lines
from agent.documents.diff import edits


def mutated(rng, lines, fresh):
    lines = list(lines)
    for _ in range(rng.randint(0, 4)):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.randint(0, 3)] = [fresh() for _ in range(rng.randint(0, 3))]
    return lines


def patched(old, new, found):
    result = list(old)
    for start, end, new_start, new_end in reversed(found):
        result[start:end] = new[new_start:new_end]
    return result


def test_the_edits_lead_from_old_to_new_and_never_touch():
    for seed in range(1000):
        rng = random.Random(seed)
        kinds = rng.choice([2, 5, 100])
        old = [rng.randrange(kinds) for _ in range(rng.randint(0, 40))]
        new = mutated(rng, old, lambda: rng.randrange(kinds))  # noqa: B023
        found = edits(old, new)
        assert patched(old, new, found) == new
        assert all(one.end < other.start for one, other in pairwise(found))
        assert bool(found) == (old != new)


def test_huge_files_are_compared_exactly_if_they_can_be_and_coarsely_if_not():
    old = list(range(100_000))
    assert len(edits(old, [-1 if line % 1000 == 500 else line for line in old])) == 100
    old, new = (random.Random(seed).choices("ab", k=100_000) for seed in (1, 2))
    assert patched(old, new, edits(old, new)) == new


def test_edits_to_separate_parts_merge_byte_for_byte_and_can_be_taken_out_again():
    for seed in range(500):
        rng = random.Random(seed)

        def fresh(rng=rng):
            return rng.randbytes(6).hex().encode() + rng.choice([b"\n", b"\r\n", b"\xe9\xff\n", b"\r \n"])

        top, bottom = ([fresh() for _ in range(rng.randint(0, 10))] for _ in range(2))
        middle, end = [fresh()], [fresh(), rng.choice([b"", b"no newline"])]
        our_top, their_bottom = mutated(rng, top, fresh), mutated(rng, bottom, fresh)
        base, ours, theirs, both = (
            b"".join(first + middle + second + end) for second in (bottom, their_bottom) for first in (top, our_top)
        )
        assert merge_lines(base, ours, theirs) == merge_lines(base, theirs, ours) == both
        assert merge_lines(ours, base, both) == theirs


def test_a_merge_never_loses_a_new_line_or_brings_back_a_deleted_one():
    merges = conflicts = 0
    for seed in range(1000):
        rng = random.Random(seed)
        base = [b"%d\n" % number for number in range(30)]
        ours, theirs = (mutated(rng, base, lambda rng=rng: b"new %f\n" % rng.random()) for _ in range(2))
        if (merged := merge_lines(*map(b"".join, (base, ours, theirs)))) is None:
            conflicts += 1
            continue
        merges += 1
        expected = ({*ours} & {*theirs}) | ({*ours, *theirs} - {*base})
        assert sorted(merged.splitlines(keepends=True)) == sorted(expected)
    assert min(merges, conflicts) > 100


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        (b"a\nb\n", b"A\nb\n", b"a\nB\n", None),
        (b"a\n", b"a\nb\n", b"a\nc\n", None),
        (b"a\nb\nc", b"A\nb\nc", b"a\nb\nc\n", b"A\nb\nc\n"),
        (b"a\nb\nc\n", b"A\nb\nc\n", b"A\nb\nC\n", b"A\nb\nC\n"),
        (b"a\n\0\nc\n", b"A\n\0\nc\n", b"a\n\0\nC\n", None),
    ],
)
def test_neighbours_alike_edits_and_binary_files(base, ours, theirs, merged):
    assert merge_lines(base, ours, theirs) == merged


def test_modes_merge_bit_by_bit_and_links_do_not_merge():
    assert merge(Version(b"a"), Version(b"a", 0o744), Version(b"b", 0o600)) == Version(b"b", 0o700)
    assert merge(Version(b"a"), None, Version(b"a", 0o600)) is None
    with pytest.raises(Conflict):
        merge(Version(b"a"), Version(b"b"), Version(b"a", LINK))
