"""Secrets in the operating system's keyring."""

from collections.abc import Iterator
from contextlib import contextmanager

import keyring
from keyring.errors import NoKeyringError, PasswordDeleteError

from flowplan.project.errors import BadInput, NotFound, ServiceDown

SERVICE = "flowplan"


def fetch(name: str) -> str | None:
    with _keyring():
        return keyring.get_password(SERVICE, name)


def store(name: str, value: str) -> None:
    if not value:
        raise BadInput("The secret is empty, so nothing was stored. Type it, or pipe it in.")
    with _keyring():
        keyring.set_password(SERVICE, name, value)


def remove(name: str) -> None:
    with _keyring():
        try:
            keyring.delete_password(SERVICE, name)
        except PasswordDeleteError:
            raise NotFound(f"The keyring has no secret called {name}. Check the name.") from None


@contextmanager
def _keyring() -> Iterator[None]:
    try:
        yield
    except NotFound:
        raise
    except Exception as error:  # Each backend has errors of its own.
        cause = "This machine has no keyring"
        if not isinstance(error, NoKeyringError):
            cause = f"The keyring cannot be used ({type(error).__name__})"
        raise ServiceDown(f"{cause}. Put the secret in the workspace's .env instead.") from None
