"""What went wrong with an agent, as an error that names the next step."""

import json
import re

from acp import RequestError

from flowplan.agents.turn import quoted_cause
from flowplan.project.errors import BadInput, FlowError, LimitReached, NotSignedIn, ServiceDown

# The protocol has codes for these, but most agents pass on their vendor's words instead.
_SIGNED_OUT = re.compile(
    r"\b401\b|authenticat|unauthori[sz]ed|api.?key|(log|sign)(ged|ed)?[ -]?in\b", re.I
)
_OUT_OF_QUOTA = re.compile(
    r"\b(402|429)\b|quota|(rate|usage).?limit|too many requests|credit|resource.exhausted", re.I
)
_DOWN = re.compile(
    r"\b5(00|02|03|04|29)\b|overloaded|unavailable|ECONN|ENOTFOUND|fetch failed|"
    r"(cannot|unable to) connect",
    re.I,
)
_AUTH_REQUIRED, _QUOTA_EXCEEDED, _OVERLOADED = -32000, -32003, -32004
_STOPS = {
    "refusal": "The agent's model refused the task.\nReword it, or choose another model.",
    "max_tokens": "The agent ran into its model's token limit.\n"
    "Run this again to carry on; if it repeats, split the work or choose a larger model.",
    "max_turn_requests": "The agent ran into its own limit on requests in one turn.\n"
    "Run this again to carry on, or raise that limit in its settings.",
    "cancelled": "The agent was interrupted. Run this again to carry on.",
}


def of_stop(reason: object) -> FlowError | None:
    if reason == "end_turn":
        return None
    unknown = (
        f"The agent stopped for an unknown reason ({quoted_cause(str(reason))}). Run this again."
    )
    return FlowError(_STOPS.get(str(reason), unknown))


def of_request(error: RequestError) -> FlowError:
    data = error.data if isinstance(error.data, str) else json.dumps(error.data)
    return of_words(f"{error} {data}" if error.data else str(error), error.code)


def of_words(words: str, code: int = 0) -> FlowError:
    said, found_in = quoted_cause(words), f"{code} {words}"
    if code == _QUOTA_EXCEEDED or _OUT_OF_QUOTA.search(found_in):
        return LimitReached(
            f"The agent's usage limit is reached: {said}\n"
            "Wait for it to reset or add credit, then run this again."
        )
    if code == _AUTH_REQUIRED or _SIGNED_OUT.search(found_in):
        return NotSignedIn(
            f"The agent is not signed in, or its key was refused: {said}\n"
            "Start it by itself and sign in, or set its API key. Then run this again."
        )
    if code == _OVERLOADED or _DOWN.search(found_in):
        return ServiceDown(
            f"The agent's model is not answering: {said}\n"
            "Check the connection, and run this again in a few minutes."
        )
    return FlowError(f"The agent could not finish its turn: {said}\nFix that and run this again.")


def of_start(setting: str, what: str, said: str) -> FlowError:
    """No phase is to blame, and the next would fare no better."""
    if _SIGNED_OUT.search(said[-400:]):
        return of_words(said[-400:], _AUTH_REQUIRED)
    return BadInput(
        f"{setting} {_with_words(what, said)}\nIt must start an agent that speaks ACP, such as "
        f"`gemini --acp`. Correct it with `flowplan config {setting}=...`."
    )


def of_exit(what: str, said: str) -> FlowError:
    return FlowError(f"The agent {_with_words(what, said)}\nRun this again to carry on.")


def unasked(subject: str) -> FlowError:
    return BadInput(
        f"The agent did this without asking, and the guard would have stopped it: "
        f"{quoted_cause(subject)}\nLook at what it did. Then make its settings ask before commands "
        "and edits, and run this again."
    )


def _with_words(what: str, said: str) -> str:
    return f"{what}: {' '.join(said.split())[-400:]}" if said.strip() else f"{what}."
