"""What each stage has left behind for a feature, and so which stage is next."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from flowplan.documents import features, record
from flowplan.documents.features import LOCAL, Document
from flowplan.documents.plan import Plan
from flowplan.executor.run import Run
from flowplan.executor.state import Question, RunState
from flowplan.ladder import notes
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.outlines import Outline, outlines
from flowplan.project.errors import BadInput, NotFound
from flowplan.project.files import read_text
from flowplan.project.journal import Entry
from flowplan.project.layout import Project

STAGES = ("discovery", "create-plan", "execute-plan", "review-code")
COMMANDS = dict(zip(STAGES, ("discovery-plan", *STAGES[1:]), strict=True))


class Proof(NamedTuple):
    found: bool
    looked_for: str
    strength: Literal["presence", "content"]

    def as_gate(self) -> dict[str, object]:
        return {"allowed": self.found, "looked_for": self.looked_for, "strength": self.strength}


@dataclass
class Standing:
    """One feature's place on the ladder."""

    project: Project
    feature: str
    documents: list[Document]
    entries: list[Entry]
    # True spares a listing the search for a journal and notes, which most features lack.
    elsewhere: bool = False
    # For a view of this moment: it spares the folding of a journal whose runs are all over.
    outline: Outline | None = None

    @cached_property
    def run(self) -> Run:
        return Run(self.project, self.feature)

    @property
    def is_errand(self) -> bool:
        """A run for the board or for `write-tests`. It has no rung but that one."""
        return features.is_errand(self.feature)

    @property
    def is_for_board(self) -> bool:
        return features.is_for_board(self.feature)

    @property
    def worked_on_here(self) -> bool:
        return bool(self.outline) or (not self.elsewhere and self.run.folder.exists())

    @property
    def _runs(self) -> list[RunState]:
        return [] if self.elsewhere else self.run.history

    @property
    def _notes(self) -> dict[str, Any]:
        if self.outline:
            return self._notes_now
        return {} if self.elsewhere else notes.read(self.run)

    @cached_property
    def _notes_now(self) -> dict[str, Any]:
        return notes.read(self.run)

    @property
    def _undelivered(self) -> list[str]:
        if self.outline:
            return self.outline.undelivered
        return [state.id for state in self._runs if not state.delivered]

    @property
    def _unfinished(self) -> bool:
        return not (self.elsewhere or self.outline) and self.run.unfinished

    @property
    def exists(self) -> bool:
        if self.feature.startswith(LOCAL):  # Listed only while something is left to do.
            return self._unfinished or self.asks
        written = self.newest("discovery") or self.newest("plan")
        return bool(written or self.entries or self._runs or self.chained or self.asks)

    @property
    def chained(self) -> bool:
        return bool(self._notes.get("chain"))

    @property
    def questions(self) -> dict[str, Question]:
        """What its phases ask of a person."""
        progress = self.run.state.progress if self._unfinished else {}
        return {key: phase.question for key, phase in progress.items() if phase.question}

    @property
    def asks(self) -> bool:
        remembered = self._notes
        return bool(self.questions or remembered.get("question") or remembered.get("publishing"))

    def newest(self, kind: str) -> Document | None:
        return next((doc for doc in reversed(self.documents) if doc.kind == kind), None)

    @cached_property
    def plan(self) -> Plan | None:
        from flowplan.documents.plan_parser import read_plan

        document = self.newest("plan")
        return read_plan(document.path) if document else None

    @cached_property
    def plan_fault(self) -> str | None:
        """What must be mended before the newest plan can start."""
        document = self.newest("plan")
        if not document or self.delivery or self._unfinished or not self.plan:
            return None
        where = self.project.show(document.path)
        errors = self.plan.errors
        if not errors and any(phase.covers for phase in self.plan.phases):
            from flowplan.documents.plan_check import coverage, requirements

            discovery = self.newest("discovery")
            found = coverage(
                self.plan, requirements(read_text(discovery.path)) if discovery else None
            )
            errors = [problem for problem in found if problem.severity == "error"]
        return (
            f"Mend the plan first. {where}:{errors[0].line}: {errors[0].message}"
            if errors
            else None
        )

    def proof(self, stage: str) -> Proof:
        name = self.feature
        match stage:
            case "discovery":
                where = f"flow/discovery/discovery_{name}_v<N>.md"
                return Proof(self.newest("discovery") is not None, where, "presence")
            case "create-plan":
                where = f"flow/plans/plan_{name}_v<N>.md with at least one phase"
                # An approved copy outlasts a stash or a branch switch that takes the file away.
                copy_only = self._unfinished and not self.newest("plan")
                return Proof(copy_only or bool(self.plan and self.plan.phases), where, "content")
            case "execute-plan":
                ran = record.last(self.entries, "phase", "delivered") is not None
                return Proof(ran, f"a phase result for {name} in flow/.rounds.jsonl", "content")
        where = f"flow/reviewed-code/review_{name}.md"
        return Proof(self.newest("review") is not None, where, "presence")

    @cached_property
    def delivery(self) -> Entry | None:
        """The record's line for the last delivery, if that covers the newest plan."""
        plan, last = self.newest("plan"), record.last(self.entries, "delivered", "undone")
        if not plan or not last or last["type"] == "undone" or self._unfinished:
            return None
        # This clone's journal knows better than a line in a file that agents can reach.
        if last["run"] in self._undelivered:
            return None
        versions = (e.get("plan") for e in self.entries if e["type"] == "delivered")
        return last if plan.version in versions else None

    @property
    def reviewed(self) -> bool:
        last = record.last(self.entries, "reviewed")
        current = not last or (self.delivery and last["run"] == self.delivery["run"])
        writing = self._notes.get("writing") or {}
        unjudged = writing.get("stage") == "review-code" and Assignment(**writing).written(
            self.project
        )
        return self.proof("review-code").found and bool(current) and not unjudged

    @property
    def awaits_review(self) -> bool:
        return bool(self.delivery) and not self.reviewed

    @cached_property
    def next(self) -> str:
        """The lowest rung without proof, or "done"."""
        if self._unfinished:
            return "execute-plan"
        if self.is_errand:
            return "done"
        discovery, plan = self.newest("discovery"), self.newest("plan")
        if not discovery:
            return "discovery"
        rediscovered = plan and plan.archived and not discovery.archived and self.delivery
        if rediscovered or not (self.delivery or self.proof("create-plan").found):
            return "create-plan"
        if not self.delivery:
            return "execute-plan"
        return "done" if self.reviewed else "review-code"

    @property
    def due(self) -> str:
        """The next stage, except that a plan written by hand and delivered needs no discovery."""
        if self.next == "discovery" and self.delivery:
            return "done" if self.reviewed else "review-code"
        return self.next

    @property
    def in_flight(self) -> bool:
        if self.entries and self.entries[-1]["type"] == "abandoned" and not self._unfinished:
            return False
        # Archived with no record: finished before this tool kept one.
        live = any(not doc.archived and doc.kind != "review" for doc in self.documents)
        if not (live or self.entries or self.worked_on_here):
            return False
        try:
            return self.exists and (self.due != "done" or self.chained or self.asks)
        except BadInput:
            return True  # Its plan cannot be read, which its own commands will say.


