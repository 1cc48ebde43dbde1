"""The layer that is drawn for each frame: links, vehicles and, above them, the sites."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from v2xgym.envs.render import style
from v2xgym.envs.render.canvas import Canvas
from v2xgym.envs.render.legend import Legend
from v2xgym.envs.render.scene import Floats, Layout, Traffic
from v2xgym.envs.render.view import View

_Complex = NDArray[np.complexfloating[Any, Any]]

_CAR_METRES = (4.6, 2.0)
_SMALLEST_CAR = (6.4, 3.2)
_CAR = np.array(
    [-1 - 0.6j, -0.85 - 1j, 0.85 - 1j, 1 - 0.6j, 1 + 0.6j, 0.85 + 1j, -0.85 + 1j, -1 + 0.6j]
)
_NUMBERED_HEIGHT = 7
_MOST_ROADS_FOR_CARS = 64
_ARC = np.linspace(0, 1, 17)[:, None]


class TrafficLayer:
    """The more vehicles a scenario can hold, the smaller its symbols are."""

    def __init__(self, layout: Layout, view: View, legend: Legend, most_vehicles: int) -> None:
        self._view, self._legend = view, legend
        self._sites = view.project(layout.sites)
        radius = float(np.clip(7.5 * max(most_vehicles, 1) ** -0.225, 0.9, 3.8))
        self._radius = max(radius, min(1.2 * view.scale, 6))
        self._line = float(np.clip(0.36 * radius, 0.5, 1.3))
        cars = view.scale >= 1 and 0 < len(layout.roads) <= _MOST_ROADS_FOR_CARS
        self._roads = view.project(layout.roads) @ (1, 1j) if cars else None

    def draw(self, canvas: Canvas, traffic: Traffic) -> None:
        links = self._view.project(traffic.links)
        classes = np.digitize(traffic.link_losses, style.LOSS_EDGES)
        paths = self._arcs(links) if self._view.slender else links
        crowding = float(np.clip(7 / max(len(links), 1) ** 0.5, 0.3, 0.8))
        opacities = (crowding, min(1, crowding + 0.35), min(1, crowding + 0.35))
        for number, colour in enumerate(style.LINK_COLOURS):
            canvas.lines(paths[classes == number], self._line, colour, opacities[number])
        self._draw_vehicles(canvas, traffic)
        lost = paths[classes == len(style.LOSS_EDGES)]
        canvas.crosses(lost[:, -1], max(1.5, 2.3 * self._line), style.LOST)
        size = float(np.clip(9 * max(len(self._sites), 1) ** -0.2, 3, 6.5))
        for site, colour in zip(self._sites, self._legend.site_colours(), strict=True):
            canvas.triangles(site, size, colour)

    def _arcs(self, links: Floats) -> Floats:
        """On one straight road, straight links would hide each other and the vehicles."""
        start, span = links[:, :1], links[:, 1:] - links[:, :1]
        middle = start[..., 1:] + span[..., 1:] / 2
        above = span[..., :1] > 0  # links to the right pass above the road, and the others below
        room = np.maximum(0.9 * np.where(above, middle, self._view.size[1] - middle), 1)
        rise = room * np.tanh(0.3 * span[..., :1] / room)
        paths = start + _ARC * span - 4 * _ARC * (1 - _ARC) * rise * (0, 1)
        return np.asarray(paths)

    def _draw_vehicles(self, canvas: Canvas, traffic: Traffic) -> None:
        points = self._view.project(traffic.positions)
        colours = self._legend.colour_vehicles(traffic)
        if self._roads is None:
            if self._radius > 1.5:
                canvas.discs(points, self._radius + 0.55, style.PAPER)
            for colour, chosen in colours.items():
                canvas.discs(points[chosen], self._radius, colour)
            return
        length, width = np.maximum(np.multiply(_CAR_METRES, self._view.scale), _SMALLEST_CAR)
        places = points @ (1, 1j)
        shape = (length * _CAR.real + 1j * width * _CAR.imag) / 2
        cars = places[:, None] + _directions(places, self._roads)[:, None] * shape
        corners = np.stack([cars.real, cars.imag], axis=-1)
        for colour, chosen in colours.items():
            canvas.polygons(corners[chosen], colour)
        if width >= _NUMBERED_HEIGHT and self._legend.coloured_by == "resource":
            used = (traffic.resources >= 0) & self._view.shows(traffic.positions)
            for (x, y), resource in zip(points[used], traffic.resources[used], strict=True):
                canvas.text(x, y, str(resource), 0.95 * width, style.PAPER, "mm")


def _directions(places: _Complex, roads: _Complex) -> _Complex:
    """The direction of the road nearest to each place. All points are complex numbers."""
    starts, spans = roads[:, 0], roads[:, 1] - roads[:, 0]
    directions = np.exp(1j * np.angle(spans))
    offsets = (places[:, None] - starts) / directions
    distances = np.abs(offsets - np.clip(offsets.real, 0, np.abs(spans)))
    return np.asarray(directions[distances.argmin(axis=1)])
