"""A mistyped command must not be taken for a feature request, and start autopilot."""

import difflib
import re

from flowplan.project.setting_keys import nearest_key

_VERBS = ("status", "help", "reset", "unset", "approve", "reject", "publish", "abandon", "undo")
_ALIASES = {
    **dict.fromkeys(("config", "settings", "list", "show", "state", "cost", "agents"), "status"),
    **dict.fromkeys(("stop", "cancel"), "abandon"),
    "yes": "approve",
    "no": "reject",
}
_VALUE = re.compile(r"true|false|on|off|yes|no|[\d.]+", re.IGNORECASE)


def suggestion(text: str, features: list[str], *, slash: bool) -> str | None:
    """The command that was probably meant, if the text is not a request or a feature."""
    words = re.sub(r"(?<=\S)\s*[:=]\s+|\s+=\s*|=", " ", text.strip()).split()
    if words[:1] in (["set"], ["config"]) and len(words) == 3:
        words = words[1:]
    if not words or text.strip() in features:
        return None
    first, rest = words[0].lower().lstrip("-/"), words[1:]
    close = difflib.get_close_matches(first, [*_VERBS, *_ALIASES], 1, 0.8)
    flagged = bool(rest) and all(word in features or word.startswith("-") for word in rest[:2])
    key = nearest_key(first)
    if close and (not rest or flagged or (close[0] == "unset" and len(rest) == 1)):
        verb = _ALIASES.get(close[0], close[0])
        terminal = {"help": "--help", "reset": "config --reset", "unset": "config --unset"}
        command = f"/flow -{verb}" if slash else f"flowplan {terminal.get(verb, verb)}"
        return " ".join([command, *rest])
    if key and len(rest) <= 1 and (key == first or not rest or _VALUE.fullmatch(rest[0])):
        return f"{'/flow' if slash else 'flowplan config'} {key}={rest[0] if rest else 'VALUE'}"
    return None
