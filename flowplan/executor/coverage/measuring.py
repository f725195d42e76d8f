"""The check of a run that raises coverage: keep only tests, run the suite, and score the report."""

from dataclasses import asdict
from pathlib import PurePosixPath

from flowplan.executor import checks
from flowplan.executor.coverage import allowed, reading, reports
from flowplan.executor.coverage.climb import Climb
from flowplan.executor.coverage.reading import Reading, Unmeasured
from flowplan.executor.rules import Check
from flowplan.executor.run import Run
from flowplan.executor.state import Trouble
from flowplan.executor.workplace import Workplace
from flowplan.git import trees
from flowplan.git.diffs import parse_diff
from flowplan.git.repo import listing, literal
from flowplan.project.files import read_json, write_json
from flowplan.project.templates import render


class Measurement:
    def __init__(self, run: Run, place: Workplace, phase_id: str, climb: Climb) -> None:
        self.run, self.place, self.phase_id, self.climb = run, place, phase_id, climb
        self.progress = run.state.progress[phase_id]
        self.base = run.state.base

    def note(self, event: str, **facts: object) -> None:
        self.run.note(event, phase=self.phase_id, **facts)

    def check(self, check: Check) -> None:
        try:
            cleared = checks.guard(self.run, self.place, check.command)
            if cleared.left_out or cleared.verdict.action in ("hand_back", "deny"):
                why = cleared.verdict.reason or "It touches a database."
                raise Unmeasured(f"The guard does not let `{check.command}` run", why)
            if not checks.is_held(self.run, self.phase_id, check, cleared.verdict):
                self._judge(check)
        except Unmeasured as error:
            trouble = Trouble("check", check.command, error.summary, error.output, check.task)
            self.note("trouble", trouble=asdict(trouble))

    def _judge(self, check: Check) -> None:
        base = self._baseline()
        if self.climb.best is None:
            return self._scored(base.lines, self.base)
        if not self.progress.commit:  # What the user's own hooks changed is theirs.
            self._keep_only_tests()
        self._require_honest_tests()
        commit, tree = str(self.progress.checkpoint), self.progress.tree
        if not self.climb.stopped and tree == self.run.repo.tree_of(self.climb.best_commit):
            return self.note("measured", score=self.climb.best, commit=commit, gaps="")
        now = reading.take(self.run, self.place, self.phase_id, check.command, commit, base.reports)
        self._scored(reports.against(base.lines, now.lines), commit)
        if self.climb.stopped:  # The tree has changed since, in a repair or a replay.
            self.note("checked", **asdict(check), tree=tree, clean=True, result="passed")
        return None

    def _scored(self, lines: reports.Lines, commit: str) -> None:
        self.run.keep(f"measured/{commit[:12]}", commit)
        prefix = f"{self.run.project.prefix}/"
        gaps = render("coverage/gaps", gaps=reports.gaps(lines), prefix=prefix).strip()
        self.note("measured", score=reports.count(lines), commit=commit, gaps=gaps)

    def _baseline(self) -> Reading:
        """The lines that count. They are measured again only if the user's commits move them."""
        run, place = self.run, self.place
        path = run.folder / "baselines" / f"{run.state.id}-{self.base}"
        if kept := read_json(path):
            return Reading({name: dict(pairs) for name, pairs in kept["lines"]}, kept["reports"])
        place.restore(self.base)
        try:
            found = reading.take(run, place, self.phase_id, self.climb.command, self.base, None)
        finally:
            place.restore(str(self.progress.checkpoint))
        if not (lines := {name: each for name, each in found.lines.items() if self._counts(name)}):
            below = f" in {listing(self.climb.paths)}" if self.climb.paths else ""
            raise Unmeasured(
                f"The report {listing(found.reports, 5)} has no source file of this project{below}"
            )
        self._notice_unreported(lines)
        if not run.state.deliveries:
            self.note("baseline", score=reports.count(lines))
        pairs = [(name, list(each.items())) for name, each in lines.items()]
        write_json(path, {"lines": pairs, "reports": found.reports})
        return Reading(lines, found.reports)

    def _counts(self, path: str) -> bool:
        folders = self.climb.paths or [str(self.run.project.prefix)]
        return allowed.is_source(path) and any(map(PurePosixPath(path).is_relative_to, folders))

    def _notice_unreported(self, lines: reports.Lines) -> None:
        """Many tools list only what some test loads, which flatters the figure."""
        kinds = {(path.parts[0], path.suffix) for path in map(PurePosixPath, lines)}
        left = []
        for entry in self.run.repo.paths("ls-tree", "-r", "--long", self.base):
            facts, _, name = entry.partition("\t")
            path = PurePosixPath(name)
            empty = facts.endswith(" 0") or path.name == "__init__.py" or name.endswith(".d.ts")
            if (path.parts[0], path.suffix) in kinds and name not in lines and not empty:
                left += [name] * self._counts(name)
        if left:
            self.run.warn(
                f"The report has no lines for {len(left)} source file{'s' * (len(left) > 1)}, "
                f"which the figures leave out: {listing(left, 5)}"
            )

    def _keep_only_tests(self) -> None:
        repo, progress = self.run.repo, self.progress
        changes = trees.changes(repo, self.base, str(progress.checkpoint))
        if others := [change.path for change in changes if not allowed.may_stay(change)]:
            tree = trees.overlay(repo, str(progress.tree), self.base, literal(others))
            message = repo.run("log", "-1", "--format=%B", str(progress.checkpoint))
            checkpoint = repo.store(tree, progress.base, message)
            self.run.keep(f"phase-{progress.ref}", checkpoint)
            self.note("put_back", checkpoint=checkpoint, tree=tree, files=listing(others, 10))
            self.place.restore(checkpoint)

    def _require_honest_tests(self) -> None:
        repo, now = self.run.repo, str(self.progress.checkpoint)
        patch = repo.run("diff", *trees.PLAIN_DIFF, "--no-renames", "-U1000000", self.base, now)
        files = [file for file in parse_diff(patch) if allowed.is_test_code(file.path)]
        if found := list(allowed.weakened(files)):
            raise Unmeasured("Tests may only be added", "\n".join(found[:10]))
        for word, path in allowed.meddling(files).items():
            if not self._source_uses(word):
                summary = "Tests may not touch the measurement, or choose which tests run"
                raise Unmeasured(summary, f"{path} uses {word}")

    def _source_uses(self, word: str) -> bool:
        """A project that is itself about coverage, or about pytest, has tests that are too."""
        found = self.run.repo.ask("grep", "-lzwF", "-e", word, self.base) or ""
        users = {name.partition(":")[2] for name in found.split("\0")}
        return not users.isdisjoint(self._baseline().lines)

    def settle(self, why: str) -> None:
        """Go back to the best work that was measured, which is what the run delivers."""
        commit = self.climb.best_commit or self.base
        self.run.keep(f"left/{str(self.progress.checkpoint)[:12]}", str(self.progress.checkpoint))
        self.run.keep(f"phase-{self.progress.ref}", commit)
        self.note("settled", why=why, checkpoint=commit, tree=self.run.repo.tree_of(commit))
        self.place.restore(commit)
