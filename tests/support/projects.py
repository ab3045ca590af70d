"""Real projects for the coding team's tests: a virtual environment of their own, and a real editable install."""

import os
import subprocess
import sys
import venv
from importlib.metadata import Distribution
from pathlib import Path
from zipfile import ZipFile

from agent.coding.checks.python import lend_pytest
from agent.coding.workspace.listing import project_files
from tests.support.tool_calls import put

PYPROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "shop"
version = "1.0"

[project.scripts]
shop = "shop.cli:main"

[tool.hatch.build]
dev-mode-dirs = ["src"]
"""
# Two faults, in two files: a discount is taken as a fraction, and a total forgets quantities. The tests that come
# with the project pass, and BUG_TEST passes only with both FIXES.
SHOP = {
    ".gitignore": ".venv/\n__pycache__/\n_version.py\n",
    "pyproject.toml": PYPROJECT,
    "src/shop/__init__.py": "from shop._version import VERSION as VERSION\n",
    "src/shop/_version.py": 'VERSION = "1.0"\n',
    "src/shop/prices.py": "def discounted(cents, percent):\n    return cents - cents * percent\n",
    "src/shop/cart.py": (
        "from shop.prices import discounted\n\n\n"
        "def total(items, percent=0):\n"
        "    return discounted(sum(cents for cents, quantity in items), percent)\n"
    ),
    "src/shop/cli.py": "from shop.cart import total\n\n\ndef main():\n    print(total([(500, 2)], 10))\n",
    "tests/test_cart.py": (
        "from shop.cart import total\n\n\n"
        "def test_empty():\n    assert total([]) == 0\n\n\n"
        "def test_single_items():\n    assert total([(250, 1), (100, 1)]) == 350\n"
    ),
}
BUG_TEST = {
    "tests/test_discount.py": (
        "from shop.cart import total\n\n\ndef test_discount_on_two():\n    assert total([(500, 2)], 10) == 900\n"
    )
}
FIXES = {
    "src/shop/prices.py": SHOP["src/shop/prices.py"].replace("* percent", "* percent // 100"),
    "src/shop/cart.py": SHOP["src/shop/cart.py"].replace("sum(cents for", "sum(cents * quantity for"),
}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        put(folder / name, content)
    return folder


def shop_project(folder, files=SHOP, *, pytest=True):
    """The project, with `.venv` in which it is installed editable. Nothing is downloaded."""
    write(folder, files)
    packages = make_venv(folder / ".venv", pytest=pytest)
    wheels = folder / ".venv" / "wheels"
    wheels.mkdir()
    build = "import hatchling.build, sys; hatchling.build.build_editable(sys.argv[1])"
    subprocess.run([sys.executable, "-B", "-c", build, wheels], cwd=folder, check=True, capture_output=True)
    with ZipFile(next(wheels.glob("*.whl"))) as wheel:
        wheel.extractall(packages)
    _write_scripts(folder / ".venv", next(packages.glob("shop-*.dist-info")))
    return folder


def make_venv(folder, *, pytest=True):
    """Returns its site-packages. Its pytest is made of links to the one that runs these tests."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    if pytest:
        lend_pytest(packages)
        _write_scripts(folder, next(packages.glob("pytest-*.dist-info")))
    return packages


def _write_scripts(environment, metadata):
    for entry in Distribution.at(metadata).entry_points.select(group="console_scripts"):
        text = (
            f"#!{environment}/bin/python\nimport sys\nimport {entry.module}\nsys.exit({entry.module}.{entry.attr}())\n"
        )
        put(environment / "bin" / entry.name, text).chmod(0o755)


def working_copy(project, folder):
    """The project's files, without what git would ignore."""
    return write(folder, {name: (project / name).read_bytes() for name in project_files(project)})


def snapshot(folder):
    """Tells whether anything at all was written below a folder."""
    paths = (Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files)
    return {str(path.relative_to(folder)): (path.lstat().st_mtime_ns, path.lstat().st_size) for path in paths}
