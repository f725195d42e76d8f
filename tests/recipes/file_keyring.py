"""A keyring in the sandbox's `$OUTSIDE`."""

import os
from pathlib import Path

from keyring.backend import KeyringBackend
from keyring.errors import PasswordDeleteError


class FileKeyring(KeyringBackend):
    priority = 0

    def _file(self, service, name):
        return Path(os.environ["OUTSIDE"], f"{service}-{name.encode().hex()}")

    def get_password(self, service, name):
        file = self._file(service, name)
        return file.read_text() if file.exists() else None

    def set_password(self, service, name, value):
        self._file(service, name).write_text(value)

    def delete_password(self, service, name):
        if not self._file(service, name).exists():
            raise PasswordDeleteError(name)
        self._file(service, name).unlink()
