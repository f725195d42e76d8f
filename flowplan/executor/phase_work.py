"""Carries out the phase rule. A driver supplies a workplace and an agent's replies; that is all."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from flowplan.agents.bounds import Bounds
from flowplan.agents.choice import choose
from flowplan.agents.turn import Reply
from flowplan.executor import audit, checks, rules
from flowplan.executor.briefs import prompt_for
from flowplan.executor.commit_messages import about_message, commit_message
from flowplan.executor.coverage.measuring import Measurement
from flowplan.executor.in_place import Checkout
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL, FINAL_COMMANDS, Progress, Question, Trouble, Turn
from flowplan.executor.workplace import BrokenByWork, SetUpFailed, Workplace
from flowplan.executor.worktree import Worktree
from flowplan.git import trees, worktrees
from flowplan.git.repo import listing
from flowplan.project.errors import Exit, FlowError, LimitReached
from flowplan.shell.runner import tail

_SUBMODULES = "flowplan cannot deliver changes inside a submodule"


class PhaseWork:
    def __init__(self, run: Run, phase_id: str) -> None:
        self.run = run
        self.id = phase_id

    @property
    def progress(self) -> Progress:
        return self.run.state.progress[self.id]

    def note(self, event: str, /, **facts: object) -> None:
        self.run.note(event, phase=self.id, **facts)

    def recover(self) -> Workplace | None:
        """Keep what an interrupted agent or a person left in the last workplace, and free that."""
        if not (top := self.progress.worktree):
            return None
        place = workplace_at(self.run, top)
        there = place.exists()
        if there and (self.progress.editable or self.run.state.in_place):
            if not self._checkpoint(place, "saved"):
                return None
            place.share_packages()
        self.note("left")
        if there and isinstance(place, Worktree):
            place.vacate()
        return place if there else None

    def enter(self, place: Workplace) -> bool:
        """Put a workplace at the phase's checkpoint. False if the phase failed instead."""
        progress, base = self.progress, self.run.state.tip
        tree = progress.tree or self.run.repo.tree_of(base)
        checkpoint = progress.checkpoint or self._store(tree, base, "Start of a phase")
        try:
            if self.id != FINAL or self.run.state.in_place or not checks.nothing_to_run(self.run):
                place.enter(checkpoint)
        except SetUpFailed as error:
            self.note("failed", reason=str(error), blameless=True)
            return False
        weak = (
            []
            if progress.probed or self.id == FINAL or self.run.state.climb
            else checks.passing_already(self.run, place, self.id, checkpoint)
        )
        self.note(
            "entered",
            worktree=str(place.top),
            checkpoint=checkpoint,
            tree=tree,
            base=base,
            weak=weak,
        )
        if self.run.state.in_place and self.id == FINAL:
            self._checkpoint(place, "saved")  # The checks will see the user's later edits too.
        return True

    def advance(self, place: Workplace) -> Turn | None:
        """Do flowplan's own steps, until an agent is needed or the phase comes to rest."""
        with ExitStack() as queue:
            queued = False
            while not isinstance(step := self.run.next_for(self.id), Turn | rules.Rest):
                if rules.needs_queue(step) and not queued:
                    queue.enter_context(self.run.lock("merge"))
                    queued = True  # The tip may have moved meanwhile, so ask again.
                    continue
                try:
                    self._do(step, place)
                except BrokenByWork as error:
                    summary, _, output = str(error).partition("\n")
                    last = self.run.state.phase(self.id).tasks[-1].id
                    task = step.task if isinstance(step, rules.Check) else last
                    self._troubled(Trouble("check", "setup", summary, output, task))
                except SetUpFailed as error:
                    self.note("failed", reason=str(error), blameless=True)
        if isinstance(step, Turn) and self.can_afford():
            return step
        if self.progress.active and not (self.progress.outcome or self.progress.question):
            self.note("released")
        return None

    def can_afford(self) -> bool:
        try:
            self.run.budget_left(self.run.state.settings["budget_usd"])
        except LimitReached as error:
            self.run.halt(error)
        return not self.run.state.halt

    def begin_turn(self, turn: Turn, *, with_brief: bool, by_provider: bool = False) -> str:
        """Returns the prompt. Claude Code's own sub-agents take only a tier as their model."""
        prompt = prompt_for(self.run, self.id, turn, with_brief=with_brief)
        tier = rules.model_for(self.run.state, self.id)
        model = choose(self.run.state.settings, tier=tier).model if by_provider else tier
        self.note("turn", **asdict(turn), model=model)
        return prompt

    def end_turn(self, place: Workplace, reply: Reply) -> None:
        self.run.spend(reply.cost_usd)
        if reply.handed_back or reply.denied:
            self.run.note("refusals", handed_back=reply.handed_back, denied=reply.denied)
        if not (reply.error or reply.held or reply.question):
            room = max(1500, 250 * len(self.run.state.phase(self.id).tasks))
            self._checkpoint(place, "turn_ended", report=tail(reply.text, room))
        elif self._checkpoint(place, "saved"):
            self._interrupted(reply)

    def bounds(self, place: Workplace) -> Bounds:
        state = self.run.state
        approved = [task.verify for task in state.phase(self.id).tasks] + state.inherited
        approved += map(state.command, FINAL_COMMANDS)
        return Bounds(
            str(place.top),
            str(self.run.project.checkout),
            [*self.run.project.protected, *self._documents()],
            checks=[command for command in approved if command],
            permitted=state.permitted,
            any_shell=state.settings["agent_shell"] == "allow",
            guarded=checks.is_guarded(self.run),
        )

    def _documents(self) -> list[str]:
        project, papers = self.run.project, self.run.errand.papers if self.run.errand else []
        found = [project.flow, *(project.checkout / path for path in papers)]
        return list(map(str, found)) if self.run.state.in_place else []

    def _interrupted(self, reply: Reply) -> None:
        """The turn stays open, so giving it again spends no repair."""
        if isinstance(reply.error, FlowError) and reply.error.code != Exit.FAILED:
            self.run.halt(reply.error)
        elif reply.error:
            self.note("failed", reason=str(reply.error), blameless=False)
        elif reply.held:
            self.note("asked", question=asdict(Question("command", reply.held)))
        else:
            self.note("asked", question=asdict(Question("blocked", str(reply.question))))

    def _do(self, step: rules.PhaseStep, place: Workplace) -> None:
        climb = self.run.state.climb
        match step:
            case rules.Check() if climb and step.command == climb.command:
                Measurement(self.run, place, self.id, climb).check(step)
            case rules.Settle(why) if climb:
                Measurement(self.run, place, self.id, climb).settle(why)
            case rules.Check():
                checks.run_check(self.run, place, self.id, step)
            case rules.Audit():
                self._audit(place)
            case rules.TakeIn():
                self._take_in(place)
            case rules.Commit():
                self._commit(place)
            case rules.Merge():
                self._merge(place)
            case rules.Fail(reason):
                self.note("failed", reason=reason, blameless=False)
            case Question():
                self.note("asked", question=asdict(step))

    def _audit(self, place: Workplace) -> None:
        if trouble := audit.find_trouble(self.run, self.id):
            return self._troubled(trouble)
        if self.id != FINAL:  # Even with no check, a phase may not break set-up for the rest.
            place.refresh(str(self.progress.checkpoint))
        return self.note("audited")

    def _troubled(self, trouble: Trouble) -> None:
        self.note("trouble", trouble=asdict(trouble))

    def _store(self, tree: str, base: str, message: str = "") -> str:
        commit = self.run.repo.store(tree, base, message or commit_message(self.run, self.id))
        self.run.keep(f"phase-{self.progress.ref}", commit)
        return commit

    def _checkpoint(self, place: Workplace, event: str, **facts: object) -> bool:
        """False if the workplace holds work that no checkpoint can."""
        base = str(self.progress.base)
        tree = place.save(base)
        if isinstance(place, Worktree) and (nested := _nested_edits(place, base, tree)):
            known = self.run.state.notices.get("submodule_edits", [])
            self.run.note("noticed", notices={"submodule_edits": [*known, str(place.top)]})
            reason = (
                f"{_SUBMODULES} or a nested repository ({listing(nested)}). Move them to your "
                f"own checkout from {place.top} and undo them there, or skip the phase."
            )
            self.note("failed", reason=reason, blameless=True)
            return False
        checkpoint, undone = self._store(tree, base), place.undo_hand_edits()
        self.note(event, checkpoint=checkpoint, tree=tree, undone=listing(undone, 10), **facts)
        place.restore(checkpoint)
        self._notice_undeliverable(place, undone)
        if self.id == FINAL:
            place.drop_strays()
        return True

    def _notice_undeliverable(self, place: Workplace, undone: list[str]) -> None:
        phase = self.run.state.phase(self.id)
        paths = [path for path in place.strays() if audit.names(phase, path)]
        if paths := paths + undone:
            names = listing(paths, 10)
            self.run.warn(f"Phase {self.id} wrote to {names}, but ignored files are not delivered.")

    def _take_in(self, place: Workplace) -> None:
        progress, tip = self.progress, self.run.state.tip
        tree, conflicts = trees.merge(
            self.run.repo, str(progress.base), str(progress.checkpoint), tip
        )
        if conflicts:  # A person may need to see this side.
            self.run.keep(f"left/{str(progress.checkpoint)[:12]}", str(progress.checkpoint))
        checkpoint = self._store(tree, tip)
        trouble = audit.conflict(tip, conflicts) if conflicts else None
        self.note(
            "took_in",
            checkpoint=checkpoint,
            tree=tree,
            base=tip,
            conflicts=conflicts,
            trouble=trouble and asdict(trouble),
        )
        place.restore(checkpoint)

    def _commit(self, place: Workplace) -> None:
        progress, repo = self.progress, self.run.repo
        base, checkpoint = str(progress.base), str(progress.checkpoint)
        if progress.tree == repo.tree_of(base):
            return self.note("committed", checkpoint=base, tree=progress.tree)
        message, draft = commit_message(self.run, self.id), place.repo.git_path("COMMIT_EDITMSG")
        draft.unlink(missing_ok=True)  # git writes it once the pre-commit hook has passed.
        code, out, errors = place.commit(base, checkpoint, message)
        if code:
            place.restore(checkpoint)
            summary = "The repository's git hooks rejected the commit"
            if draft.exists():
                summary += about_message(message)
            return self._troubled(Trouble("hook", "hook", summary, tail(out + errors)))
        commit = str(place.repo.resolve("HEAD"))
        self.run.keep(f"phase-{progress.ref}", commit)
        self.note("committed", checkpoint=commit, tree=repo.tree_of(commit))
        return place.restore(commit)

    def _merge(self, place: Workplace) -> None:
        progress, tip = self.progress, self.run.state.tip
        if progress.tree != self.run.repo.tree_of(tip):
            tip = str(progress.checkpoint)
            self.run.keep("tip", tip)
        place.share_packages()
        self.note("merged", tip=tip)


def workplace_at(run: Run, top: str) -> Workplace:
    return Checkout(run) if run.state.in_place else Worktree(run, Path(top))


def _nested_edits(place: Worktree, base: str, tree: str) -> list[str]:
    links = [c.path for c in trees.changes(place.run.repo, base, tree) if c.mode == trees.SUBMODULE]
    edited = worktrees.edited_submodules(place.repo, base) if place.has_submodules else []
    return sorted({*links, *edited})
