"""Runs the installed `quorum` command in a cleared environment."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
QUORUM = str(Path(sys.executable).with_name("quorum"))


def clean_env(**variables):
    return {
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "HOME": "/nonexistent",
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        **variables,
    }


def run_quorum(*args, env=None, cwd=None, stdin=b"", under=()):
    done = subprocess.run(
        [*under, QUORUM, *map(str, args)],
        env=clean_env(**(env or {})),
        cwd=cwd,
        input=stdin if isinstance(stdin, bytes) else stdin.encode(),
        capture_output=True,
        timeout=240,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done
