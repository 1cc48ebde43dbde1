"""The agent's socket. Simulators dial in, each with a REQ socket."""

import weakref

import zmq

from v2xgym.bridge.messages import MAX_MESSAGE_BYTES
from v2xgym.errors import ProtocolError, SimulatorError

_PATIENCE_MS = 100
_MORE = int(zmq.SNDMORE)


class Listener:
    def __init__(self, endpoint: str) -> None:
        context = zmq.Context()
        self._socket = context.socket(zmq.ROUTER)
        self.close = weakref.finalize(self, _close, context, self._socket)
        self._socket.rcvtimeo = _PATIENCE_MS
        self._socket.maxmsgsize = MAX_MESSAGE_BYTES
        try:
            self._socket.bind(endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise SimulatorError(f"Could not listen on {endpoint}: {error.strerror}") from error

    def send(self, peer: bytes, payload: bytes) -> None:
        send = self._socket.send
        send(peer, _MORE)
        send(b"", _MORE)
        send(payload)

    def receive(self) -> tuple[bytes, bytes] | None:
        """The next sender and its message, or None after a short wait, so that no caller hangs."""
        receive = self._socket.recv
        try:
            peer = receive()
            if not receive():
                return peer, receive()
        except zmq.Again:
            return None
        raise ProtocolError("A simulator must connect with a REQ socket.")


def _close(context: "zmq.Context[zmq.Socket[bytes]]", socket: "zmq.Socket[bytes]") -> None:
    socket.close(linger=0)
    context.term()
