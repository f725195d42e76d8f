"""Matching the words of a command line, or of a step, to a recipe's `args`."""

import re
from collections.abc import Sequence

from flowplan.project.errors import BadInput
from flowplan.recipes.models import Arg

_FORMS = {
    "int": (r"[+-]?[0-9]+", "a whole number"),
    "float": (r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", "a number"),
    "bool": (r"(?i)true|false|[tf01]", "true or false"),
}


def match(args: list[Arg], words: Sequence[str]) -> tuple[dict[int, str], list[str]]:
    """Values by their index in `args`, and the words that nothing takes."""
    flags = {f"--{arg.flag}": index for index, arg in enumerate(args) if arg.flag}
    places = {arg.pos: index for index, arg in enumerate(args) if arg.pos}
    values, spare = {}, []
    left, place, has_flags = list(reversed(words)), 0, True
    while left:
        word = left.pop()
        flag, equals, value = word.partition("=")
        if has_flags and word == "--":
            has_flags = False
        elif not (has_flags and word.startswith("--")):
            if (place := place + 1) in places:
                values[places[place]] = word
            else:
                spare.append(word)
        elif flag not in flags:
            spare.append(flag)
        elif equals:
            values[flags[flag]] = value
        elif args[flags[flag]].type == "bool":
            values[flags[flag]] = "true"
        elif left and not left[-1].startswith("--"):
            values[flags[flag]] = left.pop()
        else:
            raise BadInput(f"{flag} needs a value. Write {flag}=VALUE.")
    return values, spare


def check(arg: Arg, value: str) -> None:
    if arg.required and not value:
        raise BadInput(f"{_name(arg)} is required.")
    if value and arg.type in _FORMS and not re.fullmatch(_FORMS[arg.type][0], value):
        raise BadInput(f"{_name(arg)} must be {_FORMS[arg.type][1]}.")


def usage(args: list[Arg]) -> str:
    def shown(arg: Arg) -> str:
        valued = arg.flag and arg.type != "bool"
        word = f"{_name(arg)}={arg.default or arg.type.upper()}" if valued else _name(arg)
        return word if arg.required and not arg.default else f"[{word}]"

    return " ".join(map(shown, sorted(args, key=lambda arg: (arg.pos is None, arg.pos))))


def _name(arg: Arg) -> str:
    return f"--{arg.flag}" if arg.flag else arg.env_key or arg.output_file
