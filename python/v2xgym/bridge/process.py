"""A simulator process that we started, and will reap."""

import contextlib
import os
import signal
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from typing import IO

from v2xgym.errors import SimulatorError

_TAIL_BYTES = 4000
_children: "weakref.WeakSet[ChildProcess]" = weakref.WeakSet()


class ChildProcess:
    """Ends with `stop`, with this object, or with the interpreter, whichever comes first.

    Its standard input stays open for as long as this process lives, so it can notice our death.
    """

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (closed by _reap)
        try:
            # In a session of its own, it does not get the terminal's Ctrl-C: we decide its end.
            self._process = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=self._output,
                start_new_session=True,
            )
        except OSError as error:
            self._output.close()
            raise SimulatorError(f"Could not start {command[0]}: {error.strerror}.") from error
        self.pid = self._process.pid
        self.stop = weakref.finalize(self, _reap, self._process, self._output)
        _children.add(self)

    def exit_status(self) -> str | None:
        """How it ended, in words; None while it runs."""
        code = self._process.poll()
        if code is None:
            return None
        if code < 0:
            return f"was killed by signal {-code} ({signal.strsignal(-code)})"
        return f"exited with status {code}"

    def last_output(self) -> str:
        size = os.fstat(self._output.fileno()).st_size
        tail = os.pread(self._output.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES))
        return tail.decode(errors="replace").strip()

    def _disown(self) -> None:
        if self.stop.detach():
            self._process.returncode = 0
            _close_files(self._process, self._output)


def _reap(process: "subprocess.Popen[bytes]", output: IO[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    _close_files(process, output)


def _close_files(process: "subprocess.Popen[bytes]", output: IO[bytes]) -> None:
    assert process.stdin
    process.stdin.close()
    output.close()


def _disown_all() -> None:
    """A forked copy of the agent must neither kill its parent's simulators nor keep them alive."""
    for child in _children:
        child._disown()


os.register_at_fork(after_in_child=_disown_all)
