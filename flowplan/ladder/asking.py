"""The questions that the ladder puts to a person at a terminal."""

from flowplan.agents.turn import Person
from flowplan.executor.proposal import Proposal
from flowplan.executor.state import Question

APPROVE, SKIP, SEND_BACK, LATER = "Approve", "Skip a phase", "Comment and send it back", "Not now"
_REJECT = "Reject"


def choose(person: Person, question: str, options: list[str]) -> str:
    """Yes is the first option and Enter the last. Other words are never taken for an answer."""
    while True:
        said = person.ask(question, options).lower()
        if said in ("", "n", "no", "q"):
            return options[-1]
        if said in ("y", "yes"):
            return options[0]
        if fitting := [option for option in options if option.lower().startswith(said)]:
            return fitting[0]
        question = "Type one of these numbers."


def about_plan(person: Person, proposal: Proposal) -> str:
    plan_options = [SKIP] * (len(proposal.plan.phases) > 1) + [SEND_BACK]
    options = [APPROVE, *(plan_options if proposal.plan_file else []), LATER]
    return choose(person, "Run these phases and their checks?", options)


def phase_to_skip(person: Person, proposal: Proposal) -> list[str]:
    """By its id: a numbered menu of phases that have numbers of their own would mislead."""
    ids = [phase.id for phase in proposal.plan.phases if proposal.outcome(phase.id) != "done"]
    while said := person.ask(f"Skip which phase ({', '.join(ids)})? Enter for none.", []):
        if chosen := [key for key in ids if said.lower() in (key.lower(), f"phase {key}".lower())]:
            return chosen
    return []


def about_phase(person: Person, text: str, question: Question) -> tuple[bool, str] | None:
    """Yes or no, and words for the agent. None leaves the phase waiting."""
    if question.kind == "blocked":
        said = in_own_words(person, text)
        return (True, said) if said else None
    choice = choose(person, text, [APPROVE, _REJECT, LATER])
    if choice == _REJECT and question.kind == "manual":
        return False, person.ask("What should the agent put right? Enter fails the phase.", [])
    return None if choice == LATER else (choice == APPROVE, "")


def in_own_words(person: Person, text: str) -> str:
    return person.ask(f"{text}\nType your answer, or press Enter to leave it for later.", [])
