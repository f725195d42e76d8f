"""What git may do. A worktree has its own files, index and HEAD, and shares everything else."""

import os
from collections.abc import Iterator

from flowplan.shell.guard.arguments import Arguments
from flowplan.shell.guard.effects import on_path
from flowplan.shell.guard.paths import Territory, resolve
from flowplan.shell.guard.steps import Call, is_unknown
from flowplan.shell.guard.verdict import Verdict, ask

_READS = (
    "status diff log show blame annotate grep shortlog describe help version var whatchanged "
    "ls-files ls-tree ls-remote cat-file rev-parse rev-list name-rev merge-base for-each-ref "
    "show-ref show-branch diff-tree diff-index diff-files range-diff cherry check-ignore "
    "check-attr check-ref-format count-objects fsck verify-commit verify-tag archive hash-object"
)
# subcommand: the first operands with which it only reads; "-" stands for none
_READING_VERBS = {
    "stash": "list show",
    "worktree": "list -",
    "remote": "show get-url -",
    "notes": "list show -",
    "submodule": "status summary -",
    "lfs": "ls-files status env version",
    "sparse-checkout": "list",
}
# subcommand: its options that take a value
_VALUED = {
    "config": "-f --file --type --default",
    "clean": "-e --exclude",
    "push": "-o --push-option",
    "clone": "-b --branch -o -c --depth",
    "init": "-b --initial-branch",
    "commit": "-m --message -F",
}
_LISTING = "-l --list --contains --no-contains --merged --no-merged --points-at"
_REF_EDITS = (
    "-d -D -m -M -c -C -f -u --delete --move --copy --force --set-upstream-to --unset-upstream"
)
_CONFIG_EDITS = "--unset --unset-all --remove-section --rename-section -e --edit"
_SHARED = (
    "branch tag config worktree remote notes reflog update-ref symbolic-ref replace gc prune "
    "repack pack-refs maintenance filter-branch filter-repo fast-import"
)
_DISCARDS = "reset clean checkout restore switch rebase read-tree checkout-index"


def git_verdicts(call: Call, territory: Territory) -> Iterator[Verdict]:
    options = Arguments(call.args, "-C -c --git-dir --work-tree --namespace", in_order=True)
    if not options.operands:
        return
    verb, *args = options.operands
    if is_unknown(verb) or any(value.startswith("alias.") for value in options.values("-c")):
        yield ask(f"There is no telling which git command `{call}` runs")
    given = Arguments(args, _VALUED.get(verb, "--format --sort"))
    if _only_reads(verb, args, given):
        return
    if verb == "push":
        yield _push(call, given)
    elif call.local:
        folder = os.path.join(call.cwd, *options.values("-C"))
        elsewhere = options.values("--git-dir --work-tree")
        elsewhere += [call.env[name] for name in ("GIT_DIR", "GIT_WORK_TREE") if name in call.env]
        if verb in ("clone", "init"):
            made = given.operands[1:] if verb == "clone" else given.operands
            yield from on_path("write", made[-1] if made else ".", folder, territory)
            return
        if verb == "config":
            for file in given.values("-f --file"):
                yield from on_path("write", file, folder, territory)
                return
        for path in elsewhere or ["."]:
            yield from _change(call, verb, args, given, resolve(path, folder), territory)


def _only_reads(verb: str, args: list[str], given: Arguments) -> bool:
    first = given.operands[0] if given.operands else "-"
    if verb in _READS.split() or args in (["--help"], ["-h"]):
        return True
    match verb:
        case "branch" | "tag":
            return not given.has(_REF_EDITS) and (not given.operands or given.has(_LISTING))
        case "config":
            asks = given.has("-l --list --get --get-all --get-regexp") or first in ("get", "list")
            one_key = len(given.operands) == 1 and first != "edit"
            return asks or one_key and not given.has(_CONFIG_EDITS)
        case "reflog":
            return first not in ("expire", "delete", "drop")
        case "symbolic-ref":
            return len(given.operands) == 1 and not given.has("-d --delete")
        case "push" | "clean" | "add" | "rm":
            return given.has("-n --dry-run")
        case "apply":
            return given.has("--check --stat --numstat") and not given.has("--apply")
        case "fetch":  # It only refreshes remote-tracking refs, unless a refspec names another.
            return not any(":" in refspec for refspec in given.operands[1:])
    # `git stash -m list` saves a stash, so the verb must come first.
    return first in _READING_VERBS.get(verb, "").split() and (verb != "stash" or args[0] == first)


def _push(call: Call, given: Arguments) -> Verdict:
    if given.operands[:1] == ["."]:
        return _shared(call)
    rewrites = given.has("-f -d --force --force-with-lease --delete --mirror --prune")
    if rewrites or any(refspec.startswith(("+", ":")) for refspec in given.operands):
        return ask(f"`{call}` can destroy history on the remote")
    return ask(f"`{call}` sends commits off this machine")


def _change(
    call: Call, verb: str, args: list[str], given: Arguments, folder: str, territory: Territory
) -> Iterator[Verdict]:
    zone = "workplace" if is_unknown(call.cwd) and is_unknown(folder) else territory.zone(folder)
    if territory.document:
        yield territory.only_the_document()
    elif verb == "config" and given.has("--global --system"):
        yield _shared(call)
    elif zone in ("checkout", "protected"):
        yield territory.write(folder)
    elif zone == "outside" and _discards(verb, given):
        yield ask(f"`{call}` discards work in {folder}, outside your working folder")
    elif zone != "workplace":
        return  # Some other repository, such as one that a test has just made.
    elif verb == "stash":
        yield Verdict(
            "deny",
            "The stash is shared with the user's checkout, so leave it alone. "
            "To see a file as it was, use `git show HEAD:FILE`.",
        )
    elif territory.in_place and _discards(verb, given):
        yield Verdict(
            "deny",
            f"`{call}` could discard the user's own work in this folder. "
            "Undo your changes by editing the files.",
        )
    elif _moves_shared(verb, args, given, folder):
        yield _shared(call)


def _discards(verb: str, given: Arguments) -> bool:
    forced_removal = verb == "rm" and given.has("-f --force")
    return verb in _DISCARDS.split() or forced_removal or verb == "commit" and given.has("--amend")


def _moves_shared(verb: str, args: list[str], given: Arguments, folder: str) -> bool:
    match verb:
        case "switch":  # On another branch, the next commit would move that branch.
            return not given.has("-d --detach")
        case "checkout":
            if given.has("-b -B -t --orphan --track"):
                return True
            if "--" in args[:-1] or len(given.operands) != 1 or given.has("--detach"):
                return False
            name = given.operands[0]
            return "*" not in name and not os.path.lexists(os.path.join(folder, name))
        case "rebase":
            return given.has("--update-refs") or len(given.operands) > 1 + given.has("--onto")
    return verb == "fetch" or verb in _SHARED.split()


def _shared(call: Call) -> Verdict:
    return Verdict(
        "deny",
        f"`{call}` changes refs, settings or worktrees that the user's checkout shares. "
        "Just edit files; flowplan does the branching and merging.",
    )
