"""Who is acting: git's user, or an agent under a name of its own. Names are self-declared."""

import getpass
import hashlib
import os
import re
from pathlib import Path
from typing import Any

from flowplan.board.card import Actor
from flowplan.git.repo import Repo
from flowplan.project.files import read_json, write_json
from flowplan.project.layout import Project
from flowplan.project.locks import locked

NAME, PERSONA = "FLOWPLAN_AS", "FLOWPLAN_PERSONA"


def of(project: Project, folder: Path, name: str, persona: str) -> tuple[Actor, str]:
    """The actor, and the `Name <address>` that its commits carry."""
    ident = Repo(project.checkout).ask("var", "GIT_AUTHOR_IDENT") or ""
    found = re.match(r"(.*) <(.*)>", ident)
    user, email = found.groups() if found else (getpass.getuser(), "flowplan@localhost")
    name = " ".join((name or os.environ.get(NAME, "")).split())
    persona = persona or os.environ.get(PERSONA, "")
    with locked(folder / "clone.lock"):
        kept = read_json(folder / "clone.json")
        clone: dict[str, Any] = {"id": os.urandom(8).hex(), "personas": {}} | kept
        if persona:
            clone["personas"] = clone["personas"] | {name: persona}
        if clone != kept:
            write_json(folder / "clone.json", clone)
    # With the path, so that each worktree, and a copy of this clone, has a seat of its own.
    seat = hashlib.sha256(os.fsencode(f"{clone['id']}{project.checkout}")).hexdigest()[:12]
    actor = Actor(name or user, seat, "" if name else email, clone["personas"].get(name, ""))
    return actor, f"{user} <{email}>"
