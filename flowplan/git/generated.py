"""The rules of `file_kinds` for generated files, applied to a whole file instead of a diff."""

from flowplan.git.file_kinds import _GENERATED, _GENERATED_HEADER, _HEADER_LINES, _MINIFIED_WIDTH


def is_generated_file(path: str, content: bytes) -> bool:
    if _GENERATED.search(path):
        return True
    if b"generated" in (start := content[:2000]).lower():  # Every header says so; few files do.
        top = start.decode("utf-8-sig", "replace").split("\n")[:_HEADER_LINES]
        if any(_GENERATED_HEADER.match(line[:200]) for line in top):
            return True
    can_be_minified = path.endswith((".js", ".mjs", ".css"))
    return can_be_minified and len(content) > _MINIFIED_WIDTH * (content.count(b"\n") + 1)
