"""Finds and downloads a model's files. Only `offer` and `download` use the network."""

import io
import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from agent.models import machine
from agent.models.base import ModelError
from agent.models.embedded import lineup
from agent.models.embedded.lineup import DEFAULT

HUB_TIMEOUT = 20  # seconds
REFUSALS = (401, 403, 404, 451)
# Repositories often hold the same weights again in other formats.
WANTED = ("model*.safetensors", "model.safetensors.index.json", "*config.json", "tokenizer.json", "chat_template.*")


@dataclass(frozen=True, slots=True)
class Offer:
    repo: str
    size_bytes: int
    notice: str = ""  # set when this is not the model that was wanted


class _RefusedError(ModelError):
    """The hub answered, and will not serve this repository."""


def installed(reference: str | None) -> str | None:
    """The reference that would run, or None if it has to be downloaded first."""
    if reference:
        return reference if _find(reference) else None
    return next((name for name in lineup.DOWNLOAD_BYTES if _find(name)), None)


def locate(reference: str | None) -> Path:
    """The folder or GGUF file that would run."""
    machine.require_engine()
    if (name := installed(reference)) and (path := _find(name)):
        return path
    if reference and not _is_repo(reference):
        raise _not_a_model(reference)
    raise ModelError(
        f"The local model {reference or DEFAULT} is not downloaded. "
        f"Start `journeyman --model local{f':{reference}' if reference else ''}` in a terminal and accept the download."
    )


def offer(reference: str | None, earlier: str | None = None) -> Offer:
    """What a download would fetch, to show before asking. Only the default is ever replaced by another model.

    `earlier` is a model that has been offered already. It stays the offer while the hub serves it.
    """
    machine.require_engine()
    if reference:
        return Offer(reference, sum(_listing(reference).values()))
    fitting = lineup.fitting(machine.memory_bytes())
    refusals: dict[str, _RefusedError] = {}
    for repo in dict.fromkeys([earlier, *fitting] if earlier in lineup.DOWNLOAD_BYTES else fitting):
        try:
            size = sum(_listing(repo).values())
        except _RefusedError as error:
            refusals[repo] = error
        else:
            return Offer(repo, size, _why_not_the_default(repo, fitting, list(refusals)))
    raise next(iter(refusals.values()))


def _why_not_the_default(repo: str, fitting: list[str], refused: list[str]) -> str:
    if repo == DEFAULT:
        return ""
    reasons = [] if DEFAULT in fitting else [f"Memory is short for {DEFAULT}, the default."]
    if refused:
        reasons.append(f"The model hub refused {' and '.join(refused)}.")
    return " ".join([*reasons, f"{repo} is smaller and makes more mistakes."])


