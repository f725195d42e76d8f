"""What a run needs from outside its files: secrets and a person's answers."""

import threading
from pathlib import Path
from typing import Protocol

from flowplan.project.errors import NotFound, NotSignedIn, Paused, ServiceDown
from flowplan.project.secrets import Masker
from flowplan.recipes.jobs import Job
from flowplan.recipes.models import Param
from flowplan.recipes.variables import looks_secret, read_env_file


class Person(Protocol):
    def ask(self, question: str, *, secret: bool) -> str: ...

    def confirm(self, question: str) -> bool: ...


class Supplies:
    """Whatever it hands out that may be secret, it first tells the masker."""

    def __init__(self, job: Job, masker: Masker, person: Person | None = None) -> None:
        self._job, self._person = job, person
        self._values: dict[tuple[str, str], str] = {}
        self._lock = threading.RLock()
        self._defaults = job.setting(Path()).given
        self.use(masker)

    def use(self, masker: Masker) -> None:
        self._masker, job = masker, self._job
        for name, value in (*job.from_files.items(), *job.seen):
            masker.hide_variable(name, value)
        for name, value in (*self._defaults.items(), *job.named):
            self.notice(name, value)
        for (secret, name), value in self._values.items():
            self.notice(name, value, secret=bool(secret))

    def notice(self, name: str, value: str, *, secret: bool = False) -> None:
        with self._lock:
            for spelling in {value, value.replace("'", "'\"'\"'")}:  # As a recorded command has it.
                if secret:
                    self._masker.hide(spelling)
                elif looks_secret(name):
                    self._masker.hide_variable(name, spelling)

    def gather(self) -> None:
        """Before anything runs. What only a conditional step needs may never be needed."""
        for param, sure in self._job.needs:
            if sure or param.prompt and self._person:
                self.asked(param)

    def asked(self, param: Param) -> str:
        name = param.env_key or param.output_file
        with self._lock:
            if (key := (param.secret_ref, name)) not in self._values:
                source = self._secret if param.secret_ref else self._answer
                given = self._job.params.get(name)
                self._values[key] = source(param, name) if given is None else given
                self.notice(name, self._values[key], secret=bool(param.secret_ref))
            return self._values[key]

    def env_file(self, path: Path, key: str) -> dict[str, str]:
        values = read_env_file(path)
        with self._lock:
            for name, value in values.items():
                self._masker.hide_variable(name, value)
        if key and key not in values:
            raise NotFound(f"{path} does not set {key}. Add it there.")
        return {key: values[key]} if key else values

    def _answer(self, param: Param, name: str) -> str:
        if name in self._defaults:
            return self._defaults[name]
        if not self._person and param.text:
            return param.text
        if not self._person:
            raise Paused(
                f"The recipe asks {param.prompt!r}, and nobody is at a keyboard.\n"
                f"Give the answer as a param: --param {name}=VALUE."
            )
        question = f"{param.prompt} [{param.text}]" if param.text else param.prompt
        return self._person.ask(question, secret=looks_secret(name)) or param.text or ""

    def _secret(self, param: Param, name: str) -> str:
        from flowplan.recipes import vault

        ref = param.secret_ref
        advice = (
            f"Store it with `flowplan secret set {ref}`, or set {name} in the workspace's .env."
        )
        try:
            if (stored := vault.fetch(ref)) is not None:
                return stored
        except ServiceDown as error:
            advice = f"{str(error).partition('. ')[0]}. Set {name} in the workspace's .env."
        if value := self._defaults.get(name):
            return value
        raise NotSignedIn(f"The secret {ref} is missing.\n{advice}")
