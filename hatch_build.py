"""Settles the dependencies at install time, since no environment marker tells musl (Alpine) from glibc."""

from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging import tags


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        metadata["dependencies"] = list(self.config["dependencies"])
        if not any(tag.startswith("musllinux") for tag in tags.platform_tags()):
            metadata["dependencies"] += self.config["except-on-musl"]