def download(repo: str, on_progress: Callable[[int, int], None]) -> None:
    """Fetch a repository into the Hugging Face cache, reporting bytes done and in all. Finished files are kept."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    sizes = _listing(repo)
    total, done = sum(sizes.values()), 0

    class Bar(tqdm):  # type: ignore[misc]
        """Xet counts the bytes that arrive, and behind them those written. With `update_transfer`, one bar has both."""

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO())
            self.size = options.get("total") or total
            self.written = self.arrived = options.get("initial", 0)

        def update(self, n: float | None = 1) -> None:
            self.written += int(n or 0)
            self._report()

        def update_transfer(self, n: float | None = 1) -> None:
            self.arrived += int(n or 0)
            self._report()

        def set_transfer_postfix_str(self, text: str, refresh: bool = True) -> None:
            """The speed is not shown."""

        def _report(self) -> None:
            received = min(max(self.written, self.arrived), self.size)
            on_progress(min(done + received, total), total)

    on_progress(0, total)
    # Small files come first: once the weights are there, `installed` takes the model for complete.
    for name in sorted(sizes, key=lambda name: name.endswith(".safetensors")):
        with _hub_errors(repo):
            hf_hub_download(repo, name, tqdm_class=Bar)
        done += sizes[name]
        on_progress(done, total)


def _find(reference: str) -> Path | None:
    path = Path(reference).expanduser()
    if _is_repo(reference):
        from huggingface_hub import try_to_load_from_cache

        config = try_to_load_from_cache(reference, "config.json")
        if not isinstance(config, str):
            return None
        path = Path(config).parent
    is_gguf = path.suffix.lower() == ".gguf" and path.is_file()
    return path.absolute() if is_gguf or _is_complete(path) else None


def _is_repo(reference: str) -> bool:
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    try:
        validate_repo_id(reference)
    except ValueError:
        return False
    return not reference.lower().endswith(".gguf") and not Path(reference).exists()


def _is_complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    try:
        shards = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    except (OSError, ValueError, KeyError):
        return False
    return all((folder / name).is_file() for name in ("config.json", "tokenizer.json", *shards))


def _not_a_model(reference: str) -> ModelError:
    return ModelError(
        f"'{reference}' is not a model. Give a hub repository (OWNER/NAME), a .gguf file, "
        "or a folder with config.json, tokenizer.json and safetensors weights."
    )


def _listing(repo: str) -> dict[str, int]:
    """The files to fetch, with their sizes."""
    from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url

    if not _is_repo(repo):
        raise _not_a_model(repo)
    with _hub_errors(repo):
        files = HfApi().model_info(repo, files_metadata=True, timeout=HUB_TIMEOUT).siblings or []
        sizes = {file.rfilename: file.size or 0 for file in files if _is_wanted(file.rfilename)}
        weights = next((name for name in sizes if name.endswith(".safetensors")), None)
        if weights is None or not {"config.json", "tokenizer.json"} <= sizes.keys():
            raise ModelError(
                f"{repo} has no safetensors weights with a tokenizer.json. "
                "If it has GGUF files, download one and use --model local:PATH.gguf."
            )
        # A gated repository lists its files to anyone, and refuses only when one is asked for.
        # A mirror's listing may have no sizes.
        unsized = [name for name, size in sizes.items() if name.endswith(".safetensors") and not size]
        for name in dict.fromkeys([weights, *unsized]):
            sizes[name] = get_hf_file_metadata(hf_hub_url(repo, name), timeout=HUB_TIMEOUT).size or sizes[name]
    return sizes


def _is_wanted(name: str) -> bool:
    return "/" not in name and any(fnmatch(name, pattern) for pattern in WANTED)


@contextmanager
def _hub_errors(repo: str) -> Iterator[None]:
    """Turns a failure into one line, and keeps the hub client's warnings off the terminal."""
    import httpx2
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled

    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in REFUSALS:
            raise _RefusedError(
                f"The model hub refused {repo} (HTTP {status}). Check the name, or set HF_TOKEN if it is gated."
            ) from error
        raise ModelError(f"The model hub failed to serve {repo} (HTTP {status}). Try again later.") from error
    except (httpx2.HTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled) as error:
        raise ModelError(
            f"Cannot reach the model hub to download {repo}. Check the network, or use --model local:FOLDER."
        ) from error
    except (RuntimeError, ConnectionError, TimeoutError) as error:  # how Xet, which carries the weights, fails
        raise ModelError(
            f"The download of {repo} broke off ({_without_addresses(error)}). Check the network and the room on the "
            "disk, and try again: finished files are kept. Behind a proxy or a firewall, set HF_HUB_DISABLE_XET=1."
        ) from error
    except OSError as error:
        cause = error.strerror or str(error).partition("\n")[0]
        raise ModelError(f"Cannot save {repo}: {cause}. Set HF_HOME to a folder with room.") from error
    finally:
        logger.setLevel(level)


def _without_addresses(error: Exception) -> str:
    """Its first line. An address in it may be signed, and so is as good as a key."""
    return re.sub(r"https?://[^\s)]+", "...", str(error).partition("\n")[0])[:200]
