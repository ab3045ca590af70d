"""A real repository, with what a user and the team do in it."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from agent.coding.git.commits import prepare, publish
from agent.coding.workspace.changes import Loaded
from agent.coding.workspace.file_state import Version, place, read


@dataclass
class Repository:
    folder: Path
    LINES = b"".join(b"line %02d\n" % number for number in range(1, 21))

    @classmethod
    def create(cls, folder, *options):
        folder.mkdir()
        cls(folder).git("init", *options)
        return cls(folder)

    def git(self, *arguments, feed=b"", check=True):
        ended = subprocess.run(["git", *arguments], cwd=self.folder, input=feed, capture_output=True)
        assert not (check and ended.returncode), ended.stderr
        return ended.stdout.decode(errors="surrogateescape")

    def write(self, files):
        """Returns the changes. A file is bytes, a Version, or None to delete it."""
        versions = {path: Version(new) if isinstance(new, bytes) else new for path, new in files.items()}
        changes = [Loaded(path, read(self.folder, path), version) for path, version in versions.items()]
        for path, version in versions.items():
            place(self.folder, path, version)
        return changes

    def edit(self, path, number, text):
        """Replaces the words "line NN"."""
        old = read(self.folder, path)
        assert b"line %02d" % number in old.content
        return self.write({path: Version(old.content.replace(b"line %02d" % number, text.encode()), old.mode)})

    def commit(self, message, files=None):
        """The user commits everything."""
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message)
        return self.head

    def land(self, changes, message="Change it"):
        prepared = prepare(self.folder, changes, message)
        assert publish(self.folder, prepared)
        return prepared

    def script(self, path, body):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"#!/bin/sh\n{body}\n")
        file.chmod(0o755)
        return str(file)

    @property
    def head(self):
        return self.git("rev-parse", "HEAD").strip()

    def added_lines(self, *command):
        lines = self.git(*command).splitlines()
        return [line[1:] for line in lines if line.startswith("+") and not line.startswith("+++")]

    def own_edits(self):
        """The lines that are staged, and those that are not."""
        return self.added_lines("diff", "--cached"), self.added_lines("diff")

    def state(self):
        return self.git("show-ref", "--head", check=False), self.git("ls-files", "--stage", "-v"), self.git("diff")
