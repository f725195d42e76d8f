"""Who is acting: git's user, or an agent under a name of its own. Names are self-declared."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from flowplan.board.card import Actor
from flowplan.board.formats import FORMAT
from flowplan.git.repo import Repo
from flowplan.project.files import read_json, write_json
from flowplan.project.layout import Project
from flowplan.project.locks import locked_folder
from flowplan.project.secrets import mask

NAME, PERSONA = "FLOWPLAN_AS", "FLOWPLAN_PERSONA"


def of(project: Project, folder: Path, name: str, persona: str) -> tuple[Actor, str]:
    """The actor, and the `Name <address>` that its commits carry."""
    ident = Repo(project.checkout).ask("var", "GIT_AUTHOR_IDENT") or ""
    found = re.match(r"(.*) <(.*)>", os.fsencode(ident).decode(errors="replace"))
    user, email = found.groups() if found else (Path.home().name or "me", "flowplan@localhost")
    name = " ".join((name or os.environ.get(NAME, "")).split())
    if persona := persona or os.environ.get(PERSONA, ""):
        persona = mask(persona, project)
    with locked_folder(project.git_common):
        kept = read_json(folder / "clone.json")
        clone: dict[str, Any] = {"v": FORMAT, "id": os.urandom(8).hex(), "personas": {}} | kept
        if persona:
            clone["personas"] = clone["personas"] | {name: persona}
        if clone != kept:
            write_json(folder / "clone.json", clone)
    # With the path, so that each worktree, and a copy of this clone, has a seat of its own.
    seat = hashlib.sha256(os.fsencode(f"{clone['id']}{project.checkout}")).hexdigest()[:12]
    actor = Actor(name or user, seat, "" if name else email, clone["personas"].get(name, ""))
    return actor, f"{user} <{email}>"
