"""Walks a script in order, keeping track of its folder and variables, and lists its steps."""

import os
import re
from collections.abc import Sequence

from tree_sitter import Node

from flowplan.shell.guard.arguments import Arguments
from flowplan.shell.guard.outputs import printed, saved_by
from flowplan.shell.guard.paths import Territory, temp_folder
from flowplan.shell.guard.steps import (
    DOWNLOAD,
    RUNS_DOWNLOAD,
    UNKNOWN,
    Call,
    Doubt,
    Redirect,
    Script,
    Step,
    is_unknown,
)
from flowplan.shell.guard.syntax import parse, text
from flowplan.shell.guard.words import BREAK, Expander
from flowplan.shell.guard.wrappers import started_by

MOST_CALLS = 5000
MOST_NESTING = 24
_LONGEST_VALUE = 100_000

# Variables that are set by the time a command runs, or by custom name a program.
_USUAL = {"$": "0", "?": "0", "RANDOM": "0", "USER": "user", "FLOWPLAN_HOOK": "flowplan-hook"}
_USUAL |= {"SHELL": "sh", "PYTHON": "python", "MAKE": "make", "CC": "cc", "CXX": "c++"}


def read(command: str, cwd: str, territory: Territory) -> list[Step]:
    variables = _USUAL | {
        "PWD": os.path.abspath(cwd),
        "HOME": os.path.expanduser("~"),
        "TMPDIR": temp_folder(),
        "CLAUDE_PROJECT_DIR": territory.checkout,
    }
    reader = _Reader(territory)
    try:
        reader.script(command, _Shell(variables, local=True), "")
    except (_TooMuch, RecursionError):
        reader.steps.append(Doubt("This command is too long or too deeply nested to read"))
    return reader.steps


class _TooMuch(Exception):
    pass


class _Shell:
    """What one shell process remembers."""

    def __init__(self, variables: dict[str, str], local: bool) -> None:
        self.variables = variables
        self.local = local
        self.pushed: list[str] = []

    @property
    def cwd(self) -> str:
        return self.variables["PWD"]

    def fork(self) -> "_Shell":
        return _Shell(dict(self.variables), self.local)

    def enter(self, folder: str) -> None:
        target = folder if is_unknown(folder[:1]) else os.path.join(self.cwd, folder)
        # `cd ..` undoes the last step of the path as it was typed, even through a symlink.
        target = UNKNOWN if is_unknown(target[:1]) else os.path.normpath(target)
        self.variables |= {"OLDPWD": self.cwd, "PWD": target}

    def set_arguments(self, args: Sequence[str]) -> None:
        for name in [name for name in self.variables if name.isdigit()]:
            del self.variables[name]
        self.variables |= {str(number): arg for number, arg in enumerate(args)}
        self.variables["@"] = self.variables["*"] = BREAK.join(args[1:])


