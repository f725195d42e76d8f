"""The commands of a Python project."""

import itertools
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from flowplan.project.toolchain.reading import (
    Commands,
    parsed,
    present,
    table,
    text_of,
    upwards,
)

_FOR_CHECKS = ("dev", "test", "tests", "testing", "lint")
_REQUIREMENTS = (
    "requirements.txt",
    "requirements/base.txt",
    *(f"requirements{joint}{name}.txt" for name in _FOR_CHECKS for joint in "-_/"),
    *(f"{name}-requirements.txt" for name in _FOR_CHECKS),
)


def python_commands(root: Path) -> Commands:
    requirements = [name for name in _REQUIREMENTS if (root / name).is_file()]
    described = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini", *requirements)
    config = "\n".join(text_of(root / name) for name in described)
    pyproject = parsed(root / "pyproject.toml", tomllib.loads)

    def uses(tool: str, *own_files: str) -> bool:
        named = re.search(rf"(^|[\"'\[:]|tool\.|^\s+){tool}\b", config, re.MULTILINE)
        return bool(named) or any((root / name).is_file() for name in own_files)

    linters: Commands = {}
    if uses("ruff", "ruff.toml", ".ruff.toml"):
        linters["ruff"] = "ruff check --no-fix ."  # Its own settings may turn fixing on.
    elif uses("flake8", ".flake8"):
        linters["flake8"] = "flake8 --extend-exclude=.venv,venv"
    mypy = table(pyproject, "tool", "mypy")
    if mypy.keys() & {"files", "packages", "modules"}:  # Otherwise there is no telling on what.
        linters["mypy"] = "mypy"
    test = _python_tests(root, uses("pytest", "pytest.ini", "conftest.py", "tests/conftest.py"))
    tools = [*linters, *(["pytest"] if "pytest" in test else [])]
    setup = "" if _has_virtualenv(root) else _python_setup(root, pyproject, requirements, tools)
    return present(setup=setup, lint=" && ".join(linters.values()), test=test)


def _has_virtualenv(root: Path) -> bool:
    """One that worktrees will get a copy of: the project's own, or the active one."""
    names = (".venv", "venv", "env", ".env")
    own = (folder / name / "pyvenv.cfg" for folder in upwards(root) for name in names)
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
        sources = [text_of(file) for file in itertools.islice((root / folder).glob(pattern), 50)]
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
    extras = table(pyproject, "project", "optional-dependencies")
    extra_names = [name for name in _FOR_CHECKS if name in extras]
    if any((folder / "uv.lock").is_file() for folder in upwards(root)):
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
        table(pyproject, "project").get("dependencies")
        or extra_names
        or "install_requires" in text_of(root / "setup.py") + text_of(root / "setup.cfg")
        or (root / "src").is_dir()
    )
    if needs_installing and ("project" in pyproject or (root / "setup.py").is_file()):
        wanted.append(f"-e '.[{','.join(extra_names)}]'" if extra_names else "-e .")
    if groups := [name for name in _FOR_CHECKS if name in table(pyproject, "dependency-groups")]:
        venv += f"{pip} 'pip>=25.1' && "  # The first to know --group.
        wanted += [f"--group {name}" for name in groups]
    return " ".join([venv + pip, *wanted, *tools]) if wanted else ""


def python_coverage(root: Path, own: str) -> str:
    runner = re.fullmatch(r"(?:python3? -m )?((?:pytest|unittest)(?: .*)?)", own)
    if not (test := f"python3 -m {runner[1]}" if runner else python_commands(root).get("test", "")):
        return ""
    files = (".coveragerc", "pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", *_REQUIREMENTS)
    config = "\n".join(text_of(root / name) for name in files) + f"\naddopts {own}"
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
