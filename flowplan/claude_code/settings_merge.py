"""Adds flowplan's entries to Claude Code's settings, and takes them out again. No I/O."""

import copy
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

HOOK_PROGRAM = "flowplan-hook"

Json = dict[str, Any]
# [keys, value]. A list value stands for its one item; an empty list or table, for itself.
Addition = list[Any]


class Misshapen(ValueError):
    """The settings hold something else where a table or a list belongs."""


@dataclass
class Merged:
    settings: Json
    added: list[Addition]  # What is flowplan's to take out again. Hooks are known by their program.
    kept: dict[str, object] = field(default_factory=dict)  # The user's value won: the wanted one.


def merge(
    settings: Json, wanted: Json, earlier: Sequence[Addition], beneath: Sequence[Json] = ()
) -> Merged:
    """Leave exactly `wanted` of flowplan's in the settings; with nothing wanted, none of it.

    `beneath` are the user's other settings files, whose values these would override.
    """
    result = Merged(copy.deepcopy(settings), list(earlier))
    entries = list(_entries(wanted))
    _drop_other_hooks(result.settings, wanted)
    for addition in reversed(earlier):  # Contents before what holds them.
        keys = addition[0]
        holds_wanted = _is_empty(addition[1]) and any(k[: len(keys)] == keys for k, _ in entries)
        if addition not in entries and not holds_wanted:
            _withdraw(result.settings, *addition)
            result.added.remove(addition)
    for keys, value in entries:
        own = [
            v for layer in (result.settings, *beneath) if (v := value_at(layer, keys)) is not None
        ]
        if not isinstance(value, list) and own and own[0] != value:
            result.kept[".".join(keys)] = value
        else:
            _add(result, keys, value)
    return result


def value_at(settings: object, keys: Sequence[str]) -> Any:
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def render(settings: Json, like: str) -> str:
    """As JSON, with the indent and line endings of the text it replaces."""
    second_line = like.partition("\n")[2]
    indent = second_line[: len(second_line) - len(second_line.lstrip(" \t"))] or "  "
    text = json.dumps(settings, indent=indent, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n") if "\r\n" in like else text


def _entries(wanted: Json, above: Sequence[str] = ()) -> Iterator[Addition]:
    for key, value in wanted.items():
        keys = [*above, key]
        if isinstance(value, dict):
            yield from _entries(value, keys)
        elif isinstance(value, list):
            yield from ([keys, [item]] for item in value)
        else:
            yield [keys, value]


def _add(result: Merged, keys: list[str], value: Any) -> None:
    def ensure(table: Json, keys: list[str], default: Any) -> Any:
        if keys[-1] not in table:
            table[keys[-1]] = copy.copy(default)
            note([keys, default])
        if type(table[keys[-1]]) is not type(default):
            raise Misshapen(f"{'.'.join(keys)} is not what Claude Code expects there")
        return table[keys[-1]]

    def note(addition: Addition) -> None:
        if addition not in result.added:
            result.added.append(addition)

    table = result.settings
    for depth in range(1, len(keys)):
        table = ensure(table, keys[:depth], {})
    if not isinstance(value, list):
        ensure(table, keys, value)
    elif value[0] not in (items := ensure(table, keys, [])):
        items += copy.deepcopy(value)
        note([keys, value])


def _withdraw(settings: Json, keys: list[str], value: Any) -> None:
    """Only if it is still as flowplan wrote it."""
    present = value_at(settings, keys)
    if isinstance(value, list) and value:
        if isinstance(present, list) and value[0] in present:
            present.remove(value[0])
    elif present == value:
        del value_at(settings, keys[:-1])[keys[-1]]


def _drop_other_hooks(settings: Json, wanted: Json) -> None:
    """Hooks of another flowplan install. Left in, they would run twice, or fail and block."""
    events = settings.get("hooks")
    for event, groups in events.items() if isinstance(events, dict) else ():
        current = value_at(wanted, ["hooks", event]) or []
        for group in list(groups) if isinstance(groups, list) else ():
            hooks = value_at(group, ["hooks"])
            if group not in current and isinstance(hooks, list) and any(map(_is_ours, hooks)):
                hooks[:] = [hook for hook in hooks if not _is_ours(hook)]
                if not hooks:
                    groups.remove(group)


def _is_ours(hook: object) -> bool:
    return str(value_at(hook, ["command"])).rstrip("'").endswith(f"/{HOOK_PROGRAM}")


def _is_empty(value: object) -> bool:
    return value in ({}, [])
