"""Expected failures. Each kind has its exit code, and each message names the next step."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    NOT_SIGNED_IN = 3
    NOT_FOUND = 4
    REFUSED = 5
    CONFLICT = 6
    LIMIT = 7
    SERVICE_DOWN = 8
    PAUSED = 9


class FlowError(Exception):
    code = Exit.FAILED

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.facts: dict[str, object] = {}  # What was done before it, for --json.


class BadInput(FlowError):
    code = Exit.BAD_INPUT


class NotSignedIn(FlowError):
    code = Exit.NOT_SIGNED_IN


class NotFound(FlowError):
    code = Exit.NOT_FOUND


class Refused(FlowError):
    code = Exit.REFUSED


class Conflict(FlowError):
    code = Exit.CONFLICT


class LimitReached(FlowError):
    code = Exit.LIMIT


class ServiceDown(FlowError):
    code = Exit.SERVICE_DOWN


class Paused(FlowError):
    code = Exit.PAUSED
