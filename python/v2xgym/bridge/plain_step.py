"""The two messages of a plain step, written and read without the protobuf library.

A plain step resets nothing, ends nothing and measures nothing. Its messages then differ from the
last step's only within their arrays. The bytes are those that protobuf gives, and anything else
goes through protobuf. Just after a context switch, its four calls cost a fifth of a round trip.
"""

import struct
from typing import Any

from v2xgym.bridge.interface import Interface
from v2xgym.bridge.messages import EnvActMsg, EnvStateMsg
from v2xgym.bridge.simulation import Request, State

_LENGTH_DELIMITED = 2


class PlainStep:
    def __init__(self, request: Request, interface: Interface) -> None:
        agents = request.worlds * interface.agents
        floats = agents * interface.observation_size if request.observe else 0
        self.sizes = observations, rewards, endings = 4 * floats, 8 * request.worlds, request.worlds
        """Bytes in a state's observations, rewards and endings."""
        self.action_header = _header(EnvActMsg, "actions", 8 * agents)
        """An EnvActMsg is this, followed by the actions."""
        self._action_bytes = len(self.action_header) + 8 * agents
        self._running = bytes(endings)
        self._headers = first, second, third = (
            _header(EnvStateMsg, "observations", observations),
            _header(EnvStateMsg, "rewards", rewards),
            _header(EnvStateMsg, "endings", endings),
        )
        self._observations = slice(len(first), len(first) + observations)
        self._state = struct.Struct(
            f"{len(first)}s{observations}x{len(second)}s{rewards}s{len(third)}s{endings}s"
        )

    def read_actions(self, payload: bytes) -> bytes | None:
        if len(payload) == self._action_bytes and payload.startswith(self.action_header):
            return payload[len(self.action_header) :]
        return None

    def write_state(self, observations: bytes, rewards: bytes, endings: bytes) -> bytes:
        first, second, third = self._headers
        return b"".join((first, observations, second, rewards, third, endings))

    def read_state(self, payload: bytes) -> State | None:
        if len(payload) == self._state.size:
            first, second, rewards, third, endings = self._state.unpack(payload)
            if (first, second, third) == self._headers and endings == self._running:
                return memoryview(payload)[self._observations], rewards, endings, (), b""
        return None


def _header(message: Any, field: str, size: int) -> bytes:
    """What precedes `size` bytes of this field. An empty field is left out."""
    number = message.DESCRIPTOR.fields_by_name[field].number
    return _varint(number << 3 | _LENGTH_DELIMITED) + _varint(size) if size else b""


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([128 | number & 127]) + _varint(number >> 7)
