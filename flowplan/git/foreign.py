"""A look at someone else's repository, with none of the user's settings or credentials."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from flowplan.git.repo import GitError
from flowplan.project.errors import BadInput, ServiceDown

LARGEST = 200_000_000
_INHERITED = ("path", "http_proxy", "https_proxy", "all_proxy", "no_proxy", "git_ssl_cainfo")
_SETTINGS = ("core.hooksPath=/dev/null", "core.symlinks=false", "http.followRedirects=false")
_ONLY_THE_FILES = ("--depth=1", "--no-tags", "--no-recurse-submodules", "--template=", "--quiet")


def clone(url: str, home: Path, deadline: float) -> Path:
    """The newest files of the default branch, in a new folder below the empty `home`."""
    env = {name: value for name, value in os.environ.items() if name.lower() in _INHERITED}
    # An empty home has no .netrc, credential helper, filter or rewritten address.
    env |= {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
    env |= {"GIT_ALLOW_PROTOCOL": "http:https"}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(
            ["git", *settings, "clone", *_ONLY_THE_FILES, "--", url, "clone"],
            cwd=home,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=said,
            stderr=said,
            start_new_session=True,
        )
        try:
            _watch(process, home, deadline)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # With its http helper.
                process.wait()
        if process.returncode:
            said.seek(0)
            reason = " ".join(said.read(400).decode(errors="replace").split())
            raise GitError(f"git clone failed: {reason}\nClone it yourself, and give the path.")
    return home / "clone"


def _watch(process: subprocess.Popen[bytes], home: Path, deadline: float) -> None:
    advice = "Clone it yourself, and give the path of the folder that matters."
    while process.returncode is None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.25)
        if _size(home) > LARGEST:
            raise BadInput(f"The repository is over the limit of {LARGEST:,} bytes. {advice}")
        if process.returncode is None and time.monotonic() > deadline:
            raise ServiceDown(f"The repository takes too long to clone. {advice}")


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # git renames files as it goes.
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
