"""Finds the steps of a database migration that lose data when it is applied."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from flowplan.git.diffs import FileDiff
from flowplan.git.file_kinds import is_test

_MIGRATION = re.compile(
    r"""(?ix)
    (^|/)(?!old|archive)  # Retired migrations are never applied.
      ((\w+[_-])?migrations? | (post_)?migrate | alembic/versions | db/changelogs? | evolutions)
      /.*\.(sql|py|rb|[cm]?[jt]s|php|cs|go|rs|exs|java|kt|xml|ya?ml)$
    | (^|/)(v?\d[\d.]*[_-][^/]* | [^/]*\.(up|down))\.sql$
    """
)
_ROLLBACK_FILE = re.compile(
    r"(?i)(^|[/._-])(down|rollback|undo)\.\w+$|(^|/)(down|rollbacks?|revert)/|(^|/)u\d[\d._]*__"
)

# Where the half that undoes a migration starts: at a marker in SQL, or at a block of code.
_SQL_HALF = re.compile(
    r"(?i)\s*(?:--|\#)[\s/-]*(?:\+goose\s+|\+?migrate[:\s]\s*|[!@])?(up|down|undo|rollback)s?"
    r"(?:\s+migration|\s+\w+:\w+|\s+notransaction)?[\s:-]*$"
)
_UNDO = r"(?:\w*_)?(?i:down|downgrade|rollback|reverse|revert|undo|backwards?)(?:[_A-Z]\w*)?"
_ROLLBACK_BLOCK = re.compile(
    rf"""(?x)
    \b(def|function|func|fn|void|Task)\s+(self\.)?{_UNDO}\b
    | ^\s*((export|public|static|async|const|let|var)\s+)*{_UNDO}\s*[(:=]
    | \bexports\.down\b | \bdown\s*(do\b|\{{) | <rollback\b
    | \b(reverse_sql|state_operations)\s*=  # Django never runs the second against the database.
    """
)
# At the block's own depth, yet still inside it: a brace, or a multi-line string of SQL.
_STILL_INSIDE = re.compile(
    r"""\s*($|[{()"'`]|(?i:drop|alter|delete|truncate)\s|[A-Z]{2,}(\s|;|$))"""
)
_HUNK_HEADING = re.compile(r"^@@ \S+ \+(\d+)\S* @@ ?(.*)", re.MULTILINE)
_COMMENT = re.compile(
    r'(?sm)\A\s*""".*?"""|(?:^|(?<=\s))/\*.*?\*/|<!--.*?-->|(?:^|(?<=[\s;]))(?:--|\#\s|//)[^\n]*'
    r"|^\s*\#[^\n]*"
)

_NAME = r"""[`"\[\\]*[\w#${][\w.`"\[\]\\#${}]*"""
_IF = r"(?:if\s+(?:not\s+)?exists\s+)?(?:only\s+)?"
_NOT_COLUMNS = "constraint|index|key|primary|foreign|unique|check|default|not|identity|expression"
_END = r"""(?=\s*(?:[;,"'`)]|\Z|cascade|restart|SQL\b)|\s*\n\s*(?!\s|where|using))"""
_SQL = re.compile(
    rf"""(?ix) \b(?:
      create\s+(?:\w+\s+)?table\s+{_IF}(?P<created>{_NAME})
    | alter\s+table\s+{_IF}(?P<altered>{_NAME})
    | rename\s+(?:table\s+|column\s+)?(?:{_NAME}\s+)?to\s+(?P<renamed>{_NAME})
    | add\s+(?:column\s+)?{_IF}(?P<added>{_NAME})
    | drop\s+(?:table|schema|database)\s+{_IF}(?P<dropped>{_NAME})
    | drop\s+column\s+{_IF}(?P<column>{_NAME})
    | drop\s+(?!(?:{_NOT_COLUMNS})\b){_IF}(?P<bare_column>{_NAME}){_END}
    | (?:truncate(?:\s+table)?|delete\s+from)\s+{_IF}(?P<emptied>(?>{_NAME})){_END}
    )"""
)
_CALL = re.compile(
    r"""(?x) (?<!def\ )(?<!class\ )(?:
      \b(?:RemoveField|DeleteModel)(?=\() | \.objects\.all\(\)\.delete\(\)  # Django
    | \b(?:drop_(?:join_)?table|drop_columns?)\b  # Alembic, Rails, Sequel
    | \bremove_(?:columns?|references?|belongs_to|timestamps)\b | \bt\.remove\b
    | \b[A-Z]\w*\.(?:delete|destroy)_all\b
    | \b[dD]rop(?:Table|Column|Schema|Database|Collection|AllTable)s?(?:IfExists)?\b  # Knex and kin
    | \bremoveColumn\b | \bSchema::drop(?:IfExists)?\b | [.>]truncate\(\)
    | \.deleteMany\((?:\{\})?\)
    | \bdrop(?:_if_exists)?[ (]table\( | (?m:^)\s*remove(?:_if_exists)?[ (]:\w+  # Ecto
    )"""
)
# SQLite drops a column by copying the table without it. Only Prisma's warning tells the two apart.
_PRISMA_WARNING = re.compile(r"You are about to (drop the column `\w+`)")


def is_migration(path: str) -> bool:
    return bool(_MIGRATION.search(path)) and not is_test(path)


def destructive_steps(file: FileDiff) -> list[str]:
    """The data-losing steps that this change brings in, as written."""
    script = file.path.lower().endswith(".sql") and not is_test(file.path)
    if not (script or is_migration(file.path)) or _ROLLBACK_FILE.search(file.path):
        return []
    if any(line.lstrip().startswith("replaces = [") for _, line in file.shown()):
        return []  # Django's squash of migrations that already exist.
    lines = list(_forward_lines(file))
    added = {number for number, _ in file.added}
    now = _steps((line for _, line in lines), file.path)
    # Moving or reformatting a step that was already there brings in nothing.
    before = _steps([*(line for n, line in lines if n not in added), *file.removed], file.path)
    return [step for key, step in now.items() if key not in before]


def _forward_lines(file: FileDiff) -> Iterator[tuple[float, str]]:
    # A hunk's heading names the function that the hunk starts in.
    headings = [(int(start) - 0.5, text) for start, text in _HUNK_HEADING.findall(file.text)]
    undoing, block_depth = False, None
    for number, line in sorted([*file.shown(), *headings]):
        depth = len(line) - len(line.lstrip())
        if half := _SQL_HALF.match(line) if file.path.endswith(".sql") else None:
            undoing = half[1].lower() != "up"
        if undoing:
            continue
        if block_depth is not None and (depth > block_depth or _STILL_INSIDE.match(line)):
            continue
        block = _ROLLBACK_BLOCK.search(line)
        block_depth = depth if block else None
        yield number, line[: block.start()] if block else line


def _steps(lines: Iterable[str], path: str) -> dict[tuple[str, int], str]:
    """Each step, keyed so that the same step spelt another way has the same key."""
    text = "\n".join(lines)
    code = _COMMENT.sub("", text)
    found = [*_sql_steps(code, builds_afresh=not is_migration(path)), *_CALL.findall(code)]
    seen: Counter[str] = Counter()
    steps = {}
    for step in found or _PRISMA_WARNING.findall(text):
        key = re.sub(r"\W", "", step.lower())
        seen[key] += 1
        steps[key, seen[key]] = " ".join(step.split()).strip("(.>")
    return steps


def _sql_steps(code: str, *, builds_afresh: bool) -> Iterator[str]:
    """Leaves out drops of what the script made itself, or replaces with a renamed copy."""
    matches = [(m.lastgroup, _plain(m[m.lastgroup or 0]), m[0]) for m in _SQL.finditer(code)]
    replaced = {name for kind, name, _ in matches if kind == "renamed"}
    if builds_afresh:  # A schema or seed script clears the way for its own tables.
        replaced |= {name for kind, name, _ in matches if kind == "created"}
    table, made = "", set()
    for kind, name, text in matches:
        if kind == "altered":
            table = name
        elif kind == "created":
            made.add(name)
        elif kind == "added":
            made.add(f"{table}.{name}")
        elif kind in ("dropped", "emptied"):
            if name not in made | replaced:
                yield re.sub(r'[`"\\]', "", text)
        elif kind != "renamed" and (table or kind == "column"):
            is_new = table in made or f"{table}.{name}" in made
            if not is_new and name not in replaced:
                yield re.sub(r'[`"\\]', "", text)


def _plain(name: str) -> str:
    return re.sub(r"\W", "", name.rpartition(".")[2].lower())
