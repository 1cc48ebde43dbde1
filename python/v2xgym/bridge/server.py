"""The simulator's side of the conversation."""

from contextlib import closing

import zmq

from v2xgym.bridge import messages
from v2xgym.bridge.local import LocalSimulation
from v2xgym.bridge.messages import EnvActMsg, EnvStateMsg, SimInitAck, SimInitMsg, decode


def converse(socket: "zmq.Socket[bytes]") -> None:
    """Simulates what the agent behind a connected REQ socket asks for, until it says stop."""
    socket.send(SimInitMsg(protocolVersion=messages.PROTOCOL_VERSION).SerializeToString())
    while True:
        payload = socket.recv()
        try:
            ack = decode(SimInitAck, payload)
            if ack.stopSimReq:
                return
            simulation = LocalSimulation(messages.decode_request(ack))
            break
        except Exception as error:  # whatever it is, the agent is waiting to hear of it
            socket.send(messages.encode_failure(error))
    with closing(simulation):
        socket.send(messages.encode_interface(simulation.interface))
        _answer_requests(socket, simulation)


def _answer_requests(socket: "zmq.Socket[bytes]", simulation: LocalSimulation) -> None:
    while True:
        payload = socket.recv()
        try:
            act = decode(EnvActMsg, payload)
            if act.stopSimReq:
                return
            observations, rewards, endings, measurements, tallies = simulation.advance(
                act.actions, act.resetWorlds, act.resetSeeds
            )
            reply = EnvStateMsg(
                observations=observations,
                rewards=rewards,
                endings=endings,
                measurements=measurements,
                tallies=tallies,
            ).SerializeToString()
        except Exception as error:
            reply = messages.encode_failure(error)
        socket.send(reply)
