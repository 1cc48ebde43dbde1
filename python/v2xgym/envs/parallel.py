"""One world as a PettingZoo parallel environment."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium import spaces
from gymnasium.utils import EzPickle
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from v2xgym.bridge.simulation import GONE, PRESENT
from v2xgym.envs.single import Observation, ScenarioEnv
from v2xgym.envs.worlds import METADATA, measurement_names
from v2xgym.errors import ActionError, StateError

Infos = dict[str, dict[str, Any]]


class _Cast(NamedTuple):
    """Some of the agents, in the forms that a step needs."""

    rows: NDArray[np.intp]
    names: list[str]
    all_false: dict[str, bool]

    def part_of(self, array: NDArray[Any]) -> NDArray[Any]:
        """A copy of their rows."""
        return array.copy() if len(array) == len(self.names) else array[self.rows]


class ScenarioParallelEnv(ParallelEnv[str, Observation, Any], EzPickle):
    """See `v2xgym.parallel_env`.

    An agent joins when its vehicle first appears and terminates when it has left for good. Steps
    in which there would be no agent at all are run without the caller.
    """

    def __init__(self, scenario: str, measurements: Sequence[str] = (), **options: Any) -> None:
        EzPickle.__init__(self, scenario, measurements, **options)
        wanted = measurement_names(measurements)
        self._unasked = [name for name in ("reward", "presence") if name not in wanted]
        self._env = ScenarioEnv(scenario, measurements=(*wanted, *self._unasked), **options)
        self.interface = interface = self._env.interface
        self.metadata = METADATA | {"name": scenario}
        self.render_mode = self._env.render_mode
        self.possible_agents = [f"{interface.agent_name}_{i}" for i in range(interface.agents)]
        self.agents = []
        self.state_space = self._env.observation_space
        self._roster = frozenset(self.possible_agents)
        self._state: Observation | None = None
        self._joined = np.zeros(interface.agents, bool)
        self._live = self._cast(self._joined)
        self._presence = b""  # as of the last change of agents

    @property
    def worker_pids(self) -> list[int]:
        return self._env.worker_pids

    @cached_property
    def observation_spaces(self) -> dict[str, spaces.Space[Any]]:  # type: ignore[override]
        worlds = self._env.worlds
        shape = worlds.observation_shape[1:]
        return {agent: worlds.observation_space(shape) for agent in self.possible_agents}

    @cached_property
    def action_spaces(self) -> dict[str, spaces.Space[Any]]:  # type: ignore[override]
        return {agent: spaces.Discrete(self.interface.actions) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        self._state, info = self._env.reset(seed=seed)
        self._joined[:] = self.interface.standing_agents
        info, _, _ = self._admit(info, False, False)
        self._live = live = self._cast(self._joined)
        self.agents = list(live.names)
        observations = dict(zip(live.names, live.part_of(self._state), strict=True))
        return observations, self._infos(live.names, info)

    def step(
        self, actions: Mapping[str, int]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        self._state, _, terminated, truncated, info = self._env.step(self._joint(actions))
        rewards, told = info["reward"], self._live
        terminations, truncations = told.all_false.copy(), told.all_false.copy()
        if terminated or truncated or info["presence"].tobytes() != self._presence:
            finished = self._joined.copy()
            finished[told.rows] = False
            info, terminated, truncated = self._admit(info, terminated, truncated)
            playing = self._joined & ~finished
            left = (info["presence"] == GONE) | terminated
            told, self._live = self._cast(playing), self._cast(playing & ~(left | truncated))
            self.agents = list(self._live.names)
            terminations = dict(zip(told.names, told.part_of(left).tolist(), strict=True))
            truncations = {agent: truncated and not ends for agent, ends in terminations.items()}
        return (
            dict(zip(told.names, told.part_of(self._state), strict=True)),
            dict(zip(told.names, told.part_of(rewards).tolist(), strict=True)),
            terminations,
            truncations,
            self._infos(told.names, info),
        )

    def state(self) -> Observation:
        """Every possible agent's observation, stacked, for a central critic."""
        if self._state is None:
            raise StateError("There is no state yet. Call reset() first.")
        return self._state.copy()

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _joint(self, actions: Mapping[str, int]) -> Any:
        if not self.agents:
            raise StateError("There is no episode to step, or it has ended. Call reset().")
        if not isinstance(actions, Mapping):
            raise ActionError(f"Actions must be a dict by agent, not {type(actions).__name__}.")
        if actions.keys() != self._live.all_false.keys():
            if unknown := [agent for agent in actions if agent not in self._roster]:
                raise ActionError(f"There is no agent {unknown[0]!r}; see env.agents.")
            if missing := [agent for agent in self.agents if agent not in actions]:
                raise ActionError(
                    f"There is no action for {missing[0]}. Each of env.agents needs one."
                )
        return [actions.get(agent, 0) for agent in self.possible_agents]

    def _admit(
        self, info: dict[str, Any], terminated: bool, truncated: bool
    ) -> tuple[dict[str, Any], bool, bool]:
        """Lets newcomers join unless the episode is over, and steps on while there is no agent."""
        while not (terminated or truncated):
            self._joined |= info["presence"] == PRESENT
            if (self._joined & (info["presence"] != GONE)).any():
                break
            idle = np.zeros(self.interface.agents, np.int64)
            self._state, _, terminated, truncated, info = self._env.step(idle)
        self._presence = info["presence"].tobytes()
        return info, terminated, truncated

    def _cast(self, mask: NDArray[np.bool_]) -> _Cast:
        rows = np.flatnonzero(mask)
        names = [self.possible_agents[row] for row in rows.tolist()]
        return _Cast(rows, names, dict.fromkeys(names, False))

    def _infos(self, agents: list[str], info: dict[str, Any]) -> Infos:
        """Each agent gets the whole world's measurements, and at the end its metrics."""
        for name in self._unasked:
            del info[name]
        return {agent: info.copy() for agent in agents}
