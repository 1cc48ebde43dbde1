"""Chooses the frames of an episode's animation, and encodes them as a GIF."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from v2xgym.envs.render.style import GROUND, INKS, PAPER, ROAD
from v2xgym.envs.vector import ScenarioVectorEnv
from v2xgym.report.files import write_bytes

MAX_FRAMES = 150
_LONGEST_GAP_SECONDS = 0.2
_FRAME_MILLISECONDS = (100, 400)
_SHORTEST_MILLISECONDS = 8000
_UNCHANGED = 255  # the transparent colour's number


class Animation:
    """Spreads its frames over the episode, but stops early rather than let vehicles jump.

    Each frame is compressed at once, as its difference from the one before.
    """

    MEASUREMENTS = ("time",)
    OPTIONS: Mapping[str, Any] = {"render_mode": "rgb_array", "render_scale": 2}
    """What the environment must be opened with."""

    def __init__(self, episode_steps: int) -> None:
        self._stride = math.ceil(episode_steps / MAX_FRAMES)
        shortest, longest = _FRAME_MILLISECONDS
        self._milliseconds = min(max(_SHORTEST_MILLISECONDS // episode_steps, shortest), longest)
        self._last_step, self._last_time = -math.inf, -math.inf
        self._frames = 0
        self._palette: Image.Image | None = None
        self._shown: NDArray[np.uint8] | None = None
        self._encoded: list[bytes] = []

    def observe(self, env: ScenarioVectorEnv, step: int, info: Mapping[str, Any]) -> None:
        time = float(info["time"][0])
        late = time - self._last_time >= _LONGEST_GAP_SECONDS - 1e-9
        if self._frames < MAX_FRAMES and (late or step - self._last_step >= self._stride):
            self._last_step, self._last_time = step, time
            self._frames += 1
            self._encode(Image.fromarray(env.render()[0]))

    def save(self, path: Path) -> None:
        write_bytes(path, b"".join([*self._encoded, b";"]))  # a GIF ends with a semicolon

    def _encode(self, picture: Image.Image) -> None:
        self._palette = self._palette or _palette(picture)
        frame = picture.quantize(palette=self._palette, dither=Image.Dither.NONE)
        numbers = np.array(frame)
        options = {"duration": self._milliseconds, "disposal": 1}
        if self._shown is None:
            self._encoded += GifImagePlugin.getheader(frame, info={"loop": 0})[0]
        else:
            frame = Image.fromarray(np.where(numbers == self._shown, _UNCHANGED, numbers))
            options["transparency"] = _UNCHANGED
        self._encoded.append(b"".join(GifImagePlugin.getdata(frame, (0, 0), **options)))
        self._shown = numbers


def _palette(first: Image.Image) -> Image.Image:
    """One for all frames, so that none flickers: the inks, their edges, and the map's tones."""
    colours = [PAPER, GROUND, ROAD, *dict.fromkeys(INKS)]
    inks = np.array(colours[3:])
    for ground, shares in ((PAPER, (0.2, 0.4, 0.6, 0.8)), (ROAD, (0.25, 0.5, 0.75))):
        for share in shares:
            colours += (share * inks + (1 - share) * np.array(ground)).astype(int).tolist()
    tones = first.quantize(_UNCHANGED - len(colours)).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette([*np.ravel(colours).tolist(), *tones][: 3 * _UNCHANGED])
    return palette
