"""Fixtures that several test folders use."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest


@pytest.fixture
def closing():
    """Gives back its argument, and closes it when the test ends."""
    opened = []
    yield lambda thing: opened.append(thing) or thing
    for thing in reversed(opened):
        thing.close()


@pytest.fixture
def spawn():
    """Starts a command with its output piped, and kills its group when the test ends."""
    started = []

    def start(*command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen(map(str, command), process_group=0, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.close()


@pytest.fixture
def serve(spawn):
    """Starts `v2xgym serve` with these arguments."""
    main = "from v2xgym.cli import main; main()"
    return lambda *arguments: spawn(sys.executable, "-c", main, "serve", *arguments)


@pytest.fixture
def port():
    """A loopback port that the kernel gives to nobody else during the test."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # so ZeroMQ can bind it too
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def gone():
    """Whether all these processes end within `seconds`. An orphan may stay a zombie for a while."""

    def running(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except (FileNotFoundError, ProcessLookupError):
            return False

    def check(pids, seconds=0):
        deadline = time.monotonic() + seconds
        while any(map(running, pids)) and time.monotonic() < deadline:
            time.sleep(0.02)
        return bool(pids) and not any(map(running, pids))

    return check
