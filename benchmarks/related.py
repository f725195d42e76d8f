"""Measures `related` on real commits: python -m benchmarks.related [--tune] REPOSITORY...

A commit's message is the request, at its parent. The score is the share of the source files that
it changed among the first ten, averaged over commits. Source files are those in a programming
language that are not tests, and every ranking chooses among the same ones.

The commits: along each repository's first parents from HEAD, every fifth of those that are no
merge, are by no bot, have a subject of four words or more, and change or delete 1 to 10 source
files. Of the 100, shared equally, the first and every other one are for tuning, and the rest are
held out. `--tune` reads only the former, and otherwise only the latter are read.

The baselines look for the request's words of three characters or more, less the same filler words:
  grep hits    ranks by the lines that `git grep -c -i -F` finds, summed over the words;
  grep words   ranks by how many of the words `git grep` finds in the file, then by hits;
  BM25         is FTS5's own ranking of the files as they are, with its default tokenizer.
"""

import argparse
import math
import random
import re
import sqlite3
import statistics
import tempfile
from collections import Counter
from contextlib import closing
from itertools import islice
from pathlib import Path

from flowplan.git.repo import Repo
from flowplan.knowledge import words
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.history import without_trailers
from flowplan.knowledge.index import consult
from flowplan.knowledge.inventory import inventory, read
from flowplan.knowledge.ranking import WEIGHTS, is_source, ranking, signals
from flowplan.knowledge.related import related
from flowplan.project.layout import find_project

COMMITS, STRIDE, FIRST = 100, 5, 10


def eligible(repo):
    listed = repo.run("log", "--first-parent", "--no-merges", "--format=%H%x00%an%x00%s")
    for commit, author, subject in (line.split("\0") for line in listed.split("\n")):
        if "[bot]" in author or len(subject.split()) < 4:
            continue
        options = ("-r", "--no-commit-id", "--name-only", "--no-renames", "--diff-filter=MD")
        changed = set(filter(is_source, repo.paths("diff-tree", *options, commit)))
        if 1 <= len(changed) <= 10:
            yield commit, without_trailers(repo.run("log", "-1", "--format=%B", commit)), changed


def cases(source, count, tuning):
    """Each request with its answer, in a clone that stands at the parent and has no later ref."""
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder))
        repo.run("init", "-q")
        objects = Repo(source).git_path("objects").resolve()
        (repo.git_path("objects") / "info/alternates").write_text(f"{objects}\n")
        chosen = list(islice(eligible(Repo(source)), 0, count * STRIDE, STRIDE))
        # Oldest first, so that no cache has ever seen a later state.
        for commit, request, changed in reversed(chosen[0 if tuning else 1 :: 2]):
            repo.run("checkout", "-qf", "--detach", f"{commit}^")
            yield find_project(repo.path), request, changed


def baselines(project, request):
    files = inventory(project)
    sources = {path for path in files if files[path].kind == "text" and is_source(path)}
    typed = set(re.findall(r"\w{3,}", request.lower()))
    typed = sorted(word for word in typed if words.telling(word))
    hits, kinds = Counter(), Counter()
    endings = {f"*.{path.rpartition('.')[2]}" for path in sources}
    for word in typed:
        found = Repo(project.root).ask("grep", "-z", "-c", "-i", "-F", "-e", word, "--", *endings)
        for path, count in (line.split("\0") for line in (found or "").splitlines()):
            if path in sources:
                hits[path] += int(count)
                kinds[path] += 1
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE t USING fts5 (path UNINDEXED, body)")
        rows = ((path, read(project, path)) for path in sorted(sources))
        db.executemany("INSERT INTO t VALUES (?, ?)", rows)
        query = " OR ".join(map(words.phrase, typed)) or '""'
        plain = db.execute("SELECT path FROM t WHERE t MATCH ? ORDER BY rank", [query]).fetchall()
    return {
        "grep hits": sorted(hits, key=lambda path: (-hits[path], path)),
        "grep words": sorted(hits, key=lambda path: (-kinds[path], -hits[path], path)),
        "BM25": [path for (path,) in plain],
    }


def recall(ranked, changed):
    return len(changed.intersection(ranked[:FIRST])) / len(changed)


def report(results):
    everything = [row for rows in results.values() for row in rows]
    print(f"{'':16}", *(f"{name:>11}" for name in everything[0]))
    for label, rows in (results | {"all": everything}).items():
        means = (statistics.mean(row[name] for row in rows) for name in rows[0])
        print(f"{label:12}{len(rows):4}", *(f"{mean:11.3f}" for mean in means))
    pick = random.Random(1)
    samples = [everything] + [pick.choices(everything, k=len(everything)) for _ in range(2000)]
    for name in list(everything[0])[:-1]:
        ratio, *drawn = (
            sum(row["related"] for row in rows) / sum(row[name] for row in rows) for rows in samples
        )
        low, *_, high = statistics.quantiles(drawn, n=40)
        print(f"related / {name}: {ratio:.2f} (95% bootstrap interval {low:.2f} to {high:.2f})")


def tune(examples):
    """Fits a softmax over each commit's best candidates, then shows what each signal is worth."""
    lists = [
        [
            ([found[name].get(path, 0) for name in WEIGHTS], (path in changed) / len(changed))
            for path in ranking(found, WEIGHTS)[:200]
        ]
        for found, changed in examples
    ]
    weights = [1.0] * len(WEIGHTS)
    for _ in range(120):
        slope = [-0.008 * weight for weight in weights]  # Fifty commits are few: stay modest.
        for rows in filter(None, lists):
            odds = [math.exp(sum(map(float.__mul__, weights, row))) for row, _ in rows]
            share = sum(wanted for _, wanted in rows) / sum(odds)
            for (row, wanted), odd in zip(rows, odds, strict=True):
                for at, value in enumerate(row):
                    slope[at] += value * (wanted - odd * share) / len(lists)
        weights = [max(0.0, weight + step) for weight, step in zip(weights, slope, strict=True)]
    for name, fitted in zip(WEIGHTS, weights, strict=True):
        without = WEIGHTS | {name: 0}
        left = statistics.mean(recall(ranking(found, without), to) for found, to in examples)
        print(f"{name:12} weight {WEIGHTS[name]}, fitted {fitted:.1f}; without it {left:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--tune", action="store_true", help="use the tuning half, and fit weights")
    given = parser.parse_args()
    results, examples = {}, []
    for source in map(Path.resolve, given.repositories):
        rows = results[source.name] = []
        print(source.name, "at", Repo(source).resolve("HEAD"), flush=True)
        count = COMMITS // len(given.repositories)
        for project, request, changed in cases(source, count, given.tune):
            ranked = baselines(project, request)
            ranked["related"] = [one.path for one in related(project, request, FIRST)]
            rows.append({name: recall(paths, changed) for name, paths in ranked.items()})
            if given.tune:
                found = consult(CodeMap(project), lambda index, text=request: signals(index, text))
                examples.append((found, changed))
    report(results)
    if given.tune:
        tune(examples)


if __name__ == "__main__":
    main()
