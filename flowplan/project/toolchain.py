"""Finds a project's set-up, lint, build, test, coverage and dev commands. It runs nothing."""

import itertools
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Commands = dict[str, str]

# Not Makefile or requirements.txt: a docs folder often has both.
MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml")

# A check must end by itself and leave the code as it found it.
_UNFIT = re.compile(
    r"--(fix|write|apply|apply-unsafe|watch|watchAll|ui)(?![\w-]|[= ]false)"
    r"|\b(nodemon|ptw|pytest-watch|watchexec|(vitest|cargo)[ -]watch|vitest dev|cypress open)\b"
    r"|\b(tsc|mocha|ava|rollup|webpack|babel|prettier|gofmt)\b[^&|;\n]* -w\b"
    r"|no test specified"
)


def find_commands(root: Path) -> Commands:
    """A Makefile's target wins. Otherwise every language in the project gets its say."""
    languages = [find(root) for find in (_python, _node, _go, _rust)]
    targets = _make(root)
    found = {
        kind: targets.get(kind) or " && ".join(each[kind] for each in languages if kind in each)
        for kind in ("setup", "lint", "build", "test")
    }
    return _present(**found)


def find_coverage(root: Path, test: str = "") -> str:
    """A command that runs the tests and writes lcov, for files that no test loads too.

    It builds on `test`, the user's own command, if that is a plain call of a known runner.
    The project's own threshold is turned off, since falling short of it would read as a red suite.
    """
    rust = "cargo llvm-cov --workspace --lcov --output-path rust.lcov"
    own = "" if re.search(r"[&|;<>\n]", test) else test
    found = [_python_coverage(root, own), _node_coverage(root, own)]
    found.append(rust * (root / "Cargo.toml").is_file())
    return " && ".join(filter(None, found))


def find_dev_script(root: Path) -> str:
    """The package script that starts the app."""
    scripts = _scripts(_package(root))
    name = next((name for name in ("dev", "start") if name in scripts), "")
    return name and f"{node_manager(root)[0]} run {name}"


def _python_coverage(root: Path, own: str) -> str:
    runner = re.fullmatch(r"(?:python3? -m )?((?:pytest|unittest)(?: .*)?)", own)
    if not (test := f"python3 -m {runner[1]}" if runner else _python(root).get("test", "")):
        return ""
    files = (".coveragerc", "pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", *_REQUIREMENTS)
    config = "\n".join(_text(root / name) for name in files) + f"\naddopts {own}"
    # The project's own choice of source stands.
    chosen = re.search(r"(?m)^\s*source(_pkgs|_dirs)?\s*=|addopts[^\n]*--cov[= ]\w", config)
    source = "" if chosen else "=src" if (root / "src").is_dir() else "=."
    if "pytest" in test and re.search(r"pytest[-_]cov|--cov\b", config):
        return f"{test} --cov{source} --cov-report=lcov:coverage.lcov --cov-fail-under=0"
    tool = "python3 -m coverage"
    steps = [
        f"{tool} run -p{source and ' --source' + source}{test.removeprefix('python3')}",
        f"{tool} combine -q",
        f"{tool} lcov -q -o coverage.lcov --fail-under=0",
    ]
    return " && ".join(steps)


def _node_coverage(root: Path, own: str) -> str:
    package = _package(root)
    if not package:
        return ""
    packages = {
        name
        for folder in _upwards(root)
        for group in ("dependencies", "devDependencies")
        for name in _table(_package(folder), group)
    }
    script = _scripts(package).get("test", "")
    plain = script if not re.search(r"[&|;]", script) and not _UNFIT.search(script) else ""
    configs = [root / "package.json", *root.glob("*.config.*"), *root.glob(".[cn][8y]*rc*")]
    config, has_src = "\n".join(map(_text, configs)), (root / "src").is_dir()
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
    test = own if re.match(r"(npm|pnpm|yarn|node|mocha)\b", own) else _node(root).get("test")
    if not (tool and test):
        return ""
    options = ["--all", "--reporter=lcovonly", "--check-coverage=false"]
    if has_src and '"include"' not in config:
        options.append("--include='src/**'")
    # The script may call the tool already, and one inside another would take its data.
    inner = plain.removeprefix(f"{tool} ") if plain.startswith(f"{tool} ") else test
    return " ".join([tool, *options, inner])


