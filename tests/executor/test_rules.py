"""The two rules and the journal's events, in a simulated world where anything may go wrong.

A tree is a name. The world keeps its own account of which checks passed on which tree, and holds
the rules to that rather than to the state that they derive.
"""

import json
import random
from collections import Counter, defaultdict
from dataclasses import asdict, replace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flowplan.documents import waves
from flowplan.documents.plan import Phase, Plan, Task
from flowplan.executor import events, revision, rules
from flowplan.executor.state import FINAL, Question, Trouble, Turn
from flowplan.project.errors import Exit

STORM = 250  # Steps in which things go wrong or a person steps in. After them, only agents fail.
PATIENCE = 5000


class World:
    def __init__(self, chance, *, hopeless=False):
        self.chance, self.hopeless = chance, hopeless
        self.journal, self.runs, self.steps, self.names = [], [], 0, 0
        self.passed = set()  # (command, tree)
        self.merged = {}  # A phase's title, and its tasks when it merged.
        self.skipped = set()
        self.repairs = defaultdict(Counter)
        self.in_turn, self.queue, self.delivered = set(), None, []
        self.failing = chance.choice([0, 0.1, 0.5])
        self.settings = {
            "wave_execution": self.maybe(0.8),
            "phase_isolation": self.maybe(0.9),
            "max_parallel": chance.randint(1, 4),
            "max_verify_retries": chance.randint(0, 5),
            "commands.test": chance.choice([None, "suite"]),
        }
        self.plan = Plan("", ())
        for _ in range(chance.randint(1, 6)):
            self.plan = replace(self.plan, phases=(*self.plan.phases, self.new_phase()))
        begins = dict.fromkeys(("start", "base", "tip", "head", "seen"), "base")
        begins |= {"id": "run", "kind": "plan", "checkout": "", "branch": "main", "here": True}
        begins |= {"commit": self.maybe(0.5), "in_place": self.maybe(0.2), "left_out": []}
        self.approve(begins)
        self.resume()

    @property
    def run(self):
        return self.runs[-1]

    def maybe(self, odds):
        return self.chance.random() < odds

    def mishap(self, odds):
        return self.steps < STORM and self.maybe(odds)

    def name(self, kind):
        self.names += 1
        return f"{kind}{self.names}"

    def note(self, event, /, **facts):
        self.journal.append(json.dumps({"type": event, **facts}))
        events.apply(self.runs, json.loads(self.journal[-1]))

    def title(self, key):
        return self.run.phase(key).title

    # What a person does.

    def new_task(self, key, number):
        text = ("(manual) " if self.maybe(0.1) else "") + self.name("task")
        verify = self.chance.choice([None, "shared", self.name("check"), self.name("check")])
        return Task(f"{key}.{number}", text, verify=verify)

    def new_phase(self):
        key = self.name("")
        tasks = tuple(self.new_task(key, n) for n in range(self.chance.randint(1, 3)))
        needs = tuple(phase.id for phase in self.plan.phases if self.maybe(0.4))
        return Phase(key, self.name("part"), tasks, needs, self.chance.randint(0, 10))

    def edit_plan(self):
        phases = list(self.plan.phases)
        at = self.chance.randrange(len(phases))
        old, others = phases[at], phases[:at] + phases[at + 1 :]
        match self.chance.choice(
            ["add", "add before", "task", "check", "drop", "renumber", "suite"]
        ):
            case "add":
                phases.append(self.new_phase())
            case "add before":
                new = replace(self.new_phase(), depends_on=())
                phases[at : at + 1] = [new, replace(old, depends_on=(*old.depends_on, new.id))]
            case "task":
                task = self.new_task(old.id, len(old.tasks))
                phases[at] = replace(old, tasks=(*old.tasks, task))
            case "check":
                task = replace(old.tasks[0], verify=self.name("check"))
                phases[at] = replace(old, tasks=(task, *old.tasks[1:]))
            case "drop" if others:
                phases = [
                    replace(p, depends_on=tuple(key for key in p.depends_on if key != old.id))
                    for p in others
                ]
            case "renumber":
                ids = {phase.id: self.name("") for phase in phases}
                phases = [
                    replace(
                        p,
                        id=ids[p.id],
                        depends_on=tuple(map(ids.get, p.depends_on)),
                        tasks=tuple(
                            replace(t, id=f"{ids[p.id]}.{n}") for n, t in enumerate(p.tasks)
                        ),
                    )
                    for p in phases
                ]
            case "suite":
                self.settings["commands.test"] = self.name("suite")
        self.plan = replace(self.plan, phases=tuple(phases))
        self.repairs.clear()
        self.approve(None)

    def approve(self, begins):
        weights = waves.remaining_path(self.plan)
        tasks = [task.id for phase in self.plan.phases for task in phase.tasks]
        self.note(
            "approved",
            begins=begins,
            plan=asdict(self.plan),
            plan_file="plan.md",
            plan_text="",
            requirements={},
            inherited=[],
            settings=self.settings,
            needs=waves.dependencies(self.plan),
            order=sorted(weights, key=lambda key: -weights[key]),
            ticked=[task for task in tasks if begins and self.maybe(0.1)],
            carried={} if begins else revision.carried(self.run.plan, self.plan),
        )

    def resume(self):
        """The same command again, in a new process that has only the journal."""
        before, self.runs = self.runs, []
        for line in self.journal:
            events.apply(self.runs, json.loads(line))
        assert self.runs == before
        self.in_turn, self.queue = set(), None
        if not self.run.delivered and self.mishap(0.3):
            self.edit_plan()
        skip = [key for key in self.run.phases if self.mishap(0.04)]
        self.skipped |= set(map(self.title, skip))
        options = {"partial": self.mishap(0.3), "hint": "", "unattended": False}
        self.note("resumed", settings=self.settings, ignored=[], skip=skip, **options)

    def answer(self):
        for key, progress in self.run.progress.items():
            if progress.question:
                yes, message = not self.mishap(0.3), self.chance.choice(["", "Like so."])
                self.note("answered", phase=key, yes=yes, message=message)
                if progress.outcome:
                    self.repairs.pop(self.title(key), None)

    # What a driver does.

    def drive(self):
        """Until the run stops. Returns the exit code."""
        while True:
            self.steps += 1
            assert self.steps < PATIENCE, "The run never ends."
            if self.mishap(0.03):
                self.resume()  # After a kill.
            if self.mishap(0.02):
                self.answer()  # From another terminal.
            step = rules.next_for_run(self.run)
            active = [key for key, progress in self.run.progress.items() if progress.active]
            assert isinstance(step, rules.Start | rules.Wait) or not active
            match step:
                case rules.Start():
                    self.start(step.phases, len(active))
                case rules.Wait():
                    self.step(self.queue if self.queue and self.maybe(0.5) else None, active)
                case rules.Deliver():
                    self.deliver()
                case rules.Close():
                    self.note("closed")
                case rules.Stop():
                    return step.code

    def is_finished(self, phase):
        work = [(task.text, task.verify) for task in phase.tasks]
        return self.merged.get(phase.title) == work or phase.title in self.skipped

    def start(self, keys, running):
        assert not self.run.halt
        assert running + len(keys) <= (1 if self.run.in_place else self.settings["max_parallel"])
        for key in keys:
            if key != FINAL:
                phase = self.plan.phase(key)
                assert not self.is_finished(phase) or phase.title in self.skipped
                needed = map(self.plan.phase, waves.ancestors(self.plan, key))
                assert all(map(self.is_finished, needed))
            self.note("claimed", phase=key)
            self.move("entered", key, self.run.tip, base=self.run.tip, worktree=key, weak=[])

    def move(self, event, key, tree, **facts):
        self.note(event, phase=key, checkpoint=tree, tree=tree, **facts)

    def trouble(self, key, *facts):
        self.note("trouble", phase=key, trouble=asdict(Trouble(*facts)))

    def step(self, key, active):
        key = key or self.chance.choice(active)
        progress = self.run.progress[key]
        if key in self.in_turn:
            return self.end_turn(key)
        step = rules.next_for_phase(self.run, key)
        if rules.needs_queue(step) and self.queue not in (None, key):
            return None
        if rules.needs_queue(step) or self.queue == key:
            self.queue = key if rules.needs_queue(step) else None
        match step:
            case Turn():
                self.begin_turn(key, step)
            case Question():
                self.note("asked", phase=key, question=asdict(step))
            case rules.Check():
                self.check(key, step)
            case rules.Audit() if progress.conflicts and self.maybe(self.failing):
                self.trouble(key, "conflict", f"conflict {progress.base}", "Markers are left")
            case rules.Audit() if self.maybe(self.failing / 3):
                self.trouble(key, "deletion", "deletion", "A file is gone")
            case rules.Audit():
                self.note("audited", phase=key)
            case rules.TakeIn():
                conflict = asdict(Trouble("conflict", f"conflict {self.run.tip}", "Conflicts"))
                facts = {"conflicts": ["file"], "trouble": conflict}
                facts = facts if self.maybe(0.3) else {"conflicts": [], "trouble": None}
                self.move("took_in", key, self.name("tree"), base=self.run.tip, **facts)
            case rules.Commit() if self.maybe(self.failing):
                self.trouble(key, "hook", "hook", "A hook refused")
            case rules.Commit():  # A hook may reformat the files.
                self.move("committed", key, self.name("tree") if self.maybe(0.3) else progress.tree)
            case rules.Merge():
                self.merge(key)
            case rules.Fail():
                self.fail(key, step.reason)
            case rules.Rest():
                assert self.run.halt
                self.note("released", phase=key)
        if self.queue == key and not progress.active:
            self.queue = None
        return None

    def fail(self, key, reason):
        self.note("failed", phase=key, reason=reason, blameless=False)
        self.repairs.pop(self.title(key), None)

    def begin_turn(self, key, turn):
        progress, tasks = self.run.progress[key], self.run.phase(key).tasks
        assert not self.run.halt
        assert set(turn.tasks) <= {task.id for task in tasks}
        if progress.trouble and progress.trouble.kind == "check":
            assert progress.trouble.key in [task.verify for task in tasks]
        if turn.kind != "work" and not progress.turn and progress.trouble.kind != "rejected":
            spent = self.repairs[self.title(key)]
            spent[progress.trouble.key] += 1
            assert spent[progress.trouble.key] <= max(1, self.settings["max_verify_retries"])
            repairs = [count for cause, count in spent.items() if "conflict" not in cause]
            assert sum(repairs) <= rules.MAX_REPAIRS
        self.note("turn", phase=key, **asdict(turn), model=None)
        self.in_turn.add(key)

    def end_turn(self, key):
        self.in_turn.remove(key)
        if not self.mishap(0.15):
            tree = self.name("tree") if self.maybe(0.8) else self.run.progress[key].tree
            return self.move("turn_ended", key, tree, report="")
        self.move("saved", key, self.name("tree"))
        match self.chance.choice(["quota", "crash", "question"]):
            case "quota":
                return self.note("halted", code=Exit.LIMIT, message="Out of quota")
            case "crash":
                return self.fail(key, "The agent crashed")
        return self.note("asked", phase=key, question=asdict(Question("blocked", "Which?")))

    def check(self, key, check):
        tree = self.run.progress[key].tree
        if check.command not in self.run.permitted and self.mishap(0.05):
            question = Question("command", check.command, check.task)
            self.note("asked", phase=key, question=asdict(question))
        elif self.hopeless or self.maybe(self.failing):
            self.trouble(key, "check", check.command, "It failed", "", check.task)
        else:
            self.passed.add((check.command, tree))
            facts = {"task": check.task, "command": check.command, "tree": tree}
            self.note("checked", phase=key, **facts, result="passed", clean=self.maybe(0.8))

    def merge(self, key):
        progress, phase = self.run.progress[key], self.run.phase(key)
        assert progress.base == self.run.tip and not progress.conflicts
        assert not self.run.commit or progress.commit == progress.checkpoint
        assert all((t.verify, progress.tree) in self.passed for t in phase.tasks if t.verify)
        assert key == FINAL or progress.worked >= {task.id for task in phase.tasks}
        self.merged[phase.title] = [(task.text, task.verify) for task in phase.tasks]
        self.skipped.discard(phase.title)
        self.repairs.pop(phase.title, None)
        self.note("merged", phase=key, tip=progress.tree)

    def deliver(self):
        run = self.run
        if not run.delivering:
            done = [p for p in self.plan.phases if run.progress[p.id].outcome == "done"]
            checks = [task.verify for phase in done for task in phase.tasks]
            for command in filter(None, [*checks, self.settings["commands.test"]]):
                assert (command, run.tip) in self.passed
            assert run.partial or all(map(self.is_finished, self.plan.phases))
            self.delivering = run.tip
        assert self.delivering == run.tip
        if self.mishap(0.2):
            self.note("replayed", base=self.name("head"), tip=self.name("tree"))
        elif self.mishap(0.1):
            self.note("kept", branch="aside", commit=run.tip)
            self.note("halted", code=Exit.CONFLICT, message="In the way")
        elif not run.delivering:
            self.note("delivering")
        else:
            self.note("delivered")

    def finish(self):
        """Answer and run again until the plan is closed, checking why each attempt stopped."""
        while not self.run.ending:
            code, shown = self.drive(), rules.statuses(self.run, alive=False).values()
            if not self.run.halt:
                assert code != Exit.PAUSED or "waiting" in shown
                assert code != Exit.FAILED or "failed" in shown
                assert code != Exit.OK or self.run.ending or self.run.partial
            if self.steps > STORM:
                self.failing = 0
            if not self.run.ending:
                self.answer()
                self.resume()


def worlds(count):
    seeded = settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: seeded(given(st.randoms(use_true_random=True))(test))


@worlds(200)
def test_whatever_happens_only_checked_work_is_delivered_and_the_run_ends(chance):
    world = World(chance)
    world.finish()
    assert world.run.ending == "closed"
    assert all(map(world.is_finished, world.plan.phases))
    assert world.run.deliveries[-1][1] == world.run.tip == world.delivering


@worlds(50)
def test_a_check_that_never_passes_ends_the_run_with_its_phase_unmerged(chance):
    world = World(chance, hopeless=True)
    world.steps = STORM
    while world.drive() == Exit.PAUSED:
        world.answer()
        world.resume()
    for key, status in rules.statuses(world.run, alive=False).items():
        assert status != "done" or not any(task.verify for task in world.run.phase(key).tasks)


def test_an_answer_counts_only_for_the_question_that_was_shown():
    world = World(random.Random(0))
    key = world.plan.phases[0].id
    world.note("asked", phase=key, question=asdict(Question("command", "git push --force")))
    world.note("answered", phase=key, question="ls", yes=True, message="")
    world.note("answered", phase="gone", question="ls", yes=True, message="")
    assert world.run.permitted == [] and world.run.progress[key].question
