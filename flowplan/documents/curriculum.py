"""A curriculum's steps, and which of them the learner has done."""

import re
from typing import NamedTuple

from flowplan.documents.markdown import scan, section_end

_BOX = re.compile(r"\s*[-*+] +\[([ xX])\] +Done\b", re.IGNORECASE)


class Step(NamedTuple):
    title: str
    done: bool | None  # None if it has no box to tick.


def steps(text: str) -> list[Step]:
    lines, found = scan(text).lines, []
    for at, line in enumerate(lines):
        if line.level == 2 and re.match(r"Step\s+\d", line.title, re.IGNORECASE):
            body = lines[at : section_end(lines, at)]
            boxes = [box[1] for row in body if not row.fenced and (box := _BOX.match(row.text))]
            found.append(Step(line.title, boxes[0] != " " if boxes else None))
    return found


def complaints(text: str) -> list[str]:
    if not (found := steps(text)):
        return ["It has no step. Head each one `## Step 1: <title>`."]
    return [f"{step.title} has no `- [ ] Done` line." for step in found if step.done is None]
