"""Writes git's patch format, for when a forge gives only the pieces."""

import difflib
import re

from flowplan.project.errors import BadInput

_NEEDS_QUOTING = re.compile(r'[\x00-\x1f\x7f"\\]')
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def file_patch(old: str | None, new: str | None, hunks: str | None) -> str:
    """One file's part. A path is None where the file is absent; `hunks`, if it cannot be shown."""
    before, after = _quoted(f"a/{old or new}"), _quoted(f"b/{new or old}")
    lines = [f"diff --git {before} {after}"]
    if old is None:
        before = "/dev/null"
        lines.append("new file mode 100644")
    elif new is None:
        after = "/dev/null"
        lines.append("deleted file mode 100644")
    elif old != new:
        lines += [f"rename from {_quoted(old)}", f"rename to {_quoted(new)}"]
    if hunks is None:
        lines.append(f"Binary files {before} and {after} differ")
    elif hunks:
        lines += [f"--- {before}", f"+++ {after}", hunks.removesuffix("\n")]
    return "\n".join(lines) + "\n"


def hunks_between(old: bytes, new: bytes) -> str | None:
    """None if either side is binary."""
    if b"\0" in old or b"\0" in new:
        return None
    before, after = (_LINE.findall(side.decode(errors="replace")) for side in (old, new))
    lines = list(difflib.unified_diff(before, after))[2:]
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def too_many_files(number: int, limit: int) -> BadInput:
    return BadInput(
        f"Pull request {number} changes more than {limit:,} files. "
        "Split it, or check the branch out and use `flowplan review-code`."
    )


def _quoted(path: str) -> str:
    escaped = _NEEDS_QUOTING.sub(lambda match: f"\\{ord(match[0]):03o}", path)
    return path if escaped == path else f'"{escaped}"'
