"""Carries out the policy's decisions: asks the person, and notes in the reply what was not run."""

from flowplan.agents.permissions import Decision
from flowplan.agents.turn import Reply, Request

_ALLOWED = Decision("allow", "The user allowed it.")
_DECLINED = "The user declined this. Do not try another route to it; carry on without it."
_NOBODY_THERE = (
    "This needs the user's permission, and nobody is there to give it. "
    "Carry on without it, and say in your reply what you could not do."
)
_HELD = "It now waits for the user's approval. Do not work around it: end your turn."


class Desk:
    """Serves one turn.

    Asking the person blocks the turn's event loop on purpose. The loop serves this turn alone,
    and parallel tool calls then ask one at a time.
    """

    def __init__(self, request: Request, reply: Reply) -> None:
        self.request = request
        self.reply = reply

    def settle(self, decision: Decision, what: str) -> Decision:
        """Comes to "allow" or "deny", unless the policy had no opinion."""
        match decision.action:
            case "ask" if self.request.person:
                return self.prompt(what, decision.reason)
            case "ask":
                self.reply.held = self.reply.held or what
                return Decision("deny", f"{decision.reason} {_HELD}")
            case "hand_back":
                _note(self.reply.handed_back, what)
                return Decision("deny", decision.reason)
        return decision

    def prompt(self, what: str, reason: str = "") -> Decision:
        """Allowed only on a person's word."""
        person = self.request.person
        lines = ("The agent asks to run:", *(f"  {line}" for line in what.splitlines()), reason)
        if person and person.confirm("\n".join(lines).rstrip() + "\nAllow it?"):
            return _ALLOWED
        _note(self.reply.denied, what)
        return Decision("deny", _DECLINED if person else _NOBODY_THERE)

    def announce(self, what: str) -> None:
        what = what.replace(f"{self.request.folder}/", "")
        self.request.on_activity(what.strip().partition("\n")[0])


def _note(listed: list[str], what: str) -> None:
    if what not in listed:
        listed.append(what)
