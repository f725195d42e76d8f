"""The shell commands in <verify> tags: joining several, and spotting ones that prove nothing."""

import re
import shlex

_QUOTED = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|(?<!\S)(#.*?)$|(['"].*)""", re.S | re.M)
_REDIRECT = re.compile(r"[<>]&|&>|\|&")
_CHANGES_THE_SHELL = re.compile(
    r"(?:^|[&|{])\s*+(?:(?:cd|pushd|popd|export|unset|set|shopt|source|\.|exit|return|exec|eval|trap"
    r"|alias|umask|ulimit|declare|readonly|builtin|command)(?!\S)|\w++=(?:\S*+\s*+(?:$|&)|\$\(|`))"
)
_ALWAYS_PASSES = re.compile(
    r"(?:(?:/usr)?/bin/)?(?:true|:|exit 0|pwd|(?:echo|printf|sleep)(?: [^<>]*+)?)"
)
_PROSE_START = re.compile(
    r"(?:run|check|verify|ensure|confirm|make sure|manual(?:ly)?|visual(?:ly)?|the|all|it|should"
    r"|see|look|tests|no|n/a|none|todo|tbd)(?::|\s|$)",
    re.I,
)
_PROSE_WORDS = frozenset(
    [
        "the",
        "that",
        "is",
        "are",
        "should",
        "pass",
        "passes",
        "works",
        "correctly",
        "successfully",
        "exists",
        "succeeds",
        "returns",
        "shows",
        "displays",
        "renders",
        "loads",
        "compiles",
    ]
)


def join_checks(commands: list[str]) -> str | None:
    """One command that passes only if each does, as if each had a shell to itself."""
    if len(commands) < 2:
        return commands[0] if commands else None
    last = len(commands) - 1
    return " && ".join(_enclosed(command, at == last) for at, command in enumerate(commands))


def weakness(command: str) -> str | None:
    """Why the command is a poor check, and the fix."""
    shape = _shape(command)
    if "\u00a0" in shape:
        return "This check holds a no-break space, which the shell takes for a letter. Retype it."
    if _is_prose(command, shape):
        return "This <verify> reads as prose, but it is run as a shell command. Write a command."
    body = re.sub(r"(?<=[&|])\s*\n", " ", shape.replace("#", "")).strip().rstrip(";")
    statements = [part.strip() for part in re.split(r"[;\n]", body) if part.strip()]
    may_stop_early = re.search(
        r"\bset -\w*e|\bexit\b(?! 0)|\$\?|<<|[({]|\b(?:fi|done|esac)\b", body
    )
    if not statements or (not may_stop_early and _cannot_fail(statements[-1])):
        return "This check cannot fail. Use a command that fails until the task is done."
    if not may_stop_early and any(not _only_prepares(part) for part in statements[:-1]):
        return "Only the last command of this check decides whether it passes. Join them with &&."
    return None


def _shape(command: str) -> str:
    """The command with quoted text as `Q`, a comment as `#` and an open quote as `?!`."""

    def stand_in(found: re.Match[str]) -> str:
        return "#" if found[1] else "?!" if found[2] else " " if found[0] == "\\\n" else "Q"

    return _REDIRECT.sub(">", _QUOTED.sub(stand_in, command))


def _enclosed(command: str, last: bool) -> str:
    shape = _shape(command)
    unfinished = shape.endswith(("\\", "&&", "|")) or shape.count("(") != shape.count(")")
    if unfinished or "?!" in shape or shape.count("`") % 2 or not shape.strip("#\n "):
        # Bad syntax must fail alone, and not borrow its ending from the next check.
        return f"( eval {shlex.quote(command)} )"
    if "\n" in shape or "#" in shape:
        return f"( {command}\n)"
    if re.search(r";|\|\||&", shape.replace("&&", "")) or (
        not last and _CHANGES_THE_SHELL.search(shape)
    ):
        return f"( {command} )"
    return command


def _cannot_fail(statement: str) -> bool:
    if statement.endswith("&"):
        return True
    passes, operator = True, "&&"
    for at, part in enumerate(re.split(r"(&&|\|\|)", statement)):
        if at % 2:
            operator = part
        else:
            sure = bool(_ALWAYS_PASSES.fullmatch(" ".join(part.rpartition("|")[2].split())))
            passes = passes and sure if operator == "&&" else passes or sure
    return passes


def _only_prepares(statement: str) -> bool:
    return _cannot_fail(statement) or bool(
        "&&" not in statement and (_CHANGES_THE_SHELL.match(statement) or statement[:3] == "rm ")
    )


def _is_prose(command: str, shape: str) -> bool:
    words = shape.partition("#")[0].split()
    if not words or re.search(r"&&|\||\s--?\w|[=$]", shape):
        return False
    if _PROSE_START.match(command) or (len(words) > 1 and re.fullmatch(r"[A-Z][a-z]+:?", words[0])):
        return words[0] != "Rscript"
    takes_words = words[0] in ("echo", "printf", "grep", "rg", "test", "[")
    return (
        not takes_words
        and len(words) > 1
        and any(w.rstrip(".,") in _PROSE_WORDS for w in words[1:])
    )
