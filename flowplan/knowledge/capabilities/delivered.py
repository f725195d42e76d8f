"""The features that flowplan's record shows as delivered, with the files that their plans name."""

import time
from collections.abc import Iterator
from functools import lru_cache

from flowplan.documents import features, record
from flowplan.knowledge import cache
from flowplan.knowledge.capabilities.model import Capability
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.inventory import File, content_hash, read_bytes
from flowplan.knowledge.manifests import under
from flowplan.project.layout import Project


def delivered(code: CodeMap) -> tuple[Capability, ...]:
    # The inventory tells of every change to the record and the plans, if git lists them.
    listed = code.project.show(code.project.record_file) in code.files
    return (_kept if listed else _kept.__wrapped__)(code.project, tuple(code.files.values()))


@lru_cache(maxsize=1)
def _kept(project: Project, files: tuple[File, ...]) -> tuple[Capability, ...]:
    return tuple(_delivered(project, {file.path for file in files}))


def _delivered(project: Project, paths: set[str]) -> Iterator[Capability]:
    plans = {
        (d.feature, d.version): d.path for d in features.documents(project) if d.kind == "plan"
    }
    known, named = cache.load_json(project, "plans"), {}
    for feature, entries in record.milestones(project).items():
        last = record.last(entries, "delivered", "undone")
        if not last or last["type"] == "undone":
            continue
        day = time.strftime("%Y-%m-%d", time.localtime(last["at"]))
        plan = plans.get((feature, last.get("plan", 0)))
        files: tuple[str, ...] = ()
        if plan:
            content = read_bytes(str(plan))
            key = content_hash(content)
            named[key] = known[key] if key in known else _files_named(content)
            files = tuple(path for path in named[key] if path in paths)
        shown = plan or project.record_file
        yield Capability("feature", feature, project.show(shown), 1, day, files)
    if named != known:
        cache.save_json(project, "plans", named)


def _files_named(content: bytes) -> list[str]:
    from flowplan.documents.plan_parser import parse_plan

    plan = parse_plan(content.decode("utf-8-sig", errors="replace"))
    return list(dict.fromkeys(under("", path) for phase in plan.phases for path in phase.files))
