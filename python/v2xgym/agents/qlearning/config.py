"""The learner's settings, and the presets that stand for published methods."""

import math
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from v2xgym.bridge.settings import require_known
from v2xgym.errors import SettingError


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    encoder: Literal["mlp", "rnn", "gru", "lstm", "gru+lstm"] = Field(
        default="mlp",
        description="What reads the observations; gru+lstm is a GRU layer, then LSTM layers",
    )
    layers: int = Field(default=2, ge=1, le=8, description="Layers in the encoder")
    width: int = Field(default=64, ge=1, le=2048, description="Units in each layer")
    history: int = Field(
        default=1, ge=1, le=256, description="Latest observations that the network reads"
    )
    dense: bool = Field(
        default=False, description="Follow the encoder with a normalised ReLU layer"
    )
    head: Literal["plain", "dueling", "dueling-sum"] = Field(
        default="plain", description="Q itself, V + A - mean(A), or V + A"
    )

    target: Literal["plain", "double"] = Field(
        default="plain", description="double lets the online network choose the next action"
    )
    loss: Literal["squared", "huber"] = Field(default="squared", description="Loss on the TD error")
    huber_delta: float = Field(
        default=1, gt=0, description="Error at which the Huber loss turns linear"
    )
    discount: float = Field(default=0.7, ge=0, le=1, description="Discount for each step")
    mean_reward_weight: float = Field(
        default=0,
        ge=0,
        le=1000,
        description="Share of the agents' mean reward added to each one's own",
    )

    worlds: int = Field(default=32, ge=1, le=65_536, description="Worlds that run at once")
    steps: int = Field(
        default=4000, ge=1, le=10**9, description="Steps that each world takes in all"
    )
    round_steps: int = Field(
        default=0,
        ge=0,
        description="Steps between fresh starts of all worlds; 0 for a whole episode",
    )
    random_steps: int = Field(
        default=50, ge=0, description="First steps, random and without updates"
    )
    epsilon_start: float = Field(
        default=0.5, ge=0, le=1, description="Chance of exploring at first"
    )
    epsilon_end: float = Field(
        default=0.01, ge=0, le=1, description="Chance that it decays towards"
    )
    epsilon_decay: float = Field(
        default=0.2, gt=0, description="Time constant of that decay, as a share of all steps"
    )
    updates_per_step: float = Field(
        default=1, gt=0, le=1000, description="Updates for each step of the batch of worlds"
    )
    batch_size: int = Field(default=256, ge=1, le=65_536, description="Transitions in an update")
    replay_size: int = Field(default=8000, ge=1, description="Transitions kept, each of one agent")
    target_period: int = Field(
        default=100, ge=1, description="Updates between copies to the target"
    )
    learning_rate: float = Field(default=1e-3, gt=0, le=1, description="Adam's step size")
    cooldown: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="Last share of the steps, over which that falls to zero",
    )
    threads: int = Field(
        default=1, ge=1, le=256, description="Torch threads; more help only wide nets on idle cores"
    )

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.encoder == "gru+lstm" and self.layers < 2:
            raise ValueError("encoder=gru+lstm needs at least 2 layers")
        if self.updates_due(self.steps) < 1:
            raise ValueError("nothing would be learned; raise steps or lower random_steps")
        return self

    def changed(self, changes: Mapping[str, object]) -> "Config":
        """A copy with other values, which may be text as typed on a command line."""
        for name in changes:
            require_known("learner setting", name, Config.model_fields)
        try:
            return Config.model_validate(self.model_dump() | dict(changes))
        except ValidationError as error:
            first = error.errors()[0]
            if not first["loc"]:
                raise SettingError(f"Learner settings: {first['ctx']['error']}.") from error
            problem = f"{first['loc'][0]}: {first['msg']}, not {first['input']!r}"
            raise SettingError(f"Learner setting {problem}.") from error

    def epsilon_at(self, step: int) -> float:
        if step < self.random_steps:
            return 1
        left = math.exp(-(step - self.random_steps) / (self.epsilon_decay * self.steps))
        return self.epsilon_end + (self.epsilon_start - self.epsilon_end) * left

    def learning_rate_at(self, step: int) -> float:
        left = 1 - step / self.steps
        return self.learning_rate * (left / self.cooldown if left < self.cooldown else 1)

    def updates_due(self, steps: int) -> int:
        """How many updates are made in the first `steps` steps."""
        return int(max(0, steps - self.random_steps) * self.updates_per_step)


_DIRAL = Config().changed(
    {"encoder": "lstm", "layers": 1, "width": 256, "history": 4, "dense": True}
    | {"target": "double", "mean_reward_weight": 1}
)

PRESETS = {
    "lstm-d3qn": (
        "LSTM dueling double DQN, for sidelink resource selection",
        _DIRAL.changed({"head": "dueling"}),
    ),
    "diral": ("LSTM double DQN with a plain head, as in DIRAL", _DIRAL),
    "dqn": ("A small DQN that reads the latest observation", Config()),
}
"""By name, a description and the settings."""


def preset(name: str) -> Config:
    require_known("agent", name, PRESETS)
    return PRESETS[name][1]
