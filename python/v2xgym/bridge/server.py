"""The simulator's side of the conversation with a v2xgym agent."""

import dataclasses
from contextlib import closing
from typing import Protocol

from v2xgym.bridge import messages
from v2xgym.bridge.local import LocalSimulation
from v2xgym.bridge.messages import EnvActMsg, EnvStateMsg, SimInitAck, decode
from v2xgym.bridge.simulation import Request
from v2xgym.errors import SettingError


class Link(Protocol):
    """A REQ socket that is connected to an agent."""

    def send(self, payload: bytes, /) -> object: ...
    def recv(self) -> bytes: ...


def converse(link: Link, answer: bytes, offer: Request | None = None) -> None:
    """Goes on from the agent's `answer` to our greeting, until it says stop.

    With an `offer`, only that scenario is served, and its settings are the defaults.
    """
    while True:
        try:
            ack = decode(SimInitAck, answer)
            if ack.stopSimReq:
                return
            request = messages.decode_request(ack)
            simulation = LocalSimulation(_within(offer, request) if offer else request)
            break
        except Exception as error:  # whatever it is, the agent is waiting to hear of it
            link.send(messages.encode_failure(error))
        answer = link.recv()
    with closing(simulation):
        link.send(messages.encode_interface(simulation.interface))
        _answer_requests(link, simulation)


def _within(offer: Request, request: Request) -> Request:
    if request.scenario != offer.scenario:
        raise SettingError(f"This simulator serves {offer.scenario!r}, not {request.scenario!r}.")
    return dataclasses.replace(
        request,
        settings={**offer.settings, **request.settings},
        tables={**offer.tables, **request.tables},
    )


def _answer_requests(link: Link, simulation: LocalSimulation) -> None:
    while True:
        payload = link.recv()
        try:
            act = decode(EnvActMsg, payload)
            if act.stopSimReq:
                return
            observations, rewards, endings, measurements, tallies = simulation.advance(
                act.actions, act.resetWorlds, act.resetSeeds
            )
            state = EnvStateMsg(observations=observations, rewards=rewards, endings=endings)
            if measurements:
                state.measurements.extend(measurements)
            if tallies:
                state.tallies = tallies
            reply = state.SerializeToString()
        except Exception as error:
            reply = messages.encode_failure(error)
        link.send(reply)
