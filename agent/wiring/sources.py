"""Finds and reads `.env` and config files, and holds back what the current folder may not set until it is trusted."""

import io
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from agent.errors import InputError, nearest
from agent.wiring import trust
from agent.wiring.settings import OPTIONS, SERVICE_OPTIONS

IN_A_FOLDER = (".env", "journeyman.toml", ".mcp.json")
IN_USER_CONFIG = (".env", "config.toml", "mcp.json")
EXTENSIONS = {"tools": list, "use_cases": list, "mcpServers": dict}
SHAPES = EXTENSIONS | {option.name: list for option in SERVICE_OPTIONS if option.many}
LARGEST_FILE = 2**20


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    values: dict[str, Any]

    @property
    def is_env(self) -> bool:
        return self.path.name == ".env"


@dataclass
class Sources:
    own_env: Path  # where the user's keys belong
    files: list[SettingsFile] = field(default_factory=list)  # what applies; an earlier file wins
    held: list[SettingsFile] = field(default_factory=list)  # what the current folder asks for beyond that
    problems: list[str] = field(default_factory=list)
    fingerprint: str = ""  # of the current folder's files; empty if it has none
    checkout: Path | None = None  # these two are what it was read with
    serves: bool = False

    @property
    def variables(self) -> dict[str, str]:
        return {name: value for file in reversed(self.files) if file.is_env for name, value in file.values.items()}

    @property
    def configs(self) -> list[SettingsFile]:
        return [file for file in self.files if not file.is_env]

    @property
    def mcp_servers(self) -> dict[str, Any]:
        listed = (file.values.get("mcpServers", {}) for file in reversed(self.configs))
        return {name: entry for servers in listed for name, entry in servers.items()}

    @property
    def ignored(self) -> str:
        return "; ".join(f"{', '.join(file.values)} in {file.path.name}" for file in self.held)

    @property
    def warning(self) -> str:
        return f"This folder is not trusted, so these are ignored: {self.ignored}. To use them, run: journeyman trust"

    def have_changed(self) -> bool:
        """Blocking. Whether a process that started now would have other settings from its files."""
        try:
            now = read_sources(self.checkout, serves=self.serves)
        except InputError:
            return True
        return (now.files, now.held) != (self.files, self.held)


def read_sources(checkout: Path | None, *, serves: bool = False) -> Sources:
    here, own = Path.cwd().resolve(), user_config_path("journeyman")
    sources = Sources((checkout or own) / ".env", checkout=checkout, serves=serves)
    if checkout:
        sources.files += _files_in(checkout, IN_A_FOLDER, sources.problems)
    sources.files += _files_in(own, IN_USER_CONFIG, sources.problems)
    if here not in (checkout, own.resolve()):
        _add_current_folder(sources, here, serves)
    return sources


def _add_current_folder(sources: Sources, folder: Path, serves: bool) -> None:
    """Its files come before all others, as far as they may apply."""
    found = _files_in(folder, IN_A_FOLDER, sources.problems)
    if not found:
        return
    sources.fingerprint = trust.fingerprint([file.values for file in found])
    if trust.is_trusted(folder, sources.fingerprint):
        sources.files = found + sources.files
        return
    applying = []
    for file in found:
        harmless, risky = trust.split(file.values, file.is_env, serves)
        applying.append(SettingsFile(file.path, harmless))
        if risky:
            sources.held.append(SettingsFile(file.path, risky))
    sources.files = applying + sources.files


def _files_in(folder: Path, names: tuple[str, ...], problems: list[str]) -> list[SettingsFile]:
    return [_read(folder / name, problems) for name in names if (folder / name).is_file()]


def _read(path: Path, problems: list[str]) -> SettingsFile:
    # A start with no settings file does without the readers.
    from agent.documents.options import ReadingOptions
    from agent.documents.text import read_text

    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError("it is over 1 MB")
        text = read_text(path, ReadingOptions())
        if path.name == ".env":
            return SettingsFile(path, _variables(text, path, problems))
        if path.suffix == ".json":
            data = json.loads(text)
            return _config(path, {"mcpServers": data.get("mcpServers", {}) if isinstance(data, dict) else data})
        import tomllib

        return _config(path, tomllib.loads(text))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot use {path}: {getattr(error, 'strerror', None) or error}") from None


def _variables(text: str, path: Path, problems: list[str]) -> dict[str, str]:
    """`${NAME}` is not expanded, so that a file cannot copy a key into a value of its own."""
    from dotenv.parser import parse_stream

    variables = {}
    for line in parse_stream(io.StringIO(text, newline=None)):
        if line.error or (line.key and (line.value is None or not re.fullmatch(r"[\w.-]+", line.key))):
            number = line.original.line + re.split(r"\S", line.original.string)[0].count("\n")
            problems.append(f"Line {number} of {path} is not NAME=VALUE, and is ignored.")
        elif line.key and line.value and "\0" not in line.value:
            variables[line.key] = line.value
    return variables


def _config(path: Path, data: dict[str, Any]) -> SettingsFile:
    values = {key.replace("-", "_").replace("mcp_servers", "mcpServers"): value for key, value in data.items()}
    known = [*(option.name for option in OPTIONS + SERVICE_OPTIONS), *EXTENSIONS]
    values |= {o.name: [values[o.name]] for o in SERVICE_OPTIONS if o.many and isinstance(values.get(o.name), str)}
    for key, value in values.items():
        if key not in known:
            raise ValueError(f"unknown key '{key}'.{nearest(key, known)}")
        if not isinstance(value, SHAPES.get(key, (str, int, float))):
            shape = {list: "a list", dict: "a table of servers"}.get(SHAPES.get(key, str), "a single value")
            raise ValueError(f"'{key}' must be {shape}.")
    if isinstance(home := values.get("home"), str) and home:
        values["home"] = str(path.parent / Path(home).expanduser())
    values["project"] = [str(path.parent / Path(str(name)).expanduser()) for name in values.get("project", ()) if name]
    return SettingsFile(path, {key: value for key, value in values.items() if value not in ({}, [])})
