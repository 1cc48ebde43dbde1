"""Worlds shared out among worker processes, which step at the same time."""

import dataclasses
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from v2xgym.bridge import messages
from v2xgym.bridge.interface import Interface
from v2xgym.bridge.listener import Listener
from v2xgym.bridge.messages import EnvActMsg, EnvStateMsg, SimInitMsg, decode
from v2xgym.bridge.process import ChildProcess
from v2xgym.bridge.simulation import Request, State
from v2xgym.errors import ProtocolError, SimulatorError, SimulatorTimeoutError, StateError

WORKER_COMMAND = (sys.executable, "-P", "-m", "v2xgym.bridge.worker")
_MAX_FOLDER_BYTES = 70  # the path of a Unix socket holds about 100


class WorkerPool:
    """A `Simulation`. A failure or an interrupt stops all workers; the next reset starts others."""

    def __init__(
        self, request: Request, workers: int, start_timeout: float, step_timeout: float
    ) -> None:
        self._request = request
        self._start_timeout = start_timeout
        self._step_timeout = step_timeout
        edges = [request.worlds * index // workers for index in range(workers + 1)]
        self._worlds = {
            f"worker-{index}".encode(): range(*span)
            for index, span in enumerate(itertools.pairwise(edges))
        }
        self._last_seeds = dict.fromkeys(self._worlds, b"")
        self._processes: dict[bytes, ChildProcess] = {}
        self._closed = False
        self.interface = self._start()

    @property
    def worker_pids(self) -> list[int]:
        return [process.pid for process in self._processes.values()]

    def advance(self, actions: bytes, resets: bytes, seeds: bytes, /) -> State:
        if not self._processes or self._owner != os.getpid():
            self._restart(stepping=bool(actions))
        if len(self._worlds) > 1:
            replies = self._exchange(self._share_out(actions, resets, seeds), self._step_timeout)
            return _join(replies)
        (reply,) = self._exchange(
            {b"worker-0": self._encode(b"worker-0", actions, resets, seeds)}, self._step_timeout
        )
        return reply.observations, reply.rewards, reply.endings, reply.measurements, reply.tallies

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _start(self) -> Interface:
        self._owner = os.getpid()
        short_enough = len(os.fsencode(tempfile.gettempdir())) <= _MAX_FOLDER_BYTES
        # Only we can enter the folder, and it is gone as soon as the workers are connected.
        with tempfile.TemporaryDirectory(
            prefix="v2xgym-", dir=None if short_enough else "/tmp"
        ) as folder:
            self._listener = Listener(f"ipc://{folder}/socket")
            try:
                return self._launch(f"ipc://{folder}/socket")
            except BaseException:
                self._stop()
                raise

    def _launch(self, endpoint: str) -> Interface:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            "OPENBLAS_NUM_THREADS": "1",
        }
        for name in self._worlds:
            command = [*WORKER_COMMAND, endpoint, name.decode()]
            self._processes[name] = ChildProcess(command, environment)
        for greeting in self._gather(self._worlds, self._start_timeout, "start_timeout"):
            if decode(SimInitMsg, greeting).protocolVersion != messages.PROTOCOL_VERSION:
                raise ProtocolError("The worker speaks another version of the protocol.")
        requests = {
            name: messages.encode_request(dataclasses.replace(self._request, worlds=len(worlds)))
            for name, worlds in self._worlds.items()
        }
        return messages.decode_interface(self._exchange(requests, self._step_timeout)[0])

    def _restart(self, stepping: bool) -> None:
        if self._closed:
            raise StateError("The environment is closed.")
        if stepping:
            raise StateError("The episode was lost with its simulator. Call reset() to go on.")
        self._stop()
        self._start()

    def _stop(self) -> None:
        while self._processes:
            self._processes.popitem()[1].stop()
        self._listener.close()

    def _encode(self, name: bytes, actions: bytes, resets: bytes, seeds: bytes) -> bytes:
        if seeds:
            self._last_seeds[name] = seeds
        message = EnvActMsg(actions=actions, resetWorlds=resets, resetSeeds=seeds)
        payload: bytes = message.SerializeToString()
        return payload

    def _share_out(self, actions: bytes, resets: bytes, seeds: bytes) -> dict[bytes, bytes]:
        rows = np.frombuffer(actions, np.uint64).reshape(self._request.worlds, -1)
        reset_worlds, reset_seeds = (
            np.frombuffer(resets, np.uint32),
            np.frombuffer(seeds, np.uint64),
        )
        requests = {}
        for name, worlds in self._worlds.items():
            own = (reset_worlds >= worlds.start) & (reset_worlds < worlds.stop)
            own_rows = rows[worlds.start : worlds.stop]
            requests[name] = self._encode(
                name,
                own_rows.tobytes(),
                (reset_worlds[own] - np.uint32(worlds.start)).tobytes(),
                reset_seeds[own].tobytes(),
            )
            if actions and own_rows.max() >= self.interface.actions:
                return {name: requests[name]}  # it will refuse, and the others must not step
        return requests

    def _exchange(self, requests: Mapping[bytes, bytes], timeout: float) -> list[Any]:
        try:
            for name, payload in requests.items():
                self._listener.send(name, payload)
            replies = [
                decode(EnvStateMsg, payload)
                for payload in self._gather(requests, timeout, "step_timeout")
            ]
        except BaseException:  # Ctrl-C too: a late answer must not be taken for the next one
            self._stop()
            raise
        for reply in replies:
            if reply.HasField("failure"):
                raise messages.decode_failure(reply.failure)
        return replies

    def _gather(self, names: Collection[bytes], timeout: float, option: str) -> list[bytes]:
        """One message from each of the named workers, in their order."""
        deadline = time.monotonic() + timeout
        received: dict[bytes, bytes] = {}
        while len(received) < len(names):
            if message := self._listener.receive():
                name, payload = message
                if name not in names or name in received:
                    raise ProtocolError("A simulator sent a message out of turn.")
                received[name] = payload
                continue
            for name, process in self._processes.items():
                if status := process.exit_status():
                    raise SimulatorError(self._report(name, f"{status}."))
            if time.monotonic() > deadline:
                late = next(name for name in names if name not in received)
                problem = f"did not answer in {timeout:g} s. If it needs longer, raise {option}."
                raise SimulatorTimeoutError(self._report(late, problem))
        return [received[name] for name in names]

    def _report(self, name: bytes, problem: str) -> str:
        process = self._processes[name]
        lines = [f"The simulator (process {process.pid}) {problem}"]
        if output := process.last_output():
            lines.append(f"Its last output:\n{output}")
        seed = int.from_bytes(self._last_seeds[name][:8], "little")
        return "\n".join([*lines, f"To repeat the run: {self._request.command(seed)}"])


def _join(replies: list[Any]) -> State:
    return (
        b"".join([reply.observations for reply in replies]),
        b"".join([reply.rewards for reply in replies]),
        b"".join([reply.endings for reply in replies]),
        [b"".join(parts) for parts in zip(*[reply.measurements for reply in replies], strict=True)],
        b"".join([reply.tallies for reply in replies]),
    )
