"""The agent's socket. Simulators dial in, each with a REQ socket."""

import contextlib
import os
import weakref
from dataclasses import dataclass

import zmq

from v2xgym.bridge.address import Address
from v2xgym.bridge.messages import MAX_MESSAGE_BYTES
from v2xgym.bridge.sockets import Monitor, quick_send
from v2xgym.errors import SimulatorError

_PATIENCE_MS = 100
_LINGER_MS = 500
_MAX_BACKLOG = 1000
_MORE = int(zmq.SNDMORE)


class Listener:
    def __init__(self, address: Address) -> None:
        self.greetings: dict[bytes, bytes] = {}
        """The first message of each connected simulator, until someone takes it."""
        self.connected: dict[bytes, int] = {}
        """Each simulator's file descriptor, as of the last `refresh`."""
        self._gone: set[bytes] = set()  # a last message of theirs may still be queued
        cleanup = contextlib.ExitStack()
        self.close = weakref.finalize(self, _close, cleanup, os.getpid())
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        cleanup.callback(context.term)
        self._socket = socket = context.socket(zmq.ROUTER)
        socket.rcvtimeo = socket.sndtimeo = _PATIENCE_MS
        socket.maxmsgsize = MAX_MESSAGE_BYTES
        socket.router_mandatory = True
        address.prepare(socket)
        if address.keys:
            from zmq.auth.thread import ThreadAuthenticator

            authenticator = ThreadAuthenticator(context)
            authenticator.configure_curve_callback("*", _OnlyKey(address.keys.peer))
            authenticator.start()
            cleanup.callback(authenticator.stop)
            socket.curve_server = True
        self._monitor = Monitor(socket, zmq.EVENT_DISCONNECTED)
        cleanup.callback(self._monitor.close)
        cleanup.callback(socket.close, _LINGER_MS)
        self.endpoint = self.bind(address)
        self._send = quick_send(socket)
        self._receive = socket.recv

    def bind(self, address: Address) -> str:
        try:
            self._socket.bind(address.endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise SimulatorError(f"Could not listen on {address.endpoint}: {error}") from error
        return self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def send(self, peer: bytes, payload: bytes) -> None:
        try:
            self._send(peer, _MORE)
        except zmq.ZMQError:
            self.forget(peer)
        else:
            self._send(b"", _MORE)
            self._send(payload)

    def receive(self) -> tuple[bytes, bytes] | None:
        """A known simulator and its message. None after a greeting or a short wait."""
        receive = self._receive
        try:
            peer = receive()
            if peer not in self.connected:
                self._meet(peer)
                return None
            return peer, receive() or receive()  # REQ puts an empty frame first
        except zmq.Again:
            return None

    def catch_up(self) -> None:
        """Takes the greetings that have come, without waiting. Drops any other message."""
        for _ in range(_MAX_BACKLOG):
            if not self._socket.poll(0):
                break
            self.receive()
        self.refresh()

    def refresh(self) -> None:
        """Forgets the simulators whose connections have closed or missed their heartbeats."""
        closed = {descriptor for _, descriptor in self._monitor.events()}
        for peer in [peer for peer, descriptor in self.connected.items() if descriptor in closed]:
            self.forget(peer)

    def forget(self, peer: bytes) -> None:
        self.connected.pop(peer, None)
        self.greetings.pop(peer, None)
        self._gone.add(peer)

    def _meet(self, peer: bytes) -> None:
        frames = self._socket.recv_multipart(copy=False)
        self.refresh()  # first, since the descriptor may be one that has just been freed
        if len(frames) == 2 and not frames[0].bytes and peer not in self._gone:
            self.connected[peer] = int(frames[1].get(zmq.SRCFD))
            self.greetings[peer] = frames[1].bytes


@dataclass(frozen=True)
class _OnlyKey:
    key: bytes

    def callback(self, domain: str, key: bytes) -> bool:
        return key == self.key


def _close(cleanup: contextlib.ExitStack, owner: int) -> None:
    if os.getpid() == owner:  # ZeroMQ's objects do not survive a fork
        cleanup.close()
