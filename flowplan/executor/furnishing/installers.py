"""The commands that bring the user's own packages level with delivered manifests."""

import os
import re
import shlex
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from flowplan.executor.furnishing.layer import Layer
from flowplan.project.files import read_json


class _Ecosystem(NamedTuple):
    manifests: tuple[str, ...]
    by_lock: dict[str, str]  # The first of these files that is present names the tool.
    otherwise: str


_ECOSYSTEMS = (
    _Ecosystem(
        ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile"),
        {
            "uv.lock": "uv sync",
            "poetry.lock": "poetry install",
            "pdm.lock": "pdm install",
            "Pipfile.lock": "pipenv install --dev",
            "Pipfile": "pipenv install --dev",
        },
        "pip install -e .",
    ),
    _Ecosystem(
        ("package.json",),
        {
            "pnpm-lock.yaml": "pnpm install",
            "pnpm-workspace.yaml": "pnpm install",
            "yarn.lock": "yarn install",
            "bun.lock": "bun install",
            "bun.lockb": "bun install",
            "package-lock.json": "npm install",
            "npm-shrinkwrap.json": "npm install",
        },
        "npm install",
    ),
    _Ecosystem(("go.mod", "go.sum"), {}, "go mod download"),
    _Ecosystem(("Cargo.toml",), {"Cargo.lock": "cargo fetch"}, "cargo fetch"),
    _Ecosystem(("Gemfile", "*.gemspec"), {"Gemfile.lock": "bundle install"}, "bundle install"),
    _Ecosystem(("composer.json",), {"composer.lock": "composer install"}, "composer install"),
)
_REQUIREMENTS = re.compile(r"(.*/)?([^/]*requirements[^/]*|requirements/[^/]+)\.txt")
_ASKED_FOR = re.compile(r".*/(?P<name>[\w.]+)-(?P<version>[\w.+]+)\.dist-info/REQUESTED")
_NOT_THE_PROJECT = {"node_modules", "fixtures", "__fixtures__", "testdata", "vendor"}


def install_commands(root: Path, changed: list[str]) -> list[str]:
    """Commands to run in `root`, once the root-relative paths `changed` are delivered."""
    commands = []
    for path in sorted(changed):
        file = Path(os.path.normpath(root / path))
        if _NOT_THE_PROJECT & set(path.split("/")) or not file.is_file():
            continue
        if _REQUIREMENTS.fullmatch(path):
            commands.append(f"pip install -r {shlex.quote(path)}")
        for ecosystem in _ECOSYSTEMS:
            if any(fnmatch(file.name, name) for name in (*ecosystem.manifests, *ecosystem.by_lock)):
                folder, command = _installer(ecosystem, file.parent)
                where = shlex.quote(os.path.relpath(folder, root))
                if command:
                    commands.append(command if where == "." else f"(cd {where} && {command})")
    return list(dict.fromkeys(commands))


def unlisted_installs(layer: Path) -> list[str]:
    """For Python packages that a run installed. Unlike npm, pip writes them into no manifest."""
    installs, versions = Layer(layer), {}
    for change in (change for folder in installs.folders() for change in installs.changes(folder)):
        for found in filter(None, map(_ASKED_FOR.fullmatch, change.written)):
            origin = read_json((change.files / found[0]).with_name("direct_url.json"))
            if not origin.get("dir_info", {}).get("editable"):
                versions[found["name"]] = found["version"]
    pins = " ".join(f"{name}=={version}" for name, version in sorted(versions.items()))
    return [f"pip install {pins}"] if pins else []


def _installer(ecosystem: _Ecosystem, start: Path) -> tuple[Path, str | None]:
    """A workspace member has no lock file of its own: the one above it decides."""
    for folder in (start, *start.parents):
        for lock, command in ecosystem.by_lock.items():
            if (folder / lock).exists():
                return folder, command
        if (folder / ".git").exists():
            break
    if "pyproject.toml" in ecosystem.manifests and not _is_python_package(start):
        return start, None
    return start, ecosystem.otherwise


def _is_python_package(folder: Path) -> bool:
    """False where pyproject.toml and setup.cfg only configure tools."""
    manifest = folder / "pyproject.toml"
    text = manifest.read_bytes() if manifest.is_file() else b""
    declared = re.search(rb"^\s*\[(project|build-system|tool\.poetry)\b", text, re.MULTILINE)
    return bool(declared) or (folder / "setup.py").exists()
