"""Where the real components are installed, once, for this tier and for the benchmarks."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

RIG = Path(os.environ.get("TEST_RIG") or Path.home() / ".cache" / "quorum-rig")


def installed(name, install):
    """The folder `name`, which `install(folder)` fills unless an earlier run finished it."""
    folder = RIG / name
    finished = RIG / f"{name}.done"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
        RIG.mkdir(parents=True, exist_ok=True)
        install(folder)
        finished.touch()
    return folder


def conda_bin(name, *packages):
    def install(folder):
        command = ["micromamba", "create", "--yes", "--quiet", "--prefix", folder]
        subprocess.run([*command, "--channel", "conda-forge", *packages], check=True)

    return installed(name, install) / "bin"


def free_port():
    """It is left in TIME_WAIT: for a minute, only a server that asks for this port gets it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        with socket.create_connection(probe.getsockname()):
            probe.accept()[0].close()
        return probe.getsockname()[1]


def wait_until(ready, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what} was not ready after {seconds} s")
        time.sleep(0.1)
