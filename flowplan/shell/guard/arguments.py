"""Reads a program's arguments without knowing all of its options."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

# How package managers and wrappers are told which folder to work in.
FOLDER_OPTIONS = "-C --chdir --cwd --dir --directory --prefix"


class Arguments:
    """Options and operands, the way getopt would part them.

    `valued` lists the options that take a value. With `in_order`, the first operand ends the
    options, as it does for a program that starts another.
    """

    def __init__(self, args: Sequence[str], valued: str = "", *, in_order: bool = False) -> None:
        self.options: list[tuple[str, str]] = []
        self.operands: list[str] = []
        takes_value = valued.split()
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                self.operands += rest
            elif arg == "-" or not arg.startswith("-"):
                self.operands += [arg, *rest] if in_order else [arg]
            elif arg.startswith("--") or arg.partition("=")[0] in takes_value:
                name, equals, value = arg.partition("=")
                detached = name in takes_value and not equals
                self.options.append((name, next(rest, "") if detached else value))
            else:
                for after, letter in enumerate(arg[1:], 2):
                    if f"-{letter}" in takes_value:
                        self.options.append((f"-{letter}", arg[after:] or next(rest, "")))
                        break
                    self.options.append((f"-{letter}", ""))

    def values(self, names: str) -> list[str]:
        return [value for name, value in self.options if name in names.split()]

    def value(self, names: str) -> str | None:
        return next(reversed(self.values(names)), None)

    def has(self, names: str) -> bool:
        return bool(self.values(names))


def after(args: Sequence[str], phrase: str) -> int | None:
    """Where the arguments go on after a subcommand such as `db push`; None if it is not there.

    A word of the phrase may hold `*`, and `...` skips any operands. A word that starts with `-`
    is an option that must be present, anywhere.
    """
    position, skipping = 0, False
    for word in phrase.split():
        if word == "...":
            skipping = True
        elif word.startswith("-"):
            if not any(_fits(arg, word) or arg.startswith(f"{word}=") for arg in args):
                return None
        elif (found := _find(args, position, word, skipping)) is None:
            return None
        else:
            position, skipping = found + 1, False
    return position


def says(args: Sequence[str], phrases: Iterable[str]) -> bool:
    return any(after(args, phrase) is not None for phrase in phrases)


def _find(args: Sequence[str], start: int, word: str, skipping: bool) -> int | None:
    may_be_value = False
    for position, arg in enumerate(args[start:], start):
        if arg.startswith(("-", "+")):
            may_be_value = "=" not in arg
        elif _fits(arg, word):
            return position
        elif may_be_value or skipping:
            may_be_value = False
        else:
            break
    return None


def _fits(arg: str, word: str) -> bool:
    return fnmatchcase(arg, word) if "*" in word else arg == word
