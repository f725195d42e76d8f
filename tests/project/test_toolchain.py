import json

import pytest

from flowplan.project.toolchain.finding import find_commands

VENV = {".venv/pyvenv.cfg": ""}
PYTEST = "python3 -m pytest -q"
PIP = "python3 -m venv .venv && .venv/bin/python -m pip install -q"
NEEDS = '[project]\nname = "a"\ndependencies = ["httpx"]\n'


@pytest.fixture(autouse=True)
def nothing_activated(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


def package(scripts=None, at="", **more):
    return {f"{at}package.json": json.dumps({"scripts": scripts or {}, **more})}


def found_in(root, files, below=""):
    for name, text in {".git/HEAD": "", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return find_commands(root / below)


CASES = {
    "nothing": ({}, {}),
    "broken manifests": ({"package.json": "{", "pyproject.toml": "[["}, {}),
    "odd manifests": ({"package.json": '{"scripts": [1], "workspaces": 3}'}, {}),
    "python with a virtualenv": (
        {"pyproject.toml": NEEDS + '[tool.ruff]\n[tool.pytest]\n[tool.mypy]\nfiles = "a"', **VENV},
        {"lint": "ruff check --no-fix . && mypy", "test": PYTEST},
    ),
    "python with nothing to install": (
        {"pyproject.toml": '[project]\nname = "a"', "tests/test_a.py": "def test_a(): ..."},
        {"test": PYTEST},
    ),
    "python with extras": (
        {"pyproject.toml": NEEDS + '[project.optional-dependencies]\ndev = ["pytest"]\ndocs = []'},
        {"setup": f"{PIP} -e '.[dev]' pytest", "test": PYTEST},
    ),
    "requirements": (
        {"requirements.txt": "flask", "requirements/dev.txt": "flake8", "requirements-gpu.txt": ""},
        {
            "setup": f"{PIP} -r requirements.txt -r requirements/dev.txt flake8",
            "lint": "flake8 --extend-exclude=.venv,venv",
        },
    ),
    "uv": ({"pyproject.toml": NEEDS, "uv.lock": ""}, {"setup": "uv sync --frozen"}),
    "poetry never installs into what is active": (
        {"pyproject.toml": NEEDS, "poetry.lock": ""},
        {"setup": "python3 -m venv .venv && . .venv/bin/activate && poetry install"},
    ),
    "unittest": (
        {"tests/test_a.py": "class A(unittest.TestCase): ..."},
        {"test": "python3 -m unittest discover -s tests"},
    ),
    "django": ({"manage.py": ""}, {"test": "python3 manage.py test"}),
    "npm": (
        package({"lint": "eslint .", "build": "tsc", "test": "jest --watchAll=false"}),
        {"lint": "npm run lint", "build": "npm run build", "test": "npm test"},
    ),
    "npm's placeholder": (package({"test": 'echo "Error: no test specified" && exit 1'}), {}),
    "watchers and fixers": (
        package({"lint": "eslint --fix .", "build": "tsc -w", "test": "jest --watch"}),
        {},
    ),
    "a fixer behind another script": (
        package({"lint": "run-s lint:*", "lint:js": "pnpm tidy", "tidy": "prettier --write ."}),
        {},
    ),
    "a fit second choice": (
        package({"test": "vitest watch", "test:ci": "vitest run"}),
        {"test": "npm run test:ci"},
    ),
    "bare vitest": (package({"test": "vitest"}), {"test": "npm test -- --run"}),
    "pnpm, not installed": (
        package({"test": "jest"}, dependencies={"a": "1"}) | {"pnpm-lock.yaml": ""},
        {"setup": "pnpm install --frozen-lockfile", "test": "pnpm test"},
    ),
    "yarn, installed": (
        package({"test": "jest"}, dependencies={"a": "1"})
        | {"yarn.lock": "", "node_modules/a": ""},
        {"test": "yarn test"},
    ),
    "the declared manager beats a stray lock file": (
        package({"test": "jest"}, packageManager="bun@1.2.0") | {"package-lock.json": ""},
        {"test": "bun run test"},
    ),
    "a workspace whose members hold the scripts": (
        package(workspaces=["packages/*"])
        | package({"test": "node --test", "build": "tsc --watch"}, at="packages/a/")
        | {"package-lock.json": ""},
        {"setup": "npm ci", "test": "npm run test --workspaces --if-present"},
    ),
    "go": (
        {"go.mod": ""},
        {"lint": "go vet ./...", "build": "go build ./...", "test": "go test ./..."},
    ),
    "rust": (
        {"Cargo.toml": "[package]"},
        {"lint": "cargo clippy", "build": "cargo build", "test": "cargo test"},
    ),
    "two languages": (
        package({"test": "jest"}) | {"pytest.ini": ""},
        {"test": f"{PYTEST} && npm test"},
    ),
    "make wins, except with a target that fixes": (
        {
            "go.mod": "",
            "Makefile": "build := x\n.PHONY: test\nlint: tidy\n\ntidy:\n\tlinter --fix\n\n"
            "check test: ## no --watch\n\tgo test -race ./...\n",
        },
        {"lint": "go vet ./...", "build": "go build ./...", "test": "make test"},
    ),
}


@pytest.mark.parametrize(("files", "commands"), CASES.values(), ids=CASES)
def test_commands_are_found(tmp_path, files, commands):
    assert found_in(tmp_path, files) == commands


def test_a_member_of_a_monorepo_uses_the_manager_and_packages_at_the_top(tmp_path):
    member = package({"test": "jest"}, at="apps/web/", dependencies={"a": "1"})
    files = member | {"pnpm-lock.yaml": "", "node_modules/a": ""}
    assert found_in(tmp_path, files, "apps/web") == {"test": "pnpm test"}


def test_an_active_virtualenv_needs_no_setup(tmp_path, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "elsewhere"))
    assert found_in(tmp_path, {"pyproject.toml": NEEDS}) == {}


def test_nothing_above_the_repository_counts(tmp_path):
    (tmp_path / "yarn.lock").touch()
    assert found_in(tmp_path / "repo", package({"test": "jest"})) == {"test": "npm test"}
