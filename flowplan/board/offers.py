"""Which cards a play or a turn takes, and the run that it proposes for them."""

import shlex

from flowplan.board import card_plans, questions, rework, settling, verdicts, views
from flowplan.board.card import FEATURE, Card
from flowplan.board.card_plans import TURN, Facts
from flowplan.board.chores import Reading
from flowplan.board.draft import Draft
from flowplan.board.steps import Job, Offer
from flowplan.board.store import Store
from flowplan.executor.proposal import Proposal
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL, Errand
from flowplan.ladder import answering
from flowplan.project.errors import Conflict, Refused
from flowplan.project.settings import Settings, load_settings
from flowplan.project.templates import fenced


def require_task(card: Card) -> None:
    if card.source == FEATURE or card.kind != "task":
        step = "flowplan status" if card.source == FEATURE else "flowplan board decisions"
        raise Refused(f"{card.name} is no task, so it cannot be played. See `{step}`.")
    if card.source and not card.file:
        raise Conflict(f"The TODO.md of {card.name} is not in this checkout. Fetch its branch.")


def playable(store: Store, card: Card, run: Run) -> Reading:
    require_task(card)
    if feature := card.feature:
        raise Refused(f"{card.name} was promoted. `flowplan status {feature}` says what is next.")
    if card.id in in_turn(store):
        raise Conflict(
            f"{card.name} is part of an unfinished turn. Carry on with `flowplan board turn`, "
            f"or drop that with `flowplan abandon {TURN}`."
        )
    one = card_plans.reading_of(store, card)
    if card.progress == "open" and not one.chores:
        if not run.unfinished:
            raise Conflict(
                f"{card.name} has no open BOT item. Add one with `flowplan board append`."
            )
        if not run.state.finished("1"):
            raise Conflict(
                f"{card.name} has no open BOT item left. `flowplan abandon {run.feature}` drops "
                "its run."
            )
    return one


def in_turn(store: Store) -> set[str]:
    run = Run(store.project, TURN)
    if not (run.unfinished or settling.is_owed(run)):
        return set()
    return Facts.of(run.state).cards.keys() - settling.finished_cards(run)


def answer_on(store: Store, card: Card, words: str, *, apart: bool) -> str:
    """What has been said on the card, or in comments, since a play put this question."""
    if card.blocked_for and card.blocked_for != questions.ASKS + words:
        return ""
    events = store.index.events(card=card.id)
    put = [at for at, e in enumerate(events) if e.get("text") == questions.ASKS + words]
    if not put:
        return ""
    said = [event["text"] for event in events[put[-1] :] if event["kind"] == "commented"]
    text = views.text_of(store, card)
    if words in text or not (apart and card.file):  # `work` writes in no file of the user's.
        said.append(questions.answer_to(text, words))
    return "\n".join(filter(None, said))


def take_answers(store: Store, board: Draft, run: Run) -> None:
    """A card can answer a question, but never allow a command."""
    facts, apart = Facts.of(run.state), bool(run.errand and run.errand.apart)
    for phase_id, progress in run.state.progress.items():
        if not ((question := progress.question) and question.kind == "blocked"):
            continue
        words = verdicts.asked(question.text, store.masker)
        own = [key for key, played in facts.cards.items() if phase_id in (played.phase, FINAL)]
        cards = filter(None, map(board.cards.get, own))
        if said := "\n".join(
            filter(None, (answer_on(store, c, words, apart=apart) for c in cards))
        ):
            message = f"{questions.FROM_THE_CARD}\n{fenced(said)}"
            run.note("answered", phase=phase_id, question=question.text, yes=True, message=message)


def offer(store: Store, board: Draft, job: Job, facts: Facts, cards: list[Reading]) -> Offer:
    run = Run(store.project, job.feature)
    apart = run.errand.apart if run.unfinished and run.errand else job.verb == "work"
    settings = _settings(run, job, apart=apart)
    if job.verb != "turn" and not run.unfinished and settings.thread_worktrees:
        branch = rework.branch_to_build_on(store, run, cards[0].card, settings.remote)
        if branch:
            settings = settings.model_copy(update={"worktree_start": f"branch:{branch}"})
    plan = card_plans.build(store, run, facts, {one.card.id: one for one in cards})
    if facts.serial:
        settings = settings.model_copy(update={"max_parallel": 1})
    command = "board turn" if job.verb == "turn" else f"board play {shlex.quote(job.card)}"
    command += f" --as {shlex.quote(job.name)}" * bool(job.name)
    papers = [played.file for played in facts.cards.values() if played.file]
    errand = Errand(command, papers, apart, facts.as_data())
    proposal = Proposal(run, settings, plan, skip=list(job.skip), errand=errand)
    skipped = {p.id for p in plan.phases if p.id in job.skip or proposal.outcome(p.id) == "skipped"}
    job.taking = [one.card.id for one in cards if facts.cards[one.card.id].phase not in skipped]
    job.along = list(facts.cards)
    try:
        settling.take(board, job)  # On this copy, so no one is asked about a card that is taken.
    except Conflict as error:
        way = f"\n`flowplan abandon {run.feature}` drops the run." * run.unfinished
        raise Conflict(f"{error}{way}") from None
    checks = {task.verify for phase in plan.phases for task in phase.tasks}
    if job.seen is not None:
        if [one.version for one in cards] != [job.seen]:
            raise Conflict(answering.CHANGED)
        checks -= {chore.verify for chore in cards[0].chores}
    return Offer(
        proposal, card_plans.asking_approves(run, settings, checks) and not proposal.pulled
    )


def _settings(run: Run, job: Job, *, apart: bool) -> Settings:
    settings = load_settings(run.project)
    changes: dict[str, object] = {"commit": True, "thread_worktrees": True} if apart else {}
    if job.budget is not None:
        changes["budget_usd"] = min(run.spent + job.budget, settings.budget_usd or float("inf"))
    return settings.model_copy(update=changes)
