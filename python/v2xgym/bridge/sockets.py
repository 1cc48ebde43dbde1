"""Additions to pyzmq's sockets."""

import types
from collections.abc import Callable, Iterator

import zmq
from zmq.utils.monitor import parse_monitor_message


def quick_send(socket: "zmq.Socket[bytes]") -> Callable[..., object]:
    """`socket.send` without the Python wrapper, whose draft options we do not use."""
    return types.MethodType(zmq.backend.Socket.send, socket)


class Monitor:
    """What happens to a socket's connections. A context has room for one monitor."""

    def __init__(self, socket: "zmq.Socket[bytes]", events: int) -> None:
        socket.monitor("inproc://monitor", events)
        self._events = socket.context.socket(zmq.PAIR)
        self._events.rcvhwm = 0  # a full queue would block the socket's traffic
        self._events.connect("inproc://monitor")
        self.close = self._events.close

    def events(self) -> Iterator[tuple[int, int]]:
        """Each event since the last call, with its value. Never waits."""
        while self._events.poll(0):
            event = parse_monitor_message(self._events.recv_multipart())
            yield event["event"], event["value"]
