"""What an install asks for on each system, from the metadata that the build backend gives to pip."""

import tomllib
from pathlib import Path

import pytest
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager
from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
SYSTEMS = [  # its wheels' tag, `sys_platform`, `platform_machine`, and whether the engine has a wheel for it
    ("manylinux_2_28_x86_64", "linux", "x86_64", True),
    ("manylinux_2_28_aarch64", "linux", "aarch64", True),
    ("macosx_14_0_arm64", "darwin", "arm64", True),
    ("macosx_14_0_x86_64", "darwin", "x86_64", False),
    ("musllinux_1_2_x86_64", "linux", "x86_64", False),
    ("linux_armv7l", "linux", "armv7l", False),
]


def applying(lines, system):
    requirements = map(Requirement, lines)
    return {canonicalize_name(one.name): one for one in requirements if not one.marker or one.marker.evaluate(system)}


@pytest.mark.parametrize(("tag", "platform", "machine", "has_engine"), SYSTEMS)
def test_the_engine_is_asked_for_only_where_it_has_a_wheel(monkeypatch, tag, platform, machine, has_engine):
    monkeypatch.setattr(tags, "platform_tags", lambda: iter([tag]))
    system = {"sys_platform": platform, "platform_machine": machine}
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = applying(ProjectMetadata(str(ROOT), PluginManager(), config).core.dependencies, system)
    assert ("mistralrs" in wanted, "anthropic" in wanted) == (has_engine, True)

    pinned = applying((ROOT / "constraints.txt").read_text().splitlines(), system)
    for name, requirement in wanted.items():
        [pin] = pinned[name].specifier
        assert pin.version in requirement.specifier, name
