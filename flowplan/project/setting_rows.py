"""Each setting as a person sees it: what it means, what it is, and who made it so."""

import json
from typing import Any, NamedTuple, get_args

from flowplan.project.layout import Project
from flowplan.project.secrets import Masker
from flowplan.project.setting_keys import Settings
from flowplan.project.setting_meanings import GROUPS
from flowplan.project.settings import load_settings, personal_settings, shared_settings


class Row(NamedTuple):
    """Values are masked, spelt as they would be typed, and empty where there is none."""

    key: str
    meaning: str
    value: str  # The one in force.
    default: str
    shared: str
    local: str
    choices: tuple[str, ...]
    masked: bool

    @property
    def origin(self) -> str:
        """`implied` is for commit, push and pr, which follow each other."""
        if self.value != (self.local or self.shared or self.default):
            return "implied"
        return "local" if self.local else "shared" if self.shared else "default"


def groups(project: Project) -> dict[str, list[Row]]:
    masker = Masker(project)
    layers = (
        load_settings(project).flat(),
        Settings().flat(),
        shared_settings(project),
        personal_settings(project),
    )

    def row(key: str, meaning: str) -> Row:
        plain = [_spelt(layer.get(key)) for layer in layers]
        value, default, shared, local = map(masker.mask, plain)
        return Row(key, meaning, value, default, shared, local, _choices(key), value != plain[0])

    return {name: [row(*pair) for pair in keys.items()] for name, keys in GROUPS.items()}


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _choices(key: str) -> tuple[str, ...]:
    kind = field.annotation if (field := Settings.model_fields.get(key)) else None
    words = tuple(word for word in get_args(kind) if isinstance(word, str))
    return ("true", "false") if kind is bool else words
