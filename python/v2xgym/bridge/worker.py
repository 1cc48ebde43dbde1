"""A local worker: `python -m v2xgym.bridge.worker ENDPOINT NAME`, started by bridge/pool.py."""

import os
import sys
import threading

import zmq

from v2xgym.bridge.messages import MAX_MESSAGE_BYTES
from v2xgym.bridge.server import converse


def _exit_with_agent() -> None:
    """The agent holds our standard input open and never writes, so it ends when the agent does."""
    os.read(0, 1)
    os._exit(0)


def main(endpoint: str, name: str) -> None:
    threading.Thread(target=_exit_with_agent, daemon=True).start()
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.routing_id = name.encode()
        socket.maxmsgsize = MAX_MESSAGE_BYTES
        socket.linger = 0
        socket.connect(endpoint)
        converse(socket)


if __name__ == "__main__":
    main(*sys.argv[1:])