def _make(root: Path) -> Commands:
    text = _text(root / "GNUmakefile") or _text(root / "makefile") or _text(root / "Makefile")
    rules: dict[str, str] = {}
    rule = r"^([\w./-][\w ./-]*?) *::?(?![:=])(.*(?:\n(?:\t.*|#.*|$))*)"
    for names, body in re.findall(rule, text, re.MULTILINE):
        for name in names.split():
            rules[name] = rules.get(name, "") + re.sub(r"#.*", "", body)

    def calls(target: str) -> list[str]:
        needs, _, recipe = rules[target].partition("\n")
        return " ".join([needs, *re.findall(r"(?:\bmake|\(MAKE\)) (.*)", recipe)]).split()

    choices = {"lint": ["lint"], "build": ["build"], "test": ["test", "tests", "check"]}
    return {kind: f"make {name}" for kind, name in _first_fit(choices, rules, calls).items()}


_FOR_CHECKS = ("dev", "test", "tests", "testing", "lint")
_REQUIREMENTS = (
    "requirements.txt",
    "requirements/base.txt",
    *(f"requirements{joint}{name}.txt" for name in _FOR_CHECKS for joint in "-_/"),
    *(f"{name}-requirements.txt" for name in _FOR_CHECKS),
)


def _python(root: Path) -> Commands:
    requirements = [name for name in _REQUIREMENTS if (root / name).is_file()]
    described = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", *requirements)
    config = "\n".join(_text(root / name) for name in described)
    pyproject = _parsed(root / "pyproject.toml", tomllib.loads)

    def uses(tool: str, *own_files: str) -> bool:
        named = re.search(rf"(^|[\"'\[:]|tool\.|^\s+){tool}\b", config, re.MULTILINE)
        return bool(named) or any((root / name).is_file() for name in own_files)

    linters: Commands = {}
    if uses("ruff", "ruff.toml", ".ruff.toml"):
        linters["ruff"] = "ruff check --no-fix ."  # Its own settings may turn fixing on.
    elif uses("flake8", ".flake8"):
        linters["flake8"] = "flake8 --extend-exclude=.venv,venv"
    mypy = _table(pyproject, "tool", "mypy")
    if mypy.keys() & {"files", "packages", "modules"}:  # Otherwise there is no telling on what.
        linters["mypy"] = "mypy"
    test = _python_tests(root, uses("pytest", "pytest.ini", "conftest.py", "tests/conftest.py"))
    tools = [*linters, *(["pytest"] if "pytest" in test else [])]
    setup = "" if _has_virtualenv(root) else _python_setup(root, pyproject, requirements, tools)
    return _present(setup=setup, lint=" && ".join(linters.values()), test=test)


def _has_virtualenv(root: Path) -> bool:
    """One that worktrees will get a copy of: the project's own, or the active one."""
    names = (".venv", "venv", "env", ".env")
    own = (folder / name / "pyvenv.cfg" for folder in _upwards(root) for name in names)
    return bool(os.environ.get("VIRTUAL_ENV")) or any(file.is_file() for file in own)


def _python_tests(root: Path, names_pytest: bool) -> str:
    # `-m` puts the worktree first on the import path, and `python` alone may not exist.
    pytest = "python3 -m pytest -q"
    if names_pytest:
        return pytest
    if (root / "manage.py").is_file():
        return "python3 manage.py test"
    for folder in ("tests", "test", "."):
        pattern = "test_*.py" if folder == "." else "**/test_*.py"
        sources = [_text(file) for file in itertools.islice((root / folder).glob(pattern), 50)]
        if not sources:
            continue
        if not all("TestCase" in source and "pytest" not in source for source in sources):
            return pytest
        importable = folder == "." or (root / folder / "__init__.py").exists()
        return "python3 -m unittest discover" + ("" if importable else f" -s {folder}")
    return ""


