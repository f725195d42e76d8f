"""The features that flowplan's record shows as delivered, with the files that their plans name."""

import time
from collections.abc import Iterator

from flowplan.documents import features, record
from flowplan.knowledge import cache
from flowplan.knowledge.capabilities.model import Capability
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.inventory import content_hash, read_bytes
from flowplan.knowledge.manifests import under


def delivered(code: CodeMap) -> Iterator[Capability]:
    project = code.project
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
            files = tuple(path for path in named[key] if path in code.files)
        shown = plan or project.record_file
        yield Capability("feature", feature, project.show(shown), 1, day, files)
    if named != known:
        cache.save_json(project, "plans", named)


def _files_named(content: bytes) -> list[str]:
    from flowplan.documents.plan_parser import parse_plan

    plan = parse_plan(content.decode("utf-8-sig", errors="replace"))
    return list(dict.fromkeys(under("", path) for phase in plan.phases for path in phase.files))