def standing(project: Project, feature: str) -> Standing:
    documents = features.documents(project, feature)
    return Standing(project, feature, documents, record.history(project, feature))


def recent(one: Standing) -> Standing:
    """For a view that needs nothing from before the plan's last run."""
    if not (outline := outlines(one.project, [one.feature]).get(one.feature)):
        return one
    view = replace(one, outline=outline)
    view.run = Run(one.project, one.feature, outline.recent)
    return view


def everything(project: Project, *, caching: bool = True) -> list[Standing]:
    """Every feature, those that this clone has worked on first."""
    documents = defaultdict(list)
    for document in features.documents(project):
        documents[document.feature].append(document)
    local = {name for name in _local_names(project) if not features.is_errand(name)}
    entries, over = record.milestones(project), outlines(project, local, caching)
    names = sorted(documents.keys() | local, key=lambda name: (name not in local, name))
    found = (
        Standing(project, name, documents[name], entries[name], name not in local, over.get(name))
        for name in names
    )
    return [one for one in found if one.exists]


def errands(project: Project) -> list[Standing]:
    """This clone's runs for the board. No command takes one for the feature in flight."""
    names = filter(features.is_errand, _local_names(project))
    return [Standing(project, name, [], []) for name in sorted(names)]


def open_errands(project: Project) -> list[Standing]:
    return [one for one in errands(project) if one.asks or one.run.unfinished]


def _local_names(project: Project) -> list[str]:
    return [path.name for path in project.state.glob("features/*")]


def in_flight(project: Project, *, caching: bool = True) -> list[Standing]:
    return [one for one in everything(project, caching=caching) if one.in_flight]


def named(project: Project, text: str) -> Standing:
    """The feature that a slug, or the path of one of its documents, names."""
    if document := features.document_named(text):
        return standing(project, document.feature)
    text = text.strip().removeprefix("@")
    if features.is_errand(text) or features.is_aside(text):
        return Standing(project, text, [], [])
    if "/" in text or text.endswith(".md") or not text.strip("."):
        raise BadInput(
            f"{text} is not one of a feature's documents. Give a feature's name, or bring a plan "
            "in with `flowplan import FILE --feature NAME`."
        )
    # Reviews of local changes, and documents named by hand, may have names that are no slugs.
    known = features.is_slug(text.removeprefix(LOCAL)) or features.documents(project, text)
    return standing(project, text if known else features.checked_slug(text))


def resolve(project: Project, text: str | None) -> Standing:
    """The feature named, or else the one in flight."""
    if text:
        return named(project, text)
    flying = in_flight(project)
    flying = [one for one in flying if one.worked_on_here] or flying
    if len(flying) > 1:
        names = ", ".join(one.feature for one in flying[:20])
        raise BadInput(f"Several features are in flight: {names}. Name one.")
    if not flying and (cards := ", ".join(one.feature for one in open_errands(project)[:20])):
        raise NotFound(f"No feature is in flight. For another run, name it: {cards}.")
    if not flying:
        raise NotFound('No feature is in flight. Start one: `flowplan discovery-plan "..."`.')
    return standing(project, flying[0].feature)


def last_delivered(project: Project, text: str | None) -> Standing:
    """The feature named, or else the one that this clone delivered last."""
    if text:
        return named(project, text)
    delivered = [
        one
        for one in (*everything(project), *errands(project))
        # What was played in the background is not what the user last did.
        if any(s.deliveries and not (s.errand and s.errand.apart) for s in one.run.history)
    ]
    if not delivered:
        raise NotFound("This clone has delivered nothing yet. See `flowplan status`.")
    latest = max(delivered, key=lambda one: (one.run.folder / "journal.jsonl").stat().st_mtime)
    return standing(project, latest.feature)
