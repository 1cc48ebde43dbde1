"""Waiting for simulators, in such a way that every wait ends and every failure is explained."""

import os
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from v2xgym.bridge.address import Address
from v2xgym.bridge.listener import Listener
from v2xgym.bridge.messages import MAX_MESSAGE_BYTES
from v2xgym.bridge.process import ChildProcess
from v2xgym.bridge.settings import check_seconds
from v2xgym.errors import ProtocolError, SimulatorError, SimulatorTimeoutError

_LOST = (
    "lost its connection: it has ended, missed its heartbeats, or sent a message over the limit "
    f"of {MAX_MESSAGE_BYTES >> 20} MiB."
)
_all: "weakref.WeakSet[Peers]" = weakref.WeakSet()


@dataclass(frozen=True)
class Timeouts:
    start_timeout: float = 60
    step_timeout: float = 600

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_seconds(name, value)


class Peers:
    """The simulators behind one socket, counted from 0.

    After an exception, Ctrl-C too, the owner must `close` it: a late answer would be taken for the
    next one. `recipe` gives the shell command that repeats a simulator's run.
    """

    def __init__(
        self, address: Address, timeouts: Timeouts, recipe: Callable[[int], str] | None
    ) -> None:
        self._listener = Listener(address)
        self._timeouts = timeouts
        self._recipe = recipe
        self._names: list[bytes] = []
        self.endpoint = self._listener.endpoint
        self.processes: list[ChildProcess] = []
        """The simulators that we started, if any, in the order of their sockets' routing ids."""
        self.open = True
        _all.add(self)

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in self.processes if self.open]

    def admit(self, count: int) -> list[bytes]:
        """Waits for `count` new simulators, which replace any others. Gives their greetings."""
        self._names = []
        greetings = self._listener.greetings
        deadline = time.monotonic() + self._timeouts.start_timeout
        self._listener.refresh()
        while len(greetings) < count:
            self._check_processes()
            if time.monotonic() > deadline:
                self._time_out(0, f"connect to {self.endpoint}", "start_timeout")
            self._listener.receive()
            self._listener.refresh()
        self._names = sorted(greetings)[:count]
        return [greetings.pop(name) for name in self._names]

    def send(self, index: int, payload: bytes) -> None:
        self._listener.send(self._names[index], payload)

    def ask(self, payload: bytes) -> bytes:
        """`send` and `gather` for the only simulator, by the shortest path."""
        name = self._names[0]
        self._listener.send(name, payload)
        message = self._listener.receive()
        return message[1] if message and message[0] == name else self.gather((0,))[0]

    def gather(self, indices: Sequence[int]) -> list[bytes]:
        """One message from each of these simulators, in their order."""
        deadline = time.monotonic() + self._timeouts.step_timeout
        awaited = {self._names[index]: index for index in indices}
        received: dict[int, bytes] = {}
        while awaited:
            message = self._listener.receive()
            if message and message[0] in awaited:
                received[awaited.pop(message[0])] = message[1]
            elif message and message[0] in self._names:
                raise ProtocolError("A simulator sent a message out of turn.")
            else:
                self._check_connections(awaited.values())
                self._check_processes()
                if time.monotonic() > deadline:
                    self._time_out(min(awaited.values()), "answer", "step_timeout")
        return [received[index] for index in indices]

    def close(self) -> None:
        self.open = False
        for process in self.processes:
            process.stop()
        self._listener.close()

    def _check_connections(self, indices: Iterable[int]) -> None:
        self._listener.refresh()
        for index in indices:
            if self._names[index] not in self._listener.connected:
                status = self.processes and self.processes[index].exit_status(patience=1)
                raise SimulatorError(self._report(index, f"{status}." if status else _LOST))

    def _check_processes(self) -> None:
        for index, process in enumerate(self.processes):
            if status := process.exit_status():
                raise SimulatorError(self._report(index, f"{status}."))

    def _time_out(self, index: int, task: str, option: str) -> NoReturn:
        seconds = getattr(self._timeouts, option)
        problem = f"did not {task} in {seconds:g} s. If it needs longer, raise {option}."
        raise SimulatorTimeoutError(self._report(index, problem))

    def _report(self, index: int, problem: str) -> str:
        lines = [f"The simulator {problem}"]
        if self.processes:
            process = self.processes[index]
            lines = [f"The simulator (process {process.pid}) {problem}"]
            if output := process.last_output():
                lines.append(f"Its last output:\n{output}")
        if self._recipe:
            lines.append(f"To repeat the run: {self._recipe(index)}")
        return "\n".join(lines)


def _abandon_all() -> None:
    """A forked copy of the agent starts simulators of its own at its next reset."""
    for peers in _all:
        peers.open = False


os.register_at_fork(after_in_child=_abandon_all)
