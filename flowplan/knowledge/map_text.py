"""The map for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from flowplan.knowledge.manifests import folder_of
from flowplan.knowledge.map_report import Report
from flowplan.project.wording import counted

TITLES = {
    "feature": "Delivered features",
    "command": "Commands",
    "page": "Pages",
    "route": "Routes",
    "api": "Public API",
}
_MOST_LISTED, _MOST_PLACES, _MOST_ROWS = 40, 20, 120
_WIDEST, _LIST_WIDTH = 56, 72
Row = tuple[str, ...]


def map_text(report: Report, everything: bool = False) -> str:
    most = None if everything else _MOST_ROWS
    languages = [f"{count:,} {name}" for name, count in report["languages"].items()]
    files = "file" if sum(report["languages"].values()) == 1 else "files"
    imports = counted(report["imports"], "import")
    sizes = f"{_some(languages)} {files}, {imports}" if languages else "no code"
    parts = [f"{report['path'] or report['project']}: {sizes}"]
    for kind, found in by_kind(report).items():
        title = f"{TITLES[kind]} ({len(found):,})"
        one_place = len({one["files"] or one["path"] for one in found}) == 1 and report["path"]
        if everything or len(found) <= _MOST_LISTED or kind == "feature" or one_place:
            parts.append(_table(title, [_row(one) for one in found], most))
        else:
            title += ": name a path, or add --all, to list them"
            parts.append(_table(title, _summary(found), _MOST_PLACES))
    if "modules" in report:
        parts += _modules(report, most)
    elif len(report.get("files", ())) == 1:
        parts += _file(report["files"][0], most)
    elif "files" in report:
        rows = [(one["name"], _some(_outline(one))) for one in report["files"]]
        parts.append(_table("Files", rows, most))
    elif report["capabilities"]:
        parts.append("`flowplan map --structure` shows the modules and their imports.")
    else:
        parts.append("No commands, routes, pages or public API found. Try `--structure`.")
    cycles = [(f"{len(group)}:", _some(group)) for group in report.get("cycles", ())]
    parts.append(_table("Groups that import each other", cycles, most))
    return "\n\n".join(filter(None, parts))


def by_kind(report: Report) -> dict[str, list[Report]]:
    return _grouped(report.get("capabilities", ()), lambda one: one["kind"])


def by_place(found: list[Report], most: int) -> dict[str, list[Report]]:
    """By the module that offers them, or else by file or, if those are too many, by folder."""
    if found[0]["kind"] == "api":
        return _grouped(found, lambda one: one["detail"])
    homes = folded([one["path"] for one in found], most)
    return _grouped(found, lambda one: homes[one["path"]])


def folded(names: list[str], most: int) -> dict[str, str]:
    """Folds the deepest names into their folders until few enough are left, but never into one."""
    homes = {name: name for name in names}
    while len(boxes := set(homes.values())) > most:
        depth = max(box.count("/") for box in boxes)
        parents = Counter(folder_of(box) for box in sorted(boxes) if box.count("/") == depth)
        parent, size = parents.most_common(1)[0]
        if not parent or size > len(boxes) - most // 3:
            break
        homes = {name: parent if folder_of(box) == parent else box for name, box in homes.items()}
    return homes


def _grouped(found: Iterable[Report], key: Callable[[Report], str]) -> dict[str, list[Report]]:
    groups = defaultdict(list)
    for one in found:
        groups[key(one)].append(one)
    return groups


def _row(one: Report) -> Row:
    code = _some(one["files"]) if one["kind"] == "feature" else ""
    return one["name"], f"{one['path']}:{one['line']}", f"{one['detail']}  {code}"


def _summary(found: list[Report]) -> list[Row]:
    """The start of a long list would show one corner of the project. This shows all, thinly."""
    groups = sorted(by_place(found, _MOST_PLACES).items(), key=lambda group: -len(group[1]))
    return [(name, f"{len(held):>4}", _some(o["name"] for o in held)) for name, held in groups]


def _modules(report: Report, most: int | None) -> list[str]:
    rows: list[Row] = [("", "files", "definitions", "imports")]
    for one in report["modules"]:
        counts = (f"{len(one['files']):>5,}", f"{one['definitions']:>11,}")
        rows.append((one["name"], *counts, _some(one["imports"])))
    used = [(path, f"{count:,}") for path, count in report["most_imported"].items()]
    return [_table("Modules", rows, most), _table("Most imported", used)]


def _file(file: Report, most: int | None) -> list[str]:
    defined = [(str(one["line"]), one["kind"], one["name"]) for one in file["definitions"]]
    return [
        _table(f"Definitions in {file['name']}", defined, most),
        _table("Imports", [(one,) for one in file["imports"]], most),
        _table("Imported by", [(one,) for one in file["importers"]], most),
    ]


def _outline(file: Report) -> list[str]:
    """The larger things first."""
    outer = [
        one for one in file["definitions"] if "." not in one["name"] and one["name"][:1] != "_"
    ]
    return [
        one["name"] for one in sorted(outer, key=lambda o: o["kind"] in ("constant", "variable"))
    ]


def _some(names: Iterable[str]) -> str:
    listed, shown = list(names), list[str]()
    for name in listed:
        if shown and len(", ".join([*shown, name])) > _LIST_WIDTH:
            return f"{', '.join(shown)} and {len(listed) - len(shown):,} more"
        shown.append(name)
    return ", ".join(shown)


def _table(title: str, rows: Sequence[Row], most: int | None = None) -> str:
    shown = [[cell.replace("\n", "\\n") for cell in row] for row in rows[:most]]
    widths = [min(_WIDEST, max(map(len, column))) for column in zip(*shown, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in shown]
    if len(rows) > len(shown):
        lines.append(f"  and {len(rows) - len(shown):,} more: name a path, or add --all")
    return "\n".join([title, *lines]) if rows else ""
