"""Programs that only some tests need."""

import os

import pytest


def need(found, what):
    """`found`, or else a skip. In CI nothing skips."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {what}.")
    return found