class _Reader:
    """Each method returns its guess at what the thing it reads would print."""

    def __init__(self, territory: Territory) -> None:
        self.steps: list[Step] = []
        self._territory = territory
        self._functions: dict[str, Node] = {}
        self._traps: list[str] = []
        self._downloads: set[str] = set()
        self._nesting = 0
        self._visits = 0

    def script(self, source: str, shell: _Shell, stdin: str) -> str:
        if DOWNLOAD in source:
            self.steps.append(RUNS_DOWNLOAD)
        tree = parse(source)
        if tree.has_error:
            self.steps.append(Doubt("This command does not parse as Bash"))
        outer_traps, self._traps = self._traps, []
        output = self._visit(tree, shell, stdin)
        for trap in self._traps:  # Last, when the variables that they clean up after are set.
            self.script(trap, shell, "")
        self._traps = outer_traps
        return output

    def _visit(self, node: Node, shell: _Shell, stdin: str, redirects: Sequence[Node] = ()) -> str:
        self._visits += 1
        if self._visits > 20 * MOST_CALLS:
            raise _TooMuch
        children = [child for child in node.named_children if child.type != "comment"]
        match node.type:
            case "redirected_statement" if body := node.child_by_field_name("body"):
                own = [child for child in children if child != body]
                return self._visit(body, shell, stdin, [*own, *redirects])
            case "command" | "redirected_statement":
                return self._command(node, shell, stdin, redirects)
            case "list" | "pipeline" | "negated_command" if children:
                return self._chain(node.type == "pipeline", children, shell, stdin, redirects)
            case _ if redirects:
                stdin, _ = self._redirect(redirects, shell, stdin)
                return self._after_heredoc(redirects, shell, self._visit(node, shell, stdin))
            case "file_redirect":
                self._redirect([node], shell, stdin)
                return UNKNOWN
            case "variable_assignment":
                self._assign(node, shell, shell)
                return ""
            case "function_definition" if body := node.child_by_field_name("body"):
                self._functions[text(node.child_by_field_name("name"))] = body
                return ""
            case "for_statement" if body := node.child_by_field_name("body"):
                return self._loop(node, body, shell, stdin)
            case "subshell" | "command_substitution" | "process_substitution":
                shell = shell.fork()
        return "\n".join(filter(None, [self._visit(child, shell, stdin) for child in children]))

    def _chain(
        self, piped: bool, links: list[Node], shell: _Shell, stdin: str, redirects: Sequence[Node]
    ) -> str:
        outputs = []
        for link in links:
            # The grammar hangs the last command's redirects on the whole chain.
            own = redirects if link == links[-1] else ()
            apart = piped and link.type == "command"
            outputs.append(self._visit(link, shell.fork() if apart else shell, stdin, own))
            stdin = outputs[-1] if piped else stdin
        return outputs[-1] if piped else "\n".join(filter(None, outputs))

    def _loop(self, node: Node, body: Node, shell: _Shell, stdin: str) -> str:
        values = self._expander(shell).words(node.children_by_field_name("value"))
        outputs = []
        for value in values or [UNKNOWN]:
            shell.variables[text(node.child_by_field_name("variable"))] = value
            outputs.append(self._visit(body, shell, stdin))
        return "\n".join(outputs)

    def _expander(self, shell: _Shell) -> Expander:
        def substitute(node: Node) -> str:
            source = text(node).strip()
            if source.startswith("`") and "\\`" in source:  # The grammar misses the inner pair.
                return self.script(source[1:-1].replace("\\`", "`"), shell.fork(), "")
            return self._visit(node, shell, "")

        return Expander(shell.variables, substitute)

    def _assign(self, node: Node, shell: _Shell, target: _Shell) -> None:
        name = text(node.child_by_field_name("name"))
        value = self._expander(shell).value(node.child_by_field_name("value"))
        appends = any(child.type == "+=" for child in node.children)
        value = shell.variables.get(name, UNKNOWN) + value if appends else value
        target.variables[name] = value if len(value) <= _LONGEST_VALUE else UNKNOWN

    def _command(self, node: Node, shell: _Shell, stdin: str, outer: Sequence[Node]) -> str:
        environment = shell.fork()
        words, redirects = [], []
        for child in node.children:
            if child.type == "variable_assignment":
                self._assign(child, shell, environment)
            elif child.type.endswith("_redirect"):
                redirects.append(child)
            elif child.type == "subshell":  # As in `time (...)`.
                self._visit(child, shell, stdin)
            else:
                words.append(child)
        redirects += outer
        argv = self._expander(shell).words(words)
        first_write = len(self.steps)
        stdin, stray = self._redirect(redirects, shell, stdin)
        written = [step for step in self.steps[first_write:] if isinstance(step, Redirect)]
        if not argv + stray:
            return ""
        call = Call(argv + stray, shell.cwd, stdin, environment.variables, shell.local)
        output = self._call(call, shell)
        if output == DOWNLOAD:
            saved = [*saved_by(call), *(step.path for step in written)]
            self._downloads |= set(map(os.path.basename, saved))
        return self._after_heredoc(redirects, shell, output)

    def _redirect(self, nodes: Sequence[Node], shell: _Shell, stdin: str) -> tuple[str, list[str]]:
        """The new standard input, and arguments that the grammar took for part of a redirect."""
        expander = self._expander(shell)
        stray: list[str] = []
        for node in nodes:
            if node.type == "herestring_redirect":
                stdin = expander.value(node.named_children[-1])
            elif node.type == "heredoc_redirect":
                stray += expander.words(node.children_by_field_name("argument"))
                inner = node.children_by_field_name("redirect")
                stdin, more = self._redirect(inner, shell, self._heredoc(node, shell))
                stray += more
            elif targets := expander.words(node.children_by_field_name("destination")):
                operator = next(child.type for child in node.children if not child.is_named)
                stray += targets[1:]
                if operator == "<":
                    fed = any(child.type == "process_substitution" for child in node.children)
                    stdin = targets[0] if fed else UNKNOWN
                elif shell.local and not (operator.endswith("&") and targets[0].isdigit()):
                    self.steps.append(Redirect(targets[0], shell.cwd))
        return stdin, stray

    def _heredoc(self, node: Node, shell: _Shell) -> str:
        parts = {child.type: child for child in node.children}
        body = parts.get("heredoc_body")
        if any(quote in text(parts.get("heredoc_start")) for quote in "'\"\\"):
            return text(body)
        for backticked in re.findall(r"(?<!\\)`([^`]*)`", text(body)):  # The grammar misses them.
            self.script(backticked, shell.fork(), "")
        return self._expander(shell).value(body)

    def _after_heredoc(self, redirects: Sequence[Node], shell: _Shell, output: str) -> str:
        """The grammar files the rest of the line, `| sh` or `&& make`, under the here-document."""
        for node in redirects:
            if node.type == "heredoc_redirect":
                for child in node.named_children:
                    if child.type == "pipeline" or child == node.child_by_field_name("right"):
                        output = self._visit(child, shell, output)
        return output

    def _call(self, call: Call, shell: _Shell) -> str:
        if self._nesting > MOST_NESTING or len(self.steps) > MOST_CALLS:
            raise _TooMuch
        self.steps.append(call)
        if os.path.basename(call.argv[0]) in self._downloads:
            self.steps.append(RUNS_DOWNLOAD)
        self._nesting += 1
        output = self._in_this_shell(call, shell)
        if output is None:
            outputs = [self._started(each, call, shell) for each in started_by(call)]
            output = outputs[-1] if outputs else printed(call, self._territory)
        self._nesting -= 1
        return output

    def _started(self, started: Call | Script | Doubt, by: Call, shell: _Shell) -> str:
        if isinstance(started, Doubt):
            self.steps.append(started)
            return UNKNOWN
        if isinstance(started, Call):
            return self._call(
                started, shell if by.program in ("command", "builtin") else shell.fork()
            )
        child = _Shell(dict(by.env), by.local and started.local)
        child.enter(started.cwd)
        child.set_arguments(started.args)
        return self.script(started.text, child, "" if started.text == by.stdin else by.stdin)

    def _in_this_shell(self, call: Call, shell: _Shell) -> str | None:
        """Functions, and the builtins that change what follows. None for any other call."""
        operands = Arguments(call.args).operands
        match call.argv[0]:
            case name if name in self._functions:
                body = self._functions.pop(name)  # Out of reach meanwhile, or recursion never ends.
                inner = shell.fork()
                inner.set_arguments(call.argv)
                output = self._visit(body, inner, call.stdin)
                self._functions[name] = body
                shell.variables |= {k: v for k, v in inner.variables.items() if k.isidentifier()}
                return output
            case "cd" | "pushd" as name:
                shell.pushed += [shell.cwd] if name == "pushd" else []
                folder = operands[0] if operands else shell.variables["HOME"]
                shell.enter(shell.variables.get("OLDPWD", UNKNOWN) if folder == "-" else folder)
            case "popd":
                shell.enter(shell.pushed.pop() if shell.pushed else ".")
            case "eval":
                return self.script(" ".join(call.args), shell, call.stdin)
            case "trap" if len(operands) > 1:
                self._traps.append(operands[0])
            case "read":
                line = call.stdin if call.stdin and "\n" not in call.stdin else UNKNOWN
                shell.variables |= dict.fromkeys(filter(str.isidentifier, operands), line)
            case _:
                return None
        return ""
