"""A large file is hashed once, and again whenever it may have changed."""

import hashlib
import os

import pytest

from agent.engine import files
from tests.support.terminal import eventually

CONTENT = b"a" * files.LARGE_BYTES


@pytest.fixture
def reads(monkeypatch):
    made, digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *arguments: made.append(1) or digest(*arguments))
    return made


@pytest.mark.parametrize(("settling", "expected"), [(0, 1), (3600, 2)], ids=["settled", "just written"])
def test_only_a_settled_file_is_remembered(tmp_path, monkeypatch, reads, settling, expected):
    monkeypatch.setattr(files, "SETTLING_SECONDS", settling)
    path = tmp_path / "large.csv"
    path.write_bytes(CONTENT)
    assert files.file_hash(path) == files.file_hash(path) == hashlib.sha256(CONTENT).hexdigest()
    assert len(reads) == expected


def test_a_change_that_keeps_the_size_and_the_date_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "SETTLING_SECONDS", 0)
    path, other = tmp_path / "large.csv", CONTENT.upper()
    path.write_bytes(CONTENT)
    before = path.stat()
    files.file_hash(path)

    def rewritten():
        path.write_bytes(other)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return path.stat().st_ctime_ns != before.st_ctime_ns

    assert eventually(rewritten)
    assert files.file_hash(path) == hashlib.sha256(other).hexdigest()
