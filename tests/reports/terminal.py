"""Runs the installed `quorum` command on a pseudo-terminal."""

import contextlib
import os
import pty
import subprocess

from tests.support.command import QUORUM, clean_env


def on_a_terminal(*args, env, cwd=None, stderr=subprocess.STDOUT):
    """The exit code, and everything that was written to the screen."""
    ours, theirs = pty.openpty()
    env = clean_env(**{"TERM": "xterm-256color", "COLUMNS": "100", **env})
    screen = b""
    with subprocess.Popen([QUORUM, *args], env=env, cwd=cwd, stdout=theirs, stderr=stderr) as run:
        os.close(theirs)
        # Linux ends a terminal's output with an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 65536):
                screen += chunk
    os.close(ours)
    return run.returncode, screen.decode().replace("\r\n", "\n")
