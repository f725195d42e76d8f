"""A sandbox with a bare remote and an agent that takes a feature through every stage."""

import shlex

from tests.support.sandbox import phase, plan_text

REQUEST = ("auto", "add a demo", "--feature", "demo")
ADD = phase(1, "Add a.py", "test -f a.py", title="Add the module")
CLEAN = "# Review\n\n## Summary\nFine.\n"
CRITICAL = CLEAN + "\n## Findings\n### F1 (critical) a.py:1: Leaks accounts\n"


def script(box, *phases, work="echo 'a = 1' > a.py", review=CLEAN, before="", after=""):
    """`before` and `after` run around each turn, with its stage or phase in `$who`."""
    texts = {"discovery": "# Discovery\n", "create-plan": plan_text(*(phases or [ADD]))}
    for stage, text in (texts | {"review-code": review}).items():
        box.write(box.outside / f"{stage}.md", text)
    box.agent(
        f'{before}\nif [ "$FLOWPLAN_STAGE" = execute-plan ]; then {work}\n'
        f'else cp "$OUTSIDE/$FLOWPLAN_STAGE.md" "$FLOWPLAN_OUTPUT"; fi\n{after}'
    )


def connect(box, *, upstream="work", **settings):
    """Commit everything, and push it to a new `origin`. With no `upstream`, stay on the trunk."""
    remote = box.outside / "remote.git"
    box.settings(**{"push": True} | settings)
    box.commit("Set up")
    box.git("init", "-q", "--bare", remote)
    box.git("remote", "add", "origin", remote)
    box.git("push", "-qu", "origin", "main")
    if upstream:
        box.git("switch", "-qc", upstream)
        box.git("push", "-qu", "origin", upstream)
    return Remote(box, remote)


def program(box, path, text):
    box.write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return shlex.quote(str(path))


class Remote:
    def __init__(self, box, path):
        self.box, self.path = box, path
        self.at_first = self.refs()

    def git(self, *args):
        return self.box.git(*args, cwd=self.path)

    def refs(self):
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)")
        return dict(line.split() for line in listed.splitlines())

    def changed(self):
        """The names of the branches and tags that are new or have moved."""
        return [name for name, tip in self.refs().items() if self.at_first.get(name) != tip]

    def files(self, branch):
        return self.git("ls-tree", "-r", "--name-only", branch).split()
