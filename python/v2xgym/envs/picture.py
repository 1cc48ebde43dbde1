"""`render_mode="rgb_array"`: one world's measurements as a picture."""

import colorsys
import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from v2xgym.bridge.simulation import PRESENT

Frame = NDArray[np.uint8]
Floats = NDArray[np.float64]

DRAWN = ("position", "resource", "sites", "reward", "presence")
"""The measurements that a picture uses. Every scenario has the last two."""

HEIGHT, WIDTH = 368, 640  # video encoders want multiples of 16
_MAP_HEIGHT = 320
_MARGIN = 12
_RADIUS = 3
_SITE_RADIUS = 8
_ABSENT = -2
_PAPER, _GROUND, _GREY = (255, 255, 255), (238, 238, 234), (150, 150, 150)
_LOSS_NONE_GAIN = np.array([(213, 94, 0), _GREY, (0, 114, 178)], np.uint8)


def draw(measured: Mapping[str, Floats]) -> Frame:
    """Vehicles where they are, in the colour of their resource, above a tile for each reward.

    Sites are larger, hollow, and in the colour of their users. A scenario without positions
    gets the tiles alone.
    """
    frame = np.full((HEIGHT, WIDTH, 3), _PAPER, np.uint8)
    present = measured["presence"] == PRESENT
    tiles = _LOSS_NONE_GAIN[1 + np.sign(np.nan_to_num(measured["reward"])).astype(int)]
    tiles[~present] = _GROUND
    if "position" not in measured:
        _draw_tiles(frame, tiles)
        return frame
    positions, sites = measured["position"], measured.get("sites", np.empty((0, 2)))
    resources = measured.get("resource", np.full(len(positions), -1.0))
    # Where there are sites, the agents are not the vehicles.
    shown = resources != _ABSENT if len(sites) else present
    shown &= np.isfinite(positions).all(axis=1)
    _draw_map(frame[:_MAP_HEIGHT], positions[shown], resources[shown], sites)
    _draw_tiles(frame[_MAP_HEIGHT + 2 :], tiles)
    return frame


def _draw_map(canvas: Frame, positions: Floats, resources: Floats, sites: Floats) -> None:
    canvas[:] = _GROUND
    places = np.concatenate([sites, positions])
    if not len(places):
        return
    height, width, _ = canvas.shape
    pixels = list(
        zip(_to_pixels(-places[:, 1], height), _to_pixels(places[:, 0], width), strict=True)
    )
    for number, pixel in enumerate(pixels[: len(sites)]):
        canvas[_square(*pixel, _SITE_RADIUS)] = _colour(number)
        canvas[_square(*pixel, _SITE_RADIUS - _RADIUS)] = _PAPER
    for pixel, resource in zip(pixels[len(sites) :], resources.tolist(), strict=True):
        canvas[_square(*pixel, _RADIUS)] = _colour(resource)


def _square(row: int, column: int, radius: int) -> tuple[slice, slice]:
    return slice(row - radius, row + radius + 1), slice(column - radius, column + radius + 1)


def _to_pixels(metres: Floats, pixels: int) -> list[int]:
    """Each axis has its own scale, or a highway's lanes would merge. Round ends keep it steady."""
    step = 2.0 ** math.ceil(math.log2(max(float(np.ptp(metres)), 64) / 4))
    low = math.floor(metres.min() / step) * step
    high = max(math.ceil(metres.max() / step) * step, low + step)
    scaled: list[int] = (
        np.interp(metres, (low, high), (_MARGIN, pixels - _MARGIN)).astype(int).tolist()
    )
    return scaled


def _colour(resource: float) -> tuple[int, ...]:
    if not 0 <= resource < math.inf:
        return _GREY
    hue = resource * 0.618034 % 1  # the golden ratio keeps neighbouring numbers far apart
    return tuple(int(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.9, 0.8))


def _draw_tiles(canvas: Frame, colours: Frame) -> None:
    """Row by row, in near-square tiles that fill the canvas."""
    height, width, _ = canvas.shape
    count = len(colours)
    columns = min(count, math.ceil(math.sqrt(count * width / height)))
    rows = math.ceil(count / columns)
    row, inside_row = _cells(height, rows)
    column, inside_column = _cells(width, columns)
    index = row[:, None] * columns + column
    painted = (index < count) & inside_row[:, None] & inside_column
    canvas[painted] = colours[index[painted]]


def _cells(pixels: int, cells: int) -> tuple[NDArray[np.int_], NDArray[np.bool_]]:
    """The cell of each pixel, and whether the pixel is clear of the gap that parts large cells."""
    cell = np.arange(pixels) * cells // pixels
    return cell, (np.diff(cell, prepend=0) == 0) | (pixels < 4 * cells)
