"""Features: their slugs, and where their documents lie under `flow/`."""

import hashlib
import os
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from flowplan.project.errors import BadInput
from flowplan.project.files import read_text, write_atomic
from flowplan.project.layout import Project

LOCAL = "local."  # No slug has a dot, so a review with this name proves nothing for a feature.
# Runs for the board, of one card and of several. They are not features, and have no documents.
CARD, CARDS = "card.", "cards."
COVERAGE = "tests.coverage"  # The run of `write-tests`.
ASIDE = "aside."  # A companion command's one document. It has no run, and is never in flight.
FOLDERS = {"discovery": "discovery", "plan": "plans", "review": "reviewed-code"}
_NAME = re.compile(r"(discovery|plan|review)_(.+?)(_v(\d+))?\.md", re.IGNORECASE)
_SLUG = re.compile(r"[^\W_][\w-]*")
_SLUG_WORDS, _SLUG_BYTES = 5, 100
_FILLER = re.compile(
    r"a|an|the|to|of|for|in|on|and|with|that|so|it|is|be|we|i|s|please|add|implement|want|should"
)


class Document(NamedTuple):
    kind: str
    feature: str
    version: int
    path: Path

    @property
    def archived(self) -> bool:
        return self.path.parts[-2:-1] == ("archive",)


def slug_for(request: str) -> str:
    """A short name for a request. Where words are dropped for room, a hash keeps it distinct."""
    plain = unicodedata.normalize("NFKD", request.lower())
    plain = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", plain))
    words = re.findall(r"[^\W_]+", plain)
    words = [word for word in words if not _FILLER.fullmatch(word)] or words
    whole = "_".join(words)
    short = "_".join(words[:_SLUG_WORDS]).encode()[:48].decode(errors="ignore").strip("_")
    if short and short == whole:
        return short
    return f"{short or 'feature'}_{fingerprint(request)[:4]}"


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def is_slug(text: str) -> bool:
    return bool(_SLUG.fullmatch(text)) and len(text.encode()) <= _SLUG_BYTES


def is_errand(name: str) -> bool:
    return name == COVERAGE or is_for_board(name)


def is_for_board(name: str) -> bool:
    return name.startswith((CARD, CARDS)) and is_slug(name.partition(".")[2])


def is_aside(name: str) -> bool:
    return name.startswith(ASIDE) and is_slug(name.removeprefix(ASIDE))


def checked_slug(text: str) -> str:
    if not is_slug(text):
        raise BadInput(f"{text!r} cannot name a feature. Try `{slug_for(text)}`.")
    return text


def document_at(path: Path) -> Document | None:
    if not (match := _NAME.fullmatch(path.name)):
        return None
    kind, feature, suffix, version = match[1].lower(), *match.groups()[1:]
    if kind == "review":  # It has no version, so `review_api_v2.md` belongs to `api_v2`.
        return Document(kind, feature + (suffix or ""), 1, path)
    return Document(kind, feature, int(version or 1), path)


def document_named(text: str) -> Document | None:
    """The document that a typed path means. A sentence or a look-alike elsewhere means none."""
    path = Path(text.strip().removeprefix("@"))
    if os.path.exists(path):
        ours = path.resolve().parent.name in ("archive", *FOLDERS.values())
        return document_at(path) if ours else None
    return document_at(path) if len(text.split()) == 1 else None  # Perhaps archived since.


def documents(project: Project, feature: str | None = None) -> list[Document]:
    """Oldest version first. Of one version, the archived copy comes before the live one."""
    found = []
    for folder in ("archive", *FOLDERS.values()):
        place = project.flow / folder
        names = os.listdir(place) if place.is_dir() else []
        for name in sorted(name for name in names if (feature or "") in name):
            document = document_at(place / name)
            belongs = document and folder in ("archive", FOLDERS[document.kind])
            if document and belongs and feature in (None, document.feature):
                found.append(document)
    return sorted(found, key=lambda document: document.version)


def newest(project: Project, feature: str, kind: str) -> Document | None:
    of_kind = [document for document in documents(project, feature) if document.kind == kind]
    return of_kind[-1] if of_kind else None


def discovery_beside(plan: Path) -> Path | None:
    """The newest discovery in the same `flow/` folder as a plan, wherever that folder is."""
    root = plan.resolve().parent.parent.parent
    if not (document := document_at(plan)):
        return None
    found = newest(Project(root, root, root), document.feature, "discovery")
    return found.path if found else None


def next_path(project: Project, feature: str, kind: str) -> Path:
    """Where the feature's next document of this kind goes. A review replaces the one before."""
    last = newest(project, feature, kind)
    version = "" if kind == "review" else f"_v{last.version + 1 if last else 1}"
    return project.flow / FOLDERS[kind] / f"{kind}_{feature}{version}.md"


def prepare_folder(project: Project, share: str) -> list[Path]:
    """Tell git how to treat `flow/`. Returns the files that this created."""
    # Reviews of local changes have the same names in every clone, and would conflict.
    ignored = ["STATE.md", ".*.tmp", f"review_{LOCAL}*"]
    created = [
        _set_lines(project.flow / ".gitattributes", add=[".rounds.jsonl merge=union"]),
        _set_lines(project.flow / ".gitignore", add=ignored),
    ]
    local = ["# share=local", "*"]
    change = {"add": local} if share == "local" else {"drop": local}
    _set_lines(project.flow / ".gitignore", **change)
    return [path for path in created if path]


def _set_lines(
    path: Path, add: list[str] | None = None, drop: list[str] | None = None
) -> Path | None:
    existed = path.exists()
    before = read_text(path).splitlines() if existed else []
    ours = drop if drop and drop[0] in before else []  # A `*` of the user's own stays.
    after = [line for line in before if line not in ours]
    after += [line for line in add or [] if line not in after]
    if after != before:
        write_atomic(path, "\n".join(after) + "\n")
    return None if existed else path
