"""The commands of a project with a package.json."""

import json
import re
from pathlib import Path
from typing import Any

from flowplan.project.toolchain.reading import (
    UNFIT,
    Commands,
    first_fit,
    parsed,
    table,
    text_of,
    upwards,
)

_NODE_LOCKS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun", "bun install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
    "npm-shrinkwrap.json": ("npm", "npm ci"),
}
_NODE_SCRIPTS = {
    "lint": ["lint", "lint:check", "lint:ci"],
    "build": ["build"],
    "test": ["test", "test:ci", "test:run", "test:unit"],
}
_IN_EVERY_MEMBER = {
    "npm": "npm run {} --workspaces --if-present",
    "pnpm": "pnpm -r --if-present run {}",
    "bun": "bun run --filter '*' {}",
}


def node_commands(root: Path) -> Commands:
    package = _package(root)
    if not package:
        return {}
    manager, install = node_manager(root)
    found: Commands = {}
    members = [_scripts(_package(folder)) for folder in _members(root, package)]
    for kind in _NODE_SCRIPTS:
        fits = [_fit_scripts(scripts).get(kind) == kind for scripts in members if kind in scripts]
        if fits and all(fits) and manager in _IN_EVERY_MEMBER:
            found[kind] = _IN_EVERY_MEMBER[manager].format(kind)
    scripts = _scripts(package)
    for kind, name in _fit_scripts(scripts).items():
        # `bun test` is Bun's own runner, not the script.
        short = name == "test" and manager != "bun"
        found[kind] = f"{manager} test" if short else f"{manager} run {name}"
        if scripts[name].strip() == "vitest":
            found[kind] += " -- --run" if manager == "npm" else " --run"
    needs_packages = members or package.get("dependencies") or package.get("devDependencies")
    if needs_packages and not any((folder / "node_modules").is_dir() for folder in upwards(root)):
        found["setup"] = install
    return found


def node_manager(root: Path) -> tuple[str, str]:
    """The package manager and its install command. A workspace names them at its top."""
    for folder in upwards(root):
        declared = str(_package(folder).get("packageManager", "")).partition("@")[0]
        for lock, (manager, install) in _NODE_LOCKS.items():
            if (folder / lock).is_file() and declared in ("", manager):
                modern_yarn = manager == "yarn" and (folder / ".yarnrc.yml").is_file()
                return manager, "yarn install --immutable" if modern_yarn else install
        if declared in ("pnpm", "yarn", "bun"):
            return declared, f"{declared} install"
    return "npm", "npm install --no-package-lock"


def find_dev_script(root: Path) -> str:
    """The package script that starts the app."""
    scripts = _scripts(_package(root))
    name = next((name for name in ("dev", "start") if name in scripts), "")
    return name and f"{node_manager(root)[0]} run {name}"


def node_coverage(root: Path, own: str) -> str:
    package = _package(root)
    if not package:
        return ""
    packages = {
        name
        for folder in upwards(root)
        for group in ("dependencies", "devDependencies")
        for name in table(_package(folder), group)
    }
    script = _scripts(package).get("test", "")
    plain = script if not re.search(r"[&|;]", script) and not UNFIT.search(script) else ""
    configs = [root / "package.json", *root.glob("*.config.*"), *root.glob(".[cn][8y]*rc*")]
    config, has_src = "\n".join(map(text_of, configs)), (root / "src").is_dir()
    everything = "'src/**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}'"
    if "vitest" in packages:
        limits = ("lines", "functions", "branches", "statements")
        options = [f"--coverage.thresholds.{name}=0" for name in limits] * ("thresholds" in config)
        if "@vitest/coverage-istanbul" in packages:
            options.append("--coverage.provider=istanbul")
        if has_src and not re.search(r"coverage\s*:\s*\{[^}]*include", config):
            options.append(f"--coverage.include={everything}")
        return " ".join(["vitest run --coverage.enabled --coverage.reporter=lcovonly", *options])
    if "jest" in packages or "react-scripts test" in plain:
        runner = plain if re.search(r"jest|react-scripts test", plain) else "jest"
        command = f"{runner} --coverage --coverageReporters=lcovonly --coverageThreshold='{{}}'"
        widen = has_src and "collectCoverageFrom" not in config
        return command + f" --collectCoverageFrom={everything}" * widen
    tool = next((name for name in ("c8", "nyc") if name in packages), None)
    test = (
        own if re.match(r"(npm|pnpm|yarn|node|mocha)\b", own) else node_commands(root).get("test")
    )
    if not (tool and test):
        return ""
    options = ["--all", "--reporter=lcovonly", "--check-coverage=false"]
    if has_src and '"include"' not in config:
        options.append("--include='src/**'")
    # The script may call the tool already, and one inside another would take its data.
    inner = plain.removeprefix(f"{tool} ") if plain.startswith(f"{tool} ") else test
    return " ".join([tool, *options, inner])


def _members(root: Path, package: dict[str, Any]) -> list[Path]:
    listed = table(package, "workspaces").get("packages") or package.get("workspaces")
    patterns = re.findall(r"^\s*- *['\"]?([^'\"\s]+)", text_of(root / "pnpm-workspace.yaml"), re.M)
    patterns += map(str, listed) if isinstance(listed, list) else []
    return [
        manifest.parent
        for pattern in patterns
        if pattern and not pattern.startswith(("!", "/"))
        for manifest in root.glob(f"{pattern.replace('**', '*')}/package.json")
    ]


def _package(folder: Path) -> dict[str, Any]:
    return parsed(folder / "package.json", json.loads)


def _scripts(package: dict[str, Any]) -> dict[str, str]:
    return {name: str(body) for name, body in table(package, "scripts").items() if body}


def _fit_scripts(scripts: dict[str, str]) -> dict[str, str]:
    def calls(name: str) -> list[str]:
        runners = r"\b(?:npm-run-all|run-[sp]|concurrently|npm|pnpm|yarn|bun)\b([^&|;]*)"
        words = re.findall(r"[\w:*-]+", " ".join(re.findall(runners, scripts[name])))
        families = tuple(word.rstrip("*") for word in words if word.endswith(":*"))
        return [
            f"pre{name}",
            f"post{name}",
            *words,
            *(s for s in scripts if s.startswith(families)),
        ]

    return first_fit(_NODE_SCRIPTS, scripts, calls)
