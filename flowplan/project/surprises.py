"""Turns any exception into one or two lines that a user can act on."""

import errno
import tempfile
import traceback

from flowplan.project.errors import FlowError


def explained(error: Exception) -> FlowError:
    if isinstance(error, FlowError):
        return error
    if isinstance(error, OSError):
        fix = "Free some space" if error.errno == errno.ENOSPC else "Fix that"
        return FlowError(f"{error}. {fix}, and the same command carries on.")
    with tempfile.NamedTemporaryFile("w", prefix="flowplan-", suffix=".log", delete=False) as log:
        traceback.print_exception(error, file=log)
    return FlowError(f"flowplan has a bug: {error!r}. Please report it, with {log.name}.")
