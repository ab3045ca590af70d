"""Where a project's code runs: a throwaway copy, joined to the environment that lives in the real project."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from agent.coding.checks.left_out import Borrowed, is_environment
from agent.coding.checks.python import PROBES, build_front, find_python
from agent.folders import LITTER
from agent.tools import sandbox
from agent.tools.scripts import bash, to_the_end

COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
LIBRARY = re.compile(r"(?<![^\s\"'(])(\.\.)?/[^\s\"']{0,300}/(site-packages|lib/python[\d.]+)/")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
NETWORK_NAMES = (Path("/etc/hosts"), Path("/etc/services"), Path("/etc/protocols"))


class Stage:
    """`root` is the one writable folder. It holds the copy and, beside it, whatever must not be in the copy."""

    def __init__(self, root: Path, project: Path) -> None:
        self.root, self.project = root.resolve(), project
        self.copy = self.root / "copy" / (project.name or "project")
        self.copy.mkdir(parents=True)
        self.python = find_python(project)
        self.readable: list[Path] = []
        self.env: dict[str, str] = {}
        self.borrowed: set[str] = set()  # what the copy has from the real project, and the working copy has not
        self.network: sandbox.Network | None = None  # of the last command, if it had or was refused one

    def furnish(self) -> None:
        """Add the environment to the filled copy. This blocks."""
        front = self.root / "python"
        self.env = build_front(self.python, front, self.project, self.copy)
        borrowed = Borrowed(self.project, self.copy)
        borrowed.bring()
        self.borrowed = borrowed.names
        if self.python.own and self.python.prefix.parent == self.project:
            link = self.copy / self.python.prefix.name
            if not os.path.lexists(link):
                link.symlink_to(front)
                self.borrowed.add(link.name)
        tools, settings = _toolchains()
        interpreter = [self.python.home, self.python.executable]  # as the environment spells them, links and all
        self.readable = [*self.python.readable, *interpreter, *borrowed.linked, *tools, *NETWORK_NAMES]
        path = [front / "launchers", front / "bin", self.copy / "node_modules" / ".bin"]
        self.env |= {
            **settings,
            "PATH": os.pathsep.join([*map(str, path), os.environ.get("PATH", os.defpath)]),
            "CI": "1",  # or some runners wait for files to change
            "NO_COLOR": "1",
            "NODE_OPTIONS": f"--require {json.dumps(str(PROBES / 'node.cjs'), ensure_ascii=False)}",
            "npm_config_update_notifier": "false",
        }

    async def run(
        self, command: str, *, confined: bool, seconds: float, env: Mapping[str, str] = {}, refusals: Path | None = None
    ) -> sandbox.Completed:
        done = await sandbox.run(
            [bash(), "-c", command],
            folder=self.copy,
            writable=[self.root],
            readable=self.readable,
            env={**self.env, **env},
            limits=sandbox.SandboxLimits(seconds=seconds, namespaces=sandbox.Namespaces(stands_for=self.project)),
            confined=confined,
            refusals=refusals,
        )
        self.network = done.network
        return done

    def relative(self, text: str) -> str:
        return text.replace(f"{self.copy}/", "").replace(str(self.copy), ".")

    def plain(self, text: str) -> str:
        """Without terminal codes, and with paths relative to the project."""
        text = CONTROLS.sub("", COLOURS.sub("", text)).encode(errors="replace").decode()
        text = LIBRARY.sub("", self.relative(text.replace(f"file://{self.copy}/", "")))
        return text.replace(f"{self.root}/python/bin/", "")


@asynccontextmanager
async def staged(folder: Path, project: Path) -> AsyncIterator[Stage]:
    """A furnished copy of `folder`, deleted afterwards."""
    scratch = tempfile.TemporaryDirectory(prefix="journeyman-", ignore_cleanup_errors=True)

    def prepare() -> Stage:
        stage = Stage(Path(scratch.name), project.absolute())

        def unwanted(parent: str, names: list[str]) -> list[str]:
            return [name for name in names if name in LITTER or is_environment(Path(parent, name))]

        if folder.is_dir():
            shutil.copytree(folder, stage.copy, symlinks=True, ignore=unwanted, dirs_exist_ok=True)
        stage.furnish()
        return stage

    try:
        yield await to_the_end(prepare)
    finally:
        await to_the_end(scratch.cleanup)


def _toolchains() -> tuple[list[Path], dict[str, str]]:
    """What Node, Rust and Go need to read when they are installed in the user's home, and how they find it."""
    readable: list[Path] = []
    env: dict[str, str] = {}
    home = Path.home()
    for program in filter(None, map(shutil.which, ("node", "npm", "yarn", "pnpm"))):
        real = Path(program).resolve()
        readable += [real, real.parent.parent / "lib" / "node_modules"]
        readable += [parent for parent in real.parents if parent.name == "node_modules"]
        if (real.parent.parent / "conda-meta").is_dir():  # that build of Node is in shared libraries
            readable.append(real.parent.parent / "lib")
    if cargo := shutil.which("cargo"):
        env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(home / ".rustup"))
        env["CARGO_HOME"] = os.environ.get("CARGO_HOME", str(home / ".cargo"))
        # Not all of Cargo's home, which holds the token for publishing.
        readable += [Path(env["CARGO_HOME"], name) for name in ("registry", "git", "config.toml")]
        readable += [Path(cargo).parent, Path(env["RUSTUP_HOME"])]
    if go := shutil.which("go"):
        env["GOMODCACHE"] = os.environ.get("GOMODCACHE") or f"{os.environ.get('GOPATH') or home / 'go'}/pkg/mod"
        readable.append(Path(env["GOMODCACHE"]))
        root = Path(go).resolve().parent.parent
        if (root / "VERSION").exists():
            readable.append(root)
    return readable, env
