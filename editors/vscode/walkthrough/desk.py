"""All that a scene works with: the window, the model, the two projects and a terminal."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import expect

from editors.vscode.walkthrough import shop
from tests.support.providers import KEY

JOURNEYMAN = Path(sys.executable).with_name("journeyman")  # not on the window's PATH
INTERNALS = re.compile(r"--[a-z]{2}|\b(orchestrator|context|code|debug|reviewer|guide|undo)\.\d|journeyman [a-z]+ ")


class Desk:
    def __init__(self, scratch, model, env):
        self.model, self.env = model, env
        self.editor = None
        self.shop, self.blog, self.home = scratch / "shop", scratch / "blog", scratch / "home"
        self.key_file = Path(env["XDG_CONFIG_HOME"], "journeyman", ".env")
        self.workspace = scratch / "both.code-workspace"
        self.workspace.write_text(json.dumps({"folders": [{"path": "shop"}, {"path": "blog"}]}))
        self.restore_files()
        self.set_key(KEY)

    def settings(self, *more):
        return {"command": str(JOURNEYMAN), "serveArguments": ["--home", str(self.home), "--max-raise", "10", *more]}

    def set_key(self, key):
        """The address is always the scripted model's, so that no key can lead anywhere else."""
        self.key_file.parent.mkdir(parents=True, exist_ok=True)
        self.key_file.write_text(f"ANTHROPIC_BASE_URL={self.model.url}\n{f'ANTHROPIC_API_KEY={key}' if key else ''}")

    def restore_files(self):
        for project, files in ((self.shop, shop.SHOP), (self.blog, shop.BLOG)):
            project.mkdir(exist_ok=True)
            shutil.rmtree(project / ".git", ignore_errors=True)
            for name in contents(project).keys() - files.keys():
                (project / name).unlink()
            for name, content in files.items():
                (project / name).write_bytes(content)
                (project / name).chmod(0o644)

    def ask(self, job):
        self.model.job = job
        self.editor.command("Journeyman: Ask Journeyman")
        expect(self.editor.button("Send")).to_be_visible()
        self.editor.box.fill(job.task)
        self.editor.button("Send").click()

    def review(self, job):
        self.ask(job)
        self.editor.card_is("Review")

    def request_changes(self, job):
        self.model.job = job
        self.editor.box.fill(job.task)
        self.editor.button("Request changes").click()

    def terminal(self, *words, status=0):
        """`journeyman` in the shop's folder."""
        command = [JOURNEYMAN, *words, "--home", self.home]
        done = subprocess.run(command, cwd=self.shop, env=self.env, input="", capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr

    def speaks_plainly(self):
        """The view names no flag, step, command or run."""
        text = self.editor.panel.locator("body").inner_text()
        run_ids = [folder.name for folder in (self.home / "storage").glob("*/*") if len(folder.name) == 12]
        assert run_ids
        assert not INTERNALS.search(text), text
        assert not any(run_id in text for run_id in run_ids), text

    def servers(self):
        """The pids of the servers that the extension has started for this walk-through's own folders."""
        found = []
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                command = file.read_bytes()
                is_ours = any(b"\0serve\0--project\0%s\0" % bytes(one) in command for one in (self.shop, self.blog))
                if is_ours and b"keeper.js" not in command:
                    found.append(int(file.parent.name))
        return found


def contents(project):
    return {file.name: file.read_bytes() for file in project.iterdir() if file.is_file()}
