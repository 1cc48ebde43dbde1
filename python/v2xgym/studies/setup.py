"""A scenario with the settings that the user gave, checked before anything runs."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from v2xgym.bridge.interface import Value
from v2xgym.envs import custom, describe, make_vec
from v2xgym.envs.vector import ScenarioVectorEnv
from v2xgym.traces import Trace, load_trace

_AGENTS_FOR_A_WORKER = 256  # with fewer, another worker's round trip costs more than it saves
_DIAL_IN_SECONDS = 600  # simulators on other hosts may be started by hand


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _without_defaults(given: Mapping[str, Value | Trace]) -> dict[str, Value | Trace]:
    customs = [kind.SETTING for kind in custom.KINDS]
    return {k: value for k, value in given.items() if not (k in customs and custom.is_none(value))}


class Setup:
    def __init__(self, scenario: str, given: Mapping[str, Value | Trace]) -> None:
        self.scenario = scenario
        self._given = _without_defaults(given)
        if isinstance(path := given.get("trace"), str):
            self._given["trace"] = load_trace(path)
        if isinstance(path := given.get("judgements"), str):
            self._given["judgements"] = str(Path(path).expanduser().absolute())
        self.interface = describe(scenario, **self._given)

    @property
    def given(self) -> dict[str, Value]:
        """Only what was given. Overrides go over these, so that derived settings follow them."""
        return {
            name: str(value.path.absolute()) if isinstance(value, Trace) else value
            for name, value in self._given.items()
        }

    @property
    def settings(self) -> dict[str, Value]:
        """Every setting in force, and the path of the trace if there is one."""
        return self.given | self.interface.settings

    @property
    def phy(self) -> str:
        return str(self.interface.settings["phy"])

    @property
    def episode_steps(self) -> int:
        return int(self.interface.settings["episode_steps"])

    def changed(self, overrides: Mapping[str, Value]) -> "Setup":
        given = _without_defaults(self._given | dict(overrides))
        return self if given == self._given else Setup(self.scenario, given)

    def open(self, worlds: int, **options: Any) -> ScenarioVectorEnv:
        """`options` are those of `make_vec`. `workers=None` leaves their number to us."""
        if options.get("listen") is not None:
            options.setdefault("start_timeout", _DIAL_IN_SECONDS)
        elif options.get("workers") is None and options.get("transport") != "local":
            shared = min(cores(), max(1, worlds * self.interface.agents // _AGENTS_FOR_A_WORKER))
            options["workers"] = worlds if self.phy == "full" else shared
        return make_vec(self.scenario, worlds, **options, **self._given)