def _python_setup(
    root: Path, pyproject: dict[str, Any], requirements: list[str], tools: list[str]
) -> str:
    """Every one of these installs into the worktree's own .venv, whatever is active."""
    extras = _table(pyproject, "project", "optional-dependencies")
    extra_names = [name for name in _FOR_CHECKS if name in extras]
    if any((folder / "uv.lock").is_file() for folder in _upwards(root)):
        return " ".join(["uv sync --frozen", *(f"--extra {name}" for name in extra_names)])
    venv = "python3 -m venv .venv && "
    for lock, install in (
        ("poetry.lock", "poetry install"),
        ("pdm.lock", "pdm sync"),
        ("Pipfile.lock", "pipenv sync --dev"),
    ):
        if (root / lock).is_file():
            return f"{venv}. .venv/bin/activate && {install}"

    pip = ".venv/bin/python -m pip install -q"
    wanted = [f"-r {name}" for name in requirements]
    needs_installing = (
        _table(pyproject, "project").get("dependencies")
        or extra_names
        or "install_requires" in _text(root / "setup.py") + _text(root / "setup.cfg")
        or (root / "src").is_dir()
    )
    if needs_installing and ("project" in pyproject or (root / "setup.py").is_file()):
        wanted.append(f"-e '.[{','.join(extra_names)}]'" if extra_names else "-e .")
    if groups := [name for name in _FOR_CHECKS if name in _table(pyproject, "dependency-groups")]:
        venv += f"{pip} 'pip>=25.1' && "  # The first to know --group.
        wanted += [f"--group {name}" for name in groups]
    return " ".join([venv + pip, *wanted, *tools]) if wanted else ""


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


def _node(root: Path) -> Commands:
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
    if needs_packages and not any((folder / "node_modules").is_dir() for folder in _upwards(root)):
        found["setup"] = install
    return found


def node_manager(root: Path) -> tuple[str, str]:
    """The package manager and its install command. A workspace names them at its top."""
    for folder in _upwards(root):
        declared = str(_package(folder).get("packageManager", "")).partition("@")[0]
        for lock, (manager, install) in _NODE_LOCKS.items():
            if (folder / lock).is_file() and declared in ("", manager):
                modern_yarn = manager == "yarn" and (folder / ".yarnrc.yml").is_file()
                return manager, "yarn install --immutable" if modern_yarn else install
        if declared in ("pnpm", "yarn", "bun"):
            return declared, f"{declared} install"
    return "npm", "npm install --no-package-lock"


def _members(root: Path, package: dict[str, Any]) -> list[Path]:
    listed = _table(package, "workspaces").get("packages") or package.get("workspaces")
    patterns = re.findall(r"^\s*- *['\"]?([^'\"\s]+)", _text(root / "pnpm-workspace.yaml"), re.M)
    patterns += map(str, listed) if isinstance(listed, list) else []
    return [
        manifest.parent
        for pattern in patterns
        if pattern and not pattern.startswith(("!", "/"))
        for manifest in root.glob(f"{pattern.replace('**', '*')}/package.json")
    ]


def _package(folder: Path) -> dict[str, Any]:
    return _parsed(folder / "package.json", json.loads)


def _scripts(package: dict[str, Any]) -> dict[str, str]:
    return {name: str(body) for name, body in _table(package, "scripts").items() if body}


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

    return _first_fit(_NODE_SCRIPTS, scripts, calls)


def _go(root: Path) -> Commands:
    if not (root / "go.mod").is_file():
        return {}
    lint = "golangci-lint run" if any(root.glob(".golangci.*")) else "go vet ./..."
    return {"lint": lint, "build": "go build ./...", "test": "go test ./..."}


def _rust(root: Path) -> Commands:
    if not (root / "Cargo.toml").is_file():
        return {}
    scope = " --workspace" if "workspace" in _parsed(root / "Cargo.toml", tomllib.loads) else ""
    verbs = {"lint": "clippy", "build": "build", "test": "test"}
    return {kind: f"cargo {verb}{scope}" for kind, verb in verbs.items()}


def _first_fit(
    choices: dict[str, list[str]], bodies: dict[str, str], calls: Callable[[str], list[str]]
) -> dict[str, str]:
    """For each kind, the first script or target that is fit to be a check, with all it calls."""

    def fit(name: str) -> bool:
        reached = [name]
        for each in reached:
            reached += {called for called in calls(each) if called in bodies} - set(reached)
        return not any(_UNFIT.search(bodies[each]) for each in reached)

    return {
        kind: name
        for kind, names in choices.items()
        if (name := next((name for name in names if name in bodies and fit(name)), None))
    }


def _upwards(root: Path) -> Iterator[Path]:
    """The project's folder and those above it, as far as the top of the repository."""
    folders = [root, *root.parents]
    top = next((at for at, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    yield from folders[: top + 1]


def _present(**commands: str) -> Commands:
    return {kind: command for kind, command in commands.items() if command}


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""


def _parsed(path: Path, parse: Callable[[str], object]) -> dict[str, Any]:
    """A broken manifest suggests nothing; its own tools will say what is wrong with it."""
    try:
        return _table(parse(_text(path)))
    except ValueError:
        return {}


def _table(value: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
