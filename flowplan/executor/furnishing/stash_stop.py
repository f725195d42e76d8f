"""A `git` for agents' PATH that refuses `git stash`, which all worktrees share with the user.

The guard denies it too, but never sees the commands of an agent under the `command` provider.
"""

import os
import shlex
import shutil
from pathlib import Path

from flowplan.project.files import write_atomic

_SCRIPT = """\
#!/bin/sh
git={git}
stashes_here() {{
  while :; do
    case $1 in
      -C) cd "$2" 2>/dev/null && shift 2 || return 1;;
      -c) shift; shift;;
      -*) shift;;
      *) break;;
    esac
  done
  [ "$1" = stash ] && [ "$2" != list ] && [ "$2" != show ] &&
    [ "$("$git" rev-parse --git-common-dir 2>/dev/null)" -ef {common} ]
}}
case " $* " in *" stash "*)
  if (stashes_here "$@"); then
    echo "flowplan: git stash is denied, since the stash is the user's. Copy files instead." >&2
    exit 1
  fi
esac
exec "$git" "$@"
"""


def stash_stop(git_common: Path) -> Path:
    """The folder to put first on PATH."""
    program, git = git_common / "flowplan" / "bin" / "git", shutil.which("git")
    script = _SCRIPT.format(git=shlex.quote(str(git)), common=shlex.quote(str(git_common)))
    current = os.access(program, os.X_OK) and program.read_bytes() == os.fsencode(script)
    if not current and git != str(program):
        write_atomic(program, os.fsencode(script))
        program.chmod(0o755)
    return program.parent
