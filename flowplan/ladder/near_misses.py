"""A mistyped command must not be taken for a feature request, and start autopilot."""

import difflib
import re
import shlex

from flowplan.project.setting_keys import known_key, nearest_key

_VERBS = (
    *("status", "help", "reset", "unset", "cost", "agents"),
    *("approve", "reject", "publish", "abandon", "undo"),
)
_STAGES = ("discovery-plan", "create-plan", "execute-plan", "review-code", "resume-work")
_ALIASES = {
    **dict.fromkeys(("config", "settings", "list", "show", "state"), "status"),
    "watch": "agents",
    **dict.fromkeys(("stop", "cancel"), "abandon"),
    "resume": "resume-work",
    "review": "review-code",
    **dict.fromkeys(("execute", "run", "continue"), "execute-plan"),
    "yes": "approve",
    "no": "reject",
}
_SWITCHES = {"enable": "true", "disable": "false"}
_VALUE = re.compile(r"true|false|on|off|yes|no|[\d.]+", re.IGNORECASE)


def suggestion(text: str, features: list[str], *, slash: bool) -> str | None:
    """The command that was probably meant, if the text is not a request or a feature."""
    words = re.sub(r"(?<=\S)\s*[:=]\s+|\s+=\s*|=", " ", text.strip()).split()
    if not words or text.strip() in features:
        return None
    if command := _command(words[0].lower().lstrip("-/"), words[1:], features):
        verb, *rest = command
        if verb in _STAGES:
            return " ".join([f"{'/' if slash else 'flowplan '}{verb}", *rest])
        terminal = {"help": "--help", "reset": "config --reset", "unset": "config --unset"}
        terminal["agents"] = "watch"
        start = f"/flow -{verb}" if slash else f"flowplan {terminal.get(verb, verb)}"
        return " ".join([start, *rest])
    setting = _setting(words)
    return setting and f"{'/flow' if slash else 'flowplan config'} {setting}"


def _command(first: str, rest: list[str], features: list[str]) -> list[str] | None:
    close = difflib.get_close_matches(first, [*_VERBS, *_STAGES, *_ALIASES], 1, 0.8)
    if not close:
        return None
    arguments = not rest or rest[0].startswith("-") or (rest[0] in features and not rest[2:])
    arguments |= len(rest) > 1 and rest[0] in features and rest[1].startswith("-")
    if arguments or first in _STAGES or (close[0] == "unset" and len(rest) == 1):
        return [_ALIASES.get(close[0], close[0]), *rest]
    return None


def _setting(words: list[str]) -> str | None:
    """`key=value`, from `key value`, `set key value`, `turn key on` or `enable key`."""
    lead = words[0].lower()
    if lead in _SWITCHES and len(words) == 2:
        return (key := known_key(words[1])) and f"{key}={_SWITCHES[lead]}"
    if lead == "turn" and len(words) == 3 and words[1] in ("on", "off"):
        words = [words[2], words[1]]
    elif lead in ("set", "config", "turn") and len(words) > 2:
        words = [word for word in words[1:] if word != "to"]
    if not words or not (key := nearest_key(first := words[0].lower().lstrip("-/"))):
        return None
    rest = words[1:]
    if rest and _VALUE.fullmatch(rest[0]) and (key == first or not rest[1:]):
        return f"{key}={rest[0]}"
    # No sentence starts with a key such as `commands.test`; many start with `push`.
    if not rest or (key == first and (len(rest) == 1 or not key.isalpha())):
        return f"{key}={shlex.quote(' '.join(rest) or 'VALUE')}"
    return None
