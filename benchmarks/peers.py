"""GSD, Spec Kit and OpenSpec: their default installs for Claude Code, and what those instruct.

Their programs run in a sandbox's home, with telemetry and update checks off.

A stage's instructions are its command files, what those include with `@` at the start of a line
(and so on down), and the templates and `openspec instructions` that they always have the model
read. The brief is the executor agent's definition, with its includes. Other agents' definitions
and whatever is read only on some condition are left out, so a peer's figure is a floor.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.sandbox import Sandbox

CACHE = Path(__file__).resolve().parent.parent / ".bench"
NAMES = ("GSD", "Spec Kit", "OpenSpec")
NPM = ("@opengsd/gsd-core@1.14.0", "@fission-ai/openspec@1.13.2", "node@24")
SPEC_KIT = "specify-cli==1.2.3"
SETTINGS = ".claude/settings.local.json"
STATUS = {
    "GSD": "node .claude/gsd-core/bin/gsd-tools.cjs state json",
    "Spec Kit": "specify workflow status",
    "OpenSpec": "openspec status --change demo --json",
}
_SET_UP = {
    "GSD": ["gsd-core --claude --local"],
    "Spec Kit": [
        "specify init --here --force --integration claude --script sh --ignore-agent-tools"
    ],
    "OpenSpec": ["openspec init --tools claude", "openspec new change demo"],
}
_QUIET = {"DO_NOT_TRACK": "1", "OPENSPEC_TELEMETRY": "0", "OPENSPEC_NO_UPDATE_CHECK": "1"}


def _speckit(skills, *templates):
    return [
        *(f".claude/skills/speckit-{skill}/SKILL.md" for skill in skills.split()),
        *(f".specify/templates/{template}-template.md" for template in templates),
        ".specify/memory/constitution.md",
    ]


def _opsx(command, *artifacts):
    asked = [f"openspec instructions {artifact} --change demo --json" for artifact in artifacts]
    return [f".claude/commands/opsx/{command}.md", *asked]


# Discovery, plan, execution, review and the brief: files, or commands whose output is read.
_INSTRUCTIONS = {
    "GSD": [
        *(
            [f".claude/commands/gsd-{name}.md", f".claude/gsd-core/workflows/{name}.md"]
            for name in ("discuss-phase", "plan-phase", "execute-phase", "code-review")
        ),
        [".claude/agents/gsd-executor.md"],
    ],
    "Spec Kit": [
        _speckit("specify", "spec"),
        _speckit("plan tasks", "plan", "tasks"),
        _speckit("implement"),
        _speckit("converge"),
    ],
    "OpenSpec": [
        _opsx("explore"),
        _opsx("propose", "proposal", "specs", "design", "tasks"),
        _opsx("apply", "apply"),
        _opsx("archive", "archive"),
    ],
}


def install():
    """Into the cache, unless these versions are there already."""
    stamp, wanted = CACHE / "peers.txt", " ".join([*NPM, SPEC_KIT])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    npm = ["npm", "--prefix", CACHE / "npm", "--no-package-lock", "--no-audit", "--no-fund"]
    for command in (
        [*npm, "install", "--ignore-scripts", *NPM],
        [*npm, "rebuild", "node"],  # Its script fetches the build for this platform.
        [sys.executable, "-m", "venv", CACHE / "spec-kit"],
        [CACHE / "spec-kit/bin/python", "-m", "pip", "install", "--quiet", SPEC_KIT],
    ):
        subprocess.run(command, check=True, stdout=sys.stderr, env=os.environ | _QUIET)
    stamp.write_text(wanted)


def set_up(box, name):
    folders = ("npm/node_modules/node/bin", "npm/node_modules/.bin", "spec-kit/bin")
    path = os.pathsep.join([*(str(CACHE / folder) for folder in folders), box.env["PATH"]])
    box.env |= _QUIET | {"PATH": path}
    for command in _SET_UP[name]:
        box.shell(command.split(), check=True)
    if name == "GSD":
        settings = json.loads(box.read(SETTINGS))
        for group in settings["hooks"]["SessionStart"]:
            group["hooks"] = [hook for hook in group["hooks"] if "update" not in hook["command"]]
        box.write(SETTINGS, json.dumps(settings))
        box.write(".planning/STATE.md", "# Project State\n\nPhase: 1 of 5\nStatus: Ready to plan\n")
    return box


def projects(folder):
    install()
    return {name: set_up(Sandbox(folder, name.replace(" ", "-")), name) for name in NAMES}


def instruction_bytes(box, name):
    """For each stage, and for the brief if there is one."""
    return [_stage_bytes(box, list(sources)) for sources in _INSTRUCTIONS[name]]


def _stage_bytes(box, sources):
    texts = {}
    while sources:
        source = sources.pop()
        if not source.endswith(".md"):
            texts[source] = box.shell(source.split(), check=True).stdout
        elif (path := box.root / source) not in texts:
            texts[path] = path.read_text()
            sources += re.findall(rf"^ *@({re.escape(str(box.root))}/\S+\.md)", texts[path], re.M)
    # An install writes its own path into the files, which is no part of their size.
    return sum(len(text.replace(str(box.root), ".").encode()) for text in texts.values())
