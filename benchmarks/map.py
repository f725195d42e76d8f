"""Times `flowplan map` against a bare parse, and checks Python's edges against grimp.

    python -m benchmarks.map REPOSITORY... [--grimp PACKAGE] [--runs N]

Each repository's map cache is deleted, and one of its larger source files is edited and put
back, so give it a copy. Figures are medians, and the kinds of run take turns so that a change of
load hits all alike.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.languages import grammar_of
from flowplan.knowledge.map_report import report
from flowplan.knowledge.map_text import map_text
from flowplan.knowledge.parsing.reader import parser
from flowplan.project.layout import find_project

FLOWPLAN = str(Path(sys.executable).with_name("flowplan"))


def timed(work):
    """Wall time, and the CPU time of this process and its children."""

    def cpu():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    wall, used = time.perf_counter(), cpu()
    work()
    return time.perf_counter() - wall, cpu() - used


def measure(project, runs):
    paths = list(CodeMap(project).edges)
    sources = [(parser(grammar_of(path)), (project.root / path).read_bytes()) for path in paths]
    by_size = sorted(paths, key=lambda path: (project.root / path).stat().st_size)
    edited = project.root / by_size[len(paths) * 9 // 10]
    original, comment = edited.read_bytes(), b"#" if edited.suffix == ".py" else b"//"

    def parse():
        for one, content in sources:
            one.parse(content)

    def flowplan(word):
        subprocess.run([FLOWPLAN, word], cwd=project.root, check=True, stdout=subprocess.DEVNULL)

    ways = {"command": lambda: flowplan("map"), "in process": lambda: map_text(report(project))}
    times = defaultdict(list)
    try:
        for run in range(runs):
            times["bare parse"].append(timed(parse))
            times["flowplan --help"].append(timed(lambda: flowplan("--help")))
            for way, work in ways.items():
                shutil.rmtree(project.scratch / "map")
                times[f"cold, {way}"].append(timed(work))
                edited.write_bytes(b"%b\n%b %d %b\n" % (original, comment, run, way.encode()))
                times[f"refresh, {way}"].append(timed(work))
    finally:
        edited.write_bytes(original)

    size = sum(len(content) for _, content in sources)
    print(f"{project.root.name}: {len(paths):,} files, {size / 1e6:.1f} MB; edit in {edited.name}")
    print(f"  {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, median of {runs}")
    medians = {
        name: list(map(statistics.median, zip(*t, strict=True))) for name, t in times.items()
    }
    for name, (wall, cpu) in medians.items():
        kind, _, way = name.partition(", ")
        base = {"cold": "bare parse", "refresh": f"cold, {way}"}.get(kind)
        line = f"  {name:22}{wall:7.3f} s wall {cpu:7.3f} s CPU"
        if base:
            line += f"   {wall / medians[base][0]:.3f} and {cpu / medians[base][1]:.3f} of {base}"
        print(line)


def compare(project, package):
    """Edges that both find, as a share of those that either finds."""
    import grimp

    code = CodeMap(project)
    name_of = code.resolver("python").module_name
    folder = next(one for one in code.resolver("python").packages if Path(one).name == package)
    sys.path.insert(0, str((project.root / folder).parent))
    graph = grimp.build_graph(package, cache_dir=None)
    theirs = {(a, b) for a in graph.modules for b in graph.find_modules_directly_imported_by(a)}
    theirs = {(a, b) for a, b in theirs if a != b}  # The map has no edge from a file to itself.
    ours = {
        (name_of(source), name_of(target))
        for source, target in code.graph().edges
        if source.startswith(f"{folder}/") and target.startswith(f"{folder}/")
    }
    either = len(ours | theirs)
    print(f"  {package}: {len(ours & theirs) / either:.2%} of {either:,} edges")
    for who, only in (("grimp", theirs - ours), ("the map", ours - theirs)):
        print(f"  only {who}: {len(only)}", *(f"{a} -> {b}" for a, b in sorted(only)[:3]), sep="; ")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("repositories", nargs="+", type=Path)
    options.add_argument("--grimp", action="append", default=[], metavar="PACKAGE")
    options.add_argument("--runs", type=int, default=5)
    given = options.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for project in map(find_project, given.repositories):
        if given.runs:
            measure(project, given.runs)
        packages = {Path(one).name for one in CodeMap(project).resolver("python").packages}
        for package in sorted(packages & set(given.grimp)):
            compare(project, package)


if __name__ == "__main__":
    main()
