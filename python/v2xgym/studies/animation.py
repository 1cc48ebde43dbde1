"""Chooses the frames of an episode's animation, and writes them as a GIF."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from v2xgym.envs.vector import ScenarioVectorEnv
from v2xgym.report.files import replacing

MAX_FRAMES = 120
_LONGEST_GAP_SECONDS = 0.2


class Animation:
    """Spreads its frames over the episode, but stops early rather than let vehicles jump."""

    MEASUREMENTS = ("time",)
    OPTIONS: Mapping[str, Any] = {"render_mode": "rgb_array"}
    """What the environment must be opened with."""

    def __init__(self, episode_steps: int) -> None:
        self._stride = math.ceil(episode_steps / MAX_FRAMES)
        self._last_step, self._last_time = -math.inf, -math.inf
        self._frames: list[Image.Image] = []

    def observe(self, env: ScenarioVectorEnv, step: int, info: Mapping[str, Any]) -> None:
        time = float(info["time"][0])
        late = time - self._last_time >= _LONGEST_GAP_SECONDS - 1e-9
        if len(self._frames) < MAX_FRAMES and (late or step - self._last_step >= self._stride):
            self._last_step, self._last_time = step, time
            frame = Image.fromarray(env.render()[0])
            self._frames.append(frame.quantize(method=Image.Quantize.FASTOCTREE))

    def save(self, path: Path) -> None:
        first, *others = self._frames
        with replacing(path) as file:
            first.save(file, "GIF", save_all=True, append_images=others, duration=100, loop=0)
