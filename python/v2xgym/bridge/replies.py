"""Reading a simulator's answers. It may be remote, so none is taken on trust."""

import math
from typing import Any

import pydantic

from v2xgym.bridge.interface import Interface
from v2xgym.bridge.messages import MAX_MESSAGE_BYTES, EnvStateMsg, decode, decode_failure
from v2xgym.bridge.simulation import RUNNING, Request, State
from v2xgym.errors import ProtocolError

MAX_AGENTS = 1_000_000
_INTERFACE = pydantic.TypeAdapter(Interface)


def read_interface(payload: bytes) -> Interface:
    try:
        interface = _INTERFACE.validate_json(_answer(payload).interface)
    except pydantic.ValidationError as error:
        raise ProtocolError("The simulator did not describe its scenario.") from error
    sizes = [interface.observation_size, *(n for m in interface.measurements for n in m.shape)]
    if not (
        0 < interface.agents <= MAX_AGENTS
        and 0 < interface.actions < 1 << 31
        and min(sizes) >= 0
        and interface.observation_low <= interface.observation_high
    ):
        raise ProtocolError("The simulator described spaces that cannot exist.")
    return interface


class StateReader:
    """Reads the states of the worlds that one simulator was asked for."""

    def __init__(self, request: Request, interface: Interface) -> None:
        shapes = request.reported(interface).values()
        floats = interface.agents * interface.observation_size if request.observe else 0
        self._worlds = worlds = request.worlds
        self._sizes = (4 * floats * worlds, 8 * worlds, worlds)
        self._measurement_sizes = [8 * math.prod(shape) * worlds for shape in shapes]
        self._tally_size = 16 * max((span.stop for span in interface.columns.values()), default=0)
        if sum(self._sizes) + sum(self._measurement_sizes) > MAX_MESSAGE_BYTES:
            raise ProtocolError("The simulator described states too large for a message.")

    def read(self, payload: bytes) -> State:
        reply = decode(EnvStateMsg, payload)
        observations, rewards, endings = reply.observations, reply.rewards, reply.endings
        if (len(observations), len(rewards), len(endings)) == self._sizes:
            measurements = list(reply.measurements) if self._measurement_sizes else ()
            if not self._measurement_sizes or [*map(len, measurements)] == self._measurement_sizes:
                ended = self._worlds - endings.count(RUNNING)
                tallies = reply.tallies if ended else b""
                # After a partial reset, the worlds that ended earlier bring no tally.
                if len(tallies) in (0, ended * self._tally_size):
                    return observations, rewards, endings, measurements, tallies
        _answer(payload)
        raise ProtocolError("The simulator's state does not have the sizes that it declared.")


def _answer(payload: bytes) -> Any:
    reply = decode(EnvStateMsg, payload)
    if reply.HasField("failure"):
        raise decode_failure(reply.failure)
    return reply
