"""The commands of a whole project, whichever languages it has."""

import re
import tomllib
from pathlib import Path

from flowplan.project.toolchain.node import node_commands, node_coverage
from flowplan.project.toolchain.python import python_commands, python_coverage
from flowplan.project.toolchain.reading import Commands, first_fit, parsed, present, text_of

# Not Makefile or requirements.txt: a docs folder often has both.
MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml")


def find_commands(root: Path) -> Commands:
    """A Makefile's target wins. Otherwise every language in the project gets its say."""
    languages = [find(root) for find in (python_commands, node_commands, _go, _rust)]
    targets = _make(root)
    found = {
        kind: targets.get(kind) or " && ".join(each[kind] for each in languages if kind in each)
        for kind in ("setup", "lint", "build", "test")
    }
    return present(**found)


def find_coverage(root: Path, test: str = "") -> str:
    """A command that runs the tests and writes lcov, for files that no test loads too.

    It builds on `test`, the user's own command, if that is a plain call of a known runner.
    The project's own threshold is turned off, since falling short of it would read as a red suite.
    """
    rust = "cargo llvm-cov --workspace --lcov --output-path rust.lcov"
    own = "" if re.search(r"[&|;<>\n]", test) else test
    found = [python_coverage(root, own), node_coverage(root, own)]
    found.append(rust * (root / "Cargo.toml").is_file())
    return " && ".join(filter(None, found))


def _make(root: Path) -> Commands:
    text = text_of(root / "GNUmakefile") or text_of(root / "makefile") or text_of(root / "Makefile")
    rules: dict[str, str] = {}
    rule = r"^([\w./-][\w ./-]*?) *::?(?![:=])(.*(?:\n(?:\t.*|#.*|$))*)"
    for names, body in re.findall(rule, text, re.MULTILINE):
        for name in names.split():
            rules[name] = rules.get(name, "") + re.sub(r"#.*", "", body)

    def calls(target: str) -> list[str]:
        needs, _, recipe = rules[target].partition("\n")
        return " ".join([needs, *re.findall(r"(?:\bmake|\(MAKE\)) (.*)", recipe)]).split()

    choices = {"lint": ["lint"], "build": ["build"], "test": ["test", "tests", "check"]}
    return {kind: f"make {name}" for kind, name in first_fit(choices, rules, calls).items()}


def _go(root: Path) -> Commands:
    if not (root / "go.mod").is_file():
        return {}
    lint = "golangci-lint run" if any(root.glob(".golangci.*")) else "go vet ./..."
    return {"lint": lint, "build": "go build ./...", "test": "go test ./..."}


def _rust(root: Path) -> Commands:
    if not (root / "Cargo.toml").is_file():
        return {}
    scope = " --workspace" if "workspace" in parsed(root / "Cargo.toml", tomllib.loads) else ""
    verbs = {"lint": "clippy", "build": "build", "test": "test"}
    return {kind: f"cargo {verb}{scope}" for kind, verb in verbs.items()}
