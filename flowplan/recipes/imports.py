"""Recipes made from a Makefile, a package.json, a compose file or a script. Nothing is run."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flowplan.project.errors import BadInput
from flowplan.project.files import read_text
from flowplan.project.toolchain.node import node_manager
from flowplan.recipes.annotations import annotated
from flowplan.recipes.reading import LARGEST_FILE, load_yaml

Spec = dict[str, Any]

# A target with one of these names is that verb. Refs in existing files depend on the list.
_VERBS = """
    abort activate add analyze apply archive audit backup benchmark build bundle check clean clear
    commit compile compress configure connect create deactivate debug decompress decrypt delete
    deploy destroy disable disconnect edit enable encrypt erase exec execute export expose fetch fix
    flush format generate get import index init inspect install join kill launch lint list load lock
    login logout manage merge migrate modify monitor mount new notify open package partition patch
    pause ping prefetch preload profile provision publish purge push queue reboot recover refresh
    release reload remove request reset restart restore retrieve rollback run scale scan schedule
    seed send serve set setup show snapshot start stash stop tag teardown terminate test tidy trace
    transform trigger tunnel undeploy uninstall unmount unset update upgrade validate verify view
    watch
"""
_VERB_OF_PREFIX = {
    "start": "start|dev|serve|watch|run|preview|storybook",
    "build": "build|compile|bundle|transpile",
    "test": "test|coverage|check|ci|e2e|unit",
    "lint": "lint|format|fmt|prettier|eslint|stylelint",
    "clean": "clean|reset|purge|clear",
    "deploy": "deploy|publish|release|push",
    "install": "install|bootstrap|setup",
    "remove": "remove|uninstall|delete",
    "update": "update|upgrade",
    "analyze": "analyze|audit|inspect|scan",
    "configure": "configure",
    "generate": "gen",
}
_RULE = re.compile(r"(?P<targets>[\w.][\w./ -]*+)::?+(?![:=])(?P<rest>.*)")
_TARGET_VARIABLE = re.compile(r"[^#;=]*+=")


def imported(path: Path, folder: str) -> list[Spec]:
    """Executables as a flow file would spell them. They run in `folder`."""
    name = path.name.lower()
    if name in ("makefile", "gnumakefile") or name.endswith(".mk"):
        read = _makefile
    elif name == "package.json":
        read = _package
    elif re.fullmatch(r"(docker-)?compose(\..+)?\.ya?ml", name):
        read = _compose
    elif name.endswith((".sh", ".bash", ".bat", ".cmd", ".ps1")):
        read = _script
    else:
        raise BadInput("Only a Makefile, a package.json, a compose file or a script can be.")
    specs = list(read(path, read_text(path, LARGEST_FILE)))
    for spec in specs:
        spec["exec"].setdefault("dir", folder)
        spec["tags"] = [*spec.get("tags", []), "generated"]
    return specs


def _named(target: str, description: str, tags: list[str], **block: str) -> Spec:
    """`test:unit` is `test unit`, `dev` is `start dev`, and `docs` is `exec docs`."""
    lower = target.lower()
    likely = (verb for verb, starts in _VERB_OF_PREFIX.items() if re.match(starts, lower))
    verb = lower if lower in _VERBS.split() else next(likely, "exec")
    whole = re.sub(r"[^\w-]", "-", target)
    rest = re.sub(r"[^\w-]", "-", re.sub(rf"^(?:{verb})?:?-?_?", "", target))
    name = rest if re.match(rf"{verb}($|[:_-])", target) else whole  # `tests` is not `test s`.
    aliases = sorted({whole, rest} - {name, verb})
    described = {"description": description, "tags": tags}
    return {"verb": verb, "name": name, "aliases": aliases, **described, "exec": block}


def _makefile(path: Path, text: str) -> Iterator[Spec]:
    make = ["make", "-f", path.name] if path.suffix else ["make"]
    text = re.sub(r"\\\n", " ", "\n".join(text.splitlines()))
    comments: list[str] = []
    targets: dict[str, list[str]] = {}
    in_definition = False
    for line in text.split("\n"):
        if in_definition or re.match(r" *((export|override) +)?define ", line):
            in_definition = not line.strip().startswith("endef")
        elif line.startswith("#"):
            comments.append(line.lstrip("#").strip())
        elif not line.startswith(".PHONY"):
            if (rule := _RULE.match(line)) and not _TARGET_VARIABLE.match(rule["rest"]):
                beside = rule["rest"].partition("##")[2].strip()
                for target in rule["targets"].split():
                    targets.setdefault(target, []).extend(filter(None, [beside, *comments]))
            comments = []
    for target, said in targets.items():
        if not target.startswith(".") and "/" not in target:
            spec = _named(target, "\n".join(said), ["make"], cmd=shlex.join([*make, target]))
            yield annotated(spec, said)


def _package(path: Path, text: str) -> Iterator[Spec]:
    try:
        scripts = dict(json.loads(text).get("scripts") or {})
    except (ValueError, TypeError, AttributeError) as error:
        raise BadInput(f"It is not a valid package.json: {error}.") from None
    manager = node_manager(path.parent)[0]
    if "install" not in scripts:
        install = _named("install", "Install the packages.", ["npm"], cmd=f"{manager} install")
        yield install | {"aliases": ["npm"]}
    for name, script in scripts.items():
        if re.match(r"\w", name):  # Keys such as "//" are comments.
            yield _named(name, str(script), ["npm"], cmd=shlex.join([manager, "run", name]))


def _compose(path: Path, text: str) -> Iterator[Spec]:
    def spec(verb: str, name: str, action: str) -> Spec:
        # Naming the usual file would turn its override file off.
        file = ["-f", path.name] if path.name.count(".") > 1 else []
        command = shlex.join(["docker", "compose", *file, action, *filter(None, [name])])
        named = _named(verb, command, ["docker-compose"], cmd=command)
        return named | {"name": name, "aliases": [] if name else ["all", "services"]}

    document = load_yaml(text, path.name)
    services = document.get("services") if isinstance(document, dict) else None
    if not isinstance(services, dict):
        raise BadInput("It has no services.")
    for name, service in services.items():
        yield spec("start", str(name), "up")
        if isinstance(service, dict) and service.get("build"):
            yield spec("build", str(name), "build")
    yield spec("start", "", "up")
    yield spec("stop", "", "down")


def _script(path: Path, text: str) -> Iterator[Spec]:
    comments = []
    for line in filter(str.strip, text.splitlines()):
        if not (comment := re.match(r"\s*(?:#|::|(?i:rem\b|@echo off)) ?(.*)", line)):
            break
        comments.append(comment[1])
    spec = _named(path.stem, "", [], file=path.name)
    spec["aliases"].append(_named(path.name, "", [])["name"])
    yield annotated(spec, comments)
