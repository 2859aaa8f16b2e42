"""Starting and stopping the servers' processes."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

import psutil

LOOPBACK = "127.0.0.1"
_PATIENCE = 60

# Ctrl-C must reach us alone: the last edits are collected before the servers stop.
DETACHED: dict[str, Any]
if sys.platform == "win32":
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    DETACHED = {"start_new_session": True}


def free_port(wanted: int = 0) -> int:
    """`wanted`, or with 0 any port. Raises `OSError` if it cannot be had."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        probe.bind((LOOPBACK, wanted))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def stop(process: psutil.Process) -> None:
    """Ask a process to end, and wait until it has."""
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        for _ in range(10 * _PATIENCE):
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
                return
            if process.status() == psutil.STATUS_ZOMBIE:  # An orphan that nobody collects.
                return
        process.kill()
