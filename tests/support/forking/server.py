"""The program that forks. It ends when its input closes."""

import atexit
import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import threading

# Imported and then forgotten, which leaves their libraries loaded and their patterns compiled.
_WARMING = (
    *("flowplan.agents.claude", "flowplan.claude_code.conversation", "flowplan.cli.app"),
    *("flowplan.claude_code.tools", "flowplan.ladder.terminal", "flowplan.board.terminal"),
)
_LAZY_LIBRARIES = (
    *("claude_agent_sdk", "dotenv", "genai_prices", "git", "httpx2", "jinja2", "markdown_it"),
    *("networkx", "psutil", "rich.live", "rich.table", "ruamel.yaml", "sqlite3", "tree_sitter"),
)


def _load():
    gc.disable()
    for name in (*_LAZY_LIBRARIES, *_WARMING):
        importlib.import_module(name)
    for name in [name for name in sys.modules if name.partition(".")[0] == "flowplan"]:
        del sys.modules[name]
    gc.freeze()
    gc.enable()


def _accept(listener):
    """Returns in a fork, once for each connection."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        connection, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            return connection
        connection.close()
    os._exit(0)


def _fork_and_report(connection):
    """Only a parent learns how a process ended, so one stays behind to wait."""
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    with connection, connection.makefile("rb") as sent:
        request = marshal.loads(sent.read())
        pid = os.fork()
        for number, stream in enumerate(streams):
            if not pid:
                os.dup2(stream, number)
            os.close(stream)
        if not pid:
            return request
        connection.sendall(b"%10d" % pid)
        connection.sendall(b"%10d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def _run(words, cwd, env):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = words
    sys.path.insert(0, os.path.dirname(words[0]))
    try:
        runpy.run_path(words[0], run_name="__main__")
    except SystemExit as ended:
        # What Python does now, but for taking the libraries apart, which is as slow as a command.
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ended.code or 0)


if __name__ == "__main__":
    _load()
    print("Ready", flush=True)
    _run(*_fork_and_report(_accept(socket.socket(fileno=int(sys.argv[1])))))
