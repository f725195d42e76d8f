"""The team's rules, in a marked block of CLAUDE.md. No card's text ever goes there."""

import re

from flowplan.project.errors import BadInput
from flowplan.project.files import read_text, write_atomic
from flowplan.project.layout import Project
from flowplan.project.templates import render

FILE = "CLAUDE.md"
WRITTEN = f"Wrote the team's rules to {FILE}. Commit it to share them."
BEGIN, END = "<!-- flowplan board: begin -->", "<!-- flowplan board: end -->"


def write(project: Project) -> bool:
    """Whether the file changed."""
    path, before = project.root / FILE, ""
    if not path.resolve().is_relative_to(project.checkout):
        raise BadInput(f"{FILE} is a link to a file outside this repository. Replace the link.")
    if path.exists():
        read_text(path)  # Refuses another encoding by name.
        before = path.read_bytes().decode()
    if (after := with_block(before, render("board_rules"))) != before:
        write_atomic(path, after)
    return after != before


def with_block(text: str, rules: str) -> str:
    ending = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    block = f"{BEGIN}\n{rules}{END}".replace("\n", ending)
    marks = list(re.finditer(rf"^[\ufeff \t]*({BEGIN}|{END})(?=[ \t]*\r?$)", text, re.M))
    if not marks:
        gap = "" if not text else ending if text.endswith("\n") else ending * 2
        return text + gap + block + ending
    if [mark[1] for mark in marks] != [BEGIN, END]:
        raise BadInput(f"{FILE} needs one {BEGIN} and then one {END}.\nMend or remove those lines.")
    return text[: marks[0].start(1)] + block + text[marks[1].end(1) :]
