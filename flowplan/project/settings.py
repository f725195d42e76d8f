"""Reading and changing settings: the team's `flow/.flowconfig`, under this clone's own."""

from pathlib import Path
from typing import NamedTuple

from flowplan.project.errors import BadInput
from flowplan.project.files import read_text, write_atomic
from flowplan.project.flowconfig import Entry, Flowconfig
from flowplan.project.layout import Project
from flowplan.project.locks import locked
from flowplan.project.secrets import find_secrets
from flowplan.project.setting_keys import LISTS, Settings, checked_value, known_key, nearest_key
from flowplan.project.wording import few

__all__ = ["Settings", "change_settings", "load_settings", "parse_settings", "personal_settings"]

_SIZE_LIMIT = 100_000


class _Reading(NamedTuple):
    values: dict[str, object]
    foreign: list[str]  # Other tools' keys.
    problems: list[str]


def load_settings(project: Project) -> Settings:
    shared = _read_file(project, project.settings_file)
    personal = _read_file(project, _personal_file(project))
    warnings = _warn_of(list(dict.fromkeys(shared.foreign + personal.foreign)))
    return Settings.from_flat(shared.values | personal.values, warnings)


def parse_settings(text: str, name: str) -> dict[str, object]:
    """The values that a file sets, as `Settings.flat` spells them. `name` is for errors."""
    return _read_strictly(text, name).values


def shared_settings(project: Project) -> dict[str, object]:
    return _read_file(project, project.settings_file).values


def personal_settings(project: Project) -> dict[str, object]:
    return _read_file(project, _personal_file(project)).values


def change_settings(
    project: Project, assignments: list[str], unset: list[str], reset: bool, local: bool
) -> dict[str, object]:
    """Apply every change or none, and return the values that were set. `key=` unsets."""
    wanted = _parse_assignments(assignments)
    if not local:
        _refuse_secrets(wanted, project)
    path = _personal_file(project) if local else project.settings_file
    name = project.show(path)
    with locked(project.state / "flowconfig.lock"):
        before = _text_of(path)
        config = Flowconfig(before, name)
        old_problems = _read(config, name).problems
        for key in _keys_to_reset(config) if reset else []:
            _put(config, key, None)
        for typed in unset:
            _put(config, typed if _entries_for(config, typed) else _our_key(typed), None)
        for key, value in wanted.items():
            _put(config, key, value)
        # A broken file may be mended one line at a time, but not built upon.
        problems = _read(config, name).problems
        if problems and len(problems) >= len(old_problems):
            raise BadInput((old_problems or problems)[0])
        if config.text != before:
            write_atomic(path, config.text)
    return {key: value for key, value in wanted.items() if value is not None}


def _personal_file(project: Project) -> Path:
    return project.state / "flowconfig"


def _text_of(path: Path) -> str:
    return read_text(path, _SIZE_LIMIT) if path.exists() else ""


def _read_file(project: Project, path: Path) -> _Reading:
    return _read_strictly(_text_of(path), project.show(path))


def _read_strictly(text: str, name: str) -> _Reading:
    reading = _read(Flowconfig(text, name), name)
    if reading.problems:
        raise BadInput(reading.problems[0])
    return reading


def _read(config: Flowconfig, name: str) -> _Reading:
    values: dict[str, object] = {}
    first_lines: dict[str, int] = {}
    foreign, problems = [], []
    for entry in config.entries():
        line = entry.start + 1
        try:
            key = _key_of(entry)
            if key is None:
                foreign.append(entry.key)
                continue
            value = checked_value(key, entry.read(many=key in LISTS))
            if values.setdefault(key, value) != value:
                raise ValueError(f"{key} has another value on line {first_lines[key]}. Keep one.")
            first_lines.setdefault(key, line)
        except ValueError as problem:
            problems.append(f"{name}, line {line}: {problem}")
    return _Reading({k: v for k, v in values.items() if v is not None}, foreign, problems)


def _key_of(entry: Entry) -> str | None:
    """Our name for the entry, or None if it is another tool's."""
    if key := known_key(entry.key):
        return key
    # Ignoring a setting that slid under `commands:` could turn off what the user turned on.
    if entry.nested and (outer := known_key(entry.key.partition(".")[2])):
        raise ValueError(f"{outer} is indented under commands. Start it at the margin.")
    if meant := nearest_key(entry.key):
        raise ValueError(f"{entry.key} is not a setting. Did you mean {meant}?")
    return None


def _warn_of(foreign: list[str]) -> tuple[str, ...]:
    if not foreign:
        return ()
    names = few(foreign, 10)
    return (f"Ignored in the settings file, since flowplan has no such keys: {names}.",)


def _our_key(typed: str) -> str:
    if key := known_key(typed):
        return key
    meant = nearest_key(typed, cutoff=0.6)
    advice = f"Did you mean {meant}?" if meant else "`flowplan config` lists them."
    raise BadInput(f"{typed.strip()[:60]!r} is not a setting. {advice}")


def _parse_assignments(assignments: list[str]) -> dict[str, object]:
    wanted: dict[str, object] = {}
    for assignment in assignments:
        typed, equals, text = assignment.partition("=")
        key = _our_key(typed)
        if not equals:
            raise BadInput(f"{key} needs a value. Write {key}=VALUE, with no spaces around the =.")
        # A command is taken as it is: its quotes and its `#` are the shell's.
        as_typed = Entry(key, 0, 1, "", text.strip(), "")
        try:
            raw = text if key.startswith("commands.") else as_typed.read(key in LISTS)
            value = checked_value(key, None if text in ('""', "''") else raw)
        except ValueError as problem:
            raise BadInput(str(problem)) from None
        if wanted.setdefault(key, value) != value:
            raise BadInput(f"{key} is given two values. Keep one.")
    return wanted


def _refuse_secrets(wanted: dict[str, object], project: Project) -> None:
    for key, value in wanted.items():
        if isinstance(value, str) and (kinds := find_secrets(value, project)):
            raise BadInput(
                f"{key} seems to hold a credential ({kinds[0]}), and flow/.flowconfig is shared. "
                "Add --local to keep it in this clone, or read it from an environment variable."
            )


def _keys_to_reset(config: Flowconfig) -> list[str]:
    return [e.key for e in config.entries() if known_key(e.key) or nearest_key(e.key)]


def _entries_for(config: Flowconfig, typed: str) -> list[Entry]:
    def identity(key: str) -> str:
        return known_key(key) or key.lower()

    return [entry for entry in config.entries() if identity(entry.key) == identity(typed)]


def _put(config: Flowconfig, key: str, value: object) -> None:
    """Leave exactly one entry for the key, or none if `value` is None."""
    entries = _entries_for(config, key)
    for entry in reversed(entries if value is None else entries[1:]):
        config.remove(entry)
    if value is not None and entries:
        config.replace(entries[0], value)
    elif value is not None:
        config.add(key, value)
