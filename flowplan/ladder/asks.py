"""What a feature asks of a person, as plain data for a page. Looking needs no network."""

from dataclasses import asdict
from typing import Any, NamedTuple

from flowplan.documents import waves
from flowplan.executor.proposal import Proposal
from flowplan.ladder import answering, notes
from flowplan.ladder.answering import AuthorQuestion, PhaseQuestions
from flowplan.ladder.proofs import Standing
from flowplan.project.secrets import Masker


class Ask(NamedTuple):
    kind: str  # plan, manual, blocked, command, author or publish
    phase: str
    text: str
    seen: str  # An answer must quote it.
    facts: Any  # What each kind has to show besides.

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("kind", "phase", "text", "seen")}


def asks(one: Standing) -> list[Ask]:
    """Secrets are masked."""
    remembered, masker = notes.read(one.run), Masker(one.project)
    earlier = remembered.get("question") or one.questions or one.next == "execute-plan"
    if remembered.get("publishing") and remembered.get("paused_on") and not earlier:
        return [of_publication(remembered["paused_on"])]
    match waiting := answering.waiting(one):
        case None:
            return []
        case PhaseQuestions():
            return [_of_phase(one, phase_id, masker) for phase_id in waiting.questions]
        case AuthorQuestion():
            text, facts = masker.mask(waiting.question), {"output": waiting.assignment.output}
            return [Ask("author", "", text, answering.digest(waiting), facts)]
        case Proposal():
            return [of_proposal(waiting)]
    return [of_publication(waiting.shown())]


def _of_phase(one: Standing, phase_id: str, masker: Masker) -> Ask:
    state, question = one.run.state, one.questions[phase_id]
    seen = answering.digest(PhaseQuestions(one, {phase_id: question}))
    facts = {"title": state.phase(phase_id).title, "worktree": state.progress[phase_id].worktree}
    return Ask(question.kind, phase_id, masker.mask(question.text), seen, masker.mask_all(facts))


def of_publication(shown: dict[str, Any]) -> Ask:
    text = f"Publish to {shown['remote']}/{shown['branch']} ({shown['risk']['level']} risk)."
    return Ask("publish", "", text, shown["seen"], shown)


def of_proposal(proposal: Proposal) -> Ask:
    plan, settings, terms = proposal.plan, proposal.settings, proposal.terms()
    needs = waves.dependencies(plan)
    phases = [
        asdict(phase)
        | {"wave": number, "needs": needs[phase.id], "outcome": proposal.outcome(phase.id)}
        for number, wave in enumerate(terms.pop("waves"), 1)
        for phase in wave
    ]
    facts = terms | {
        "file": proposal.plan_file,
        "title": plan.title,
        "intent": plan.intent,
        "change": plan.change,
        "phases": phases,
        "ticked": sorted(proposal.ticked),
        "inherited": proposal.inherited,
        "differences": [difference.text for difference in proposal.differences],
        "pulled": proposal.pulled,
        "ignored": proposal.ignored if settings.thread_worktrees else [],
        "in_place": not settings.thread_worktrees,
        "to_send": proposal.to_send,
        "workers": settings.temporal_address,
        "remote": settings.remote,
        "push": settings.push,
        "pr": settings.pr,
        "notes": proposal.notes,
    }
    shown = Masker(proposal.run.project).mask_all(facts)
    return Ask("plan", "", proposal.text(advised=False), answering.digest(proposal), shown)
