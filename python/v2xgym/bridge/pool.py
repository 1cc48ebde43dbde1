"""Worlds shared out among simulators, local or remote, which step at the same time."""

import contextlib
import dataclasses
import itertools
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from v2xgym.bridge import messages
from v2xgym.bridge.address import Address
from v2xgym.bridge.interface import Interface
from v2xgym.bridge.messages import EnvActMsg, SimInitMsg, decode
from v2xgym.bridge.peers import Peers, Timeouts
from v2xgym.bridge.process import ChildProcess
from v2xgym.bridge.replies import StateReader, read_interface
from v2xgym.bridge.simulation import Request, State
from v2xgym.errors import ActionError, ProtocolError, SettingError, StateError

WORKER_COMMAND = (sys.executable, "-P", str(Path(__file__).with_name("worker.py")))
_MAX_FOLDER_BYTES = 70  # the path of a Unix socket holds about 100


class WorkerPool:
    """A `Simulation` on workers that it starts or, given an `address`, that dial in there.

    A failure or an interrupt drops all workers; the next reset starts or awaits others.
    """

    def __init__(
        self, request: Request, workers: int, timeouts: Timeouts, address: Address | None = None
    ) -> None:
        self._request = request
        self._timeouts = timeouts
        self._address = address
        edges = [request.worlds * index // workers for index in range(workers + 1)]
        self._shares = [range(*span) for span in itertools.pairwise(edges)]
        self._last_seeds = [b""] * workers
        self._closed = False
        self.interface = self._start()

    @property
    def worker_pids(self) -> list[int]:
        return self._peers.pids

    def advance(self, actions: bytes, resets: bytes, seeds: bytes, /) -> State:
        if not self._peers.open:
            self._restart(resets)
        try:
            if len(self._readers) > 1:
                return self._advance_all(actions, resets, seeds)
            reply = self._peers.ask(self._encode(0, actions, resets, seeds))
            return self._readers[0].read(reply, actions != b"")
        except (ActionError, StateError):  # refused, so nothing has changed
            raise
        except BaseException:
            self._peers.close()
            raise

    def close(self) -> None:
        self._closed = True
        self._peers.close()

    def _start(self) -> Interface:
        requests = [dataclasses.replace(self._request, worlds=len(s)) for s in self._shares]
        with self._meeting_place() as address:
            self._peers = Peers(address, self._timeouts, _Recipe(self._request, self._last_seeds))
            try:
                if not self._address:
                    self._launch()
                interface = self._shake_hands(requests)
                self._readers = [StateReader(request, interface) for request in requests]
                if len(requests) > 1:
                    for process in self._peers.processes:
                        process.stop_preempting()
            except BaseException:
                self._peers.close()
                raise
        return interface

    @contextlib.contextmanager
    def _meeting_place(self) -> Iterator[Address]:
        if self._address:
            yield self._address
            return
        parent = None if len(os.fsencode(tempfile.gettempdir())) <= _MAX_FOLDER_BYTES else "/tmp"
        # Only we can enter the folder, and it is gone as soon as the workers are connected.
        with tempfile.TemporaryDirectory(prefix="v2xgym-", dir=parent) as folder:
            yield Address(f"ipc://{folder}/socket")

    def _launch(self) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        for index in range(len(self._shares)):
            command = [*WORKER_COMMAND, self._peers.endpoint, f"worker-{index:06}"]
            self._peers.processes.append(ChildProcess(command, environment))

    def _shake_hands(self, requests: list[Request]) -> Interface:
        for index, greeting in enumerate(self._peers.admit(len(requests))):
            version = decode(SimInitMsg, greeting).protocolVersion
            if version != messages.PROTOCOL_VERSION:
                raise ProtocolError(
                    f"The simulator speaks version {version} of the protocol, not "
                    f"{messages.PROTOCOL_VERSION}. For an ns3-gym program (0), use v2xgym.attach."
                )
            self._peers.send(index, messages.encode_request(requests[index]))
        first, *others = map(read_interface, self._peers.gather(range(len(requests))))
        if any(other != first for other in others):
            raise SettingError("The simulators' settings differ. Start them all alike.")
        return first

    def _restart(self, resets: bytes) -> None:
        if self._closed:
            raise StateError("The environment is closed.")
        if len(resets) < 4 * self._request.worlds:
            raise StateError("The episode was lost with its simulator. Call reset() to go on.")
        if self._start() != self.interface:
            self._peers.close()
            raise SettingError("The new simulator's settings differ from those of the last one.")

    def _encode(self, index: int, actions: bytes, resets: bytes, seeds: bytes) -> bytes:
        if actions and not seeds:
            return self._readers[index].plain.action_header + actions
        self._last_seeds[index] = seeds or self._last_seeds[index]
        message = EnvActMsg(actions=actions, resetWorlds=resets, resetSeeds=seeds)
        return bytes(message.SerializeToString())

    def _advance_all(self, actions: bytes, resets: bytes, seeds: bytes) -> State:
        requests = self._share_out(actions, resets, seeds)
        for index, payload in requests.items():
            self._peers.send(index, payload)
        replies = zip(requests, self._peers.gather(list(requests)), strict=True)
        states = [self._readers[index].read(reply, actions != b"") for index, reply in replies]
        observations, rewards, endings, measurements, tallies = zip(*states, strict=True)
        join = b"".join
        joined = [join(parts) for parts in zip(*measurements, strict=True)]
        return bytearray().join(observations), join(rewards), join(endings), joined, join(tallies)

    def _share_out(self, actions: bytes, resets: bytes, seeds: bytes) -> dict[int, bytes]:
        # Read as unsigned, a negative action is a large one.
        rows = np.frombuffer(actions, np.uint64).reshape(self._request.worlds, -1)
        reset_worlds = np.frombuffer(resets, np.uint32)
        reset_seeds = np.frombuffer(seeds, np.uint64)
        requests = {}
        for index, worlds in enumerate(self._shares):
            own = (reset_worlds >= worlds.start) & (reset_worlds < worlds.stop)
            own_rows = rows[worlds.start : worlds.stop]
            requests[index] = self._encode(
                index,
                own_rows.tobytes(),
                (reset_worlds[own] - np.uint32(worlds.start)).tobytes(),
                reset_seeds[own].tobytes(),
            )
            if actions and own_rows.max() >= self.interface.actions:
                return {index: requests[index]}  # it will refuse, and the others must not step
        return requests


@dataclasses.dataclass(frozen=True)
class _Recipe:
    """Not a method of the pool: a reference cycle would keep a dropped pool's workers alive."""

    request: Request
    last_seeds: list[bytes]

    def __call__(self, index: int) -> str:
        return self.request.command(int.from_bytes(self.last_seeds[index][:8], "little"))
