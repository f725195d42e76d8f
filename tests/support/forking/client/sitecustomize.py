"""Asks for a fork. With this folder on PYTHONPATH, `flowplan-hook` does so as Python starts."""

import marshal
import os
import signal
import socket
import sys

SERVER = "TESTS_FORK_SERVER"


def ask(address, words, cwd, env, streams):
    """Gives the connection on which the exit code will come, and the fork's process id."""
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    socket.send_fds(connection, [b"."], streams)
    connection.sendall(marshal.dumps((words, cwd, env)))
    connection.shutdown(socket.SHUT_WR)
    return connection, int(connection.recv(10, socket.MSG_WAITALL))


def _stand_in():
    env = {name: value for name, value in os.environ.items() if name not in (SERVER, "PYTHONPATH")}
    report, pid = ask(os.environ[SERVER], sys.orig_argv[1:], os.getcwd(), env, [0, 1, 2])
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: os.kill(pid, number))
    if (code := int(report.recv(10, socket.MSG_WAITALL))) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    os._exit(code)


if __name__ == "sitecustomize" and "".join(sys.orig_argv[1:2]).endswith("/flowplan-hook"):
    _stand_in()
