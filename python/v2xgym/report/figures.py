"""Figures, each drawn from the rows that are published beside it."""

from collections.abc import Iterator, Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from v2xgym.report.files import Rows

_WIDTH = 9.6
_COLOURS = ("#0072b2", "#d55e00", "#777777", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_RESOURCE_COLOURS = ("#332288", "#44aa99", "#ddaa33", "#cc6677", "#88ccee", "#882255", "#117733")
_LEGEND: dict[str, Any] = {"loc": "outside upper center", "ncols": 8, "frameon": False}


def learning_curve(rows: Rows, levels: Mapping[str, float]) -> Figure:
    """Reward during training, against the `levels` of the validated policies."""
    figure, ((axes,),) = _panels(1, 1, 3.4)
    steps, rewards = _column(rows, "environment_steps"), _column(rows, "reward_per_step")
    axes.plot(steps, rewards, color="black", label="while training")
    for index, (name, level) in enumerate(levels.items()):
        axes.axhline(level, color=_colour(index), linestyle="--", linewidth=1.2, label=name)
    axes.set(xlabel="Environment steps, all worlds", ylabel="Reward per step", xlim=(0, steps[-1]))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.legend(**_LEGEND)
    return figure


def road(rows: Rows, resources: int) -> Figure:
    """For each policy: the road at one moment and, below it, over time."""
    policies = dict(_groups(rows, "policy"))
    figure, (roads, pasts) = _panels(2, len(policies), 5, sharex=True, height_ratios=[1, 2.6])
    for above, below, (policy, seen) in zip(roads, pasts, policies.items(), strict=True):
        times, colours = _column(seen, "time_s"), _resource_colours(seen, resources)
        below.scatter(_column(seen, "x_m"), times, c=colours, s=12, marker="s", linewidths=0)
        below.set(xlabel="Position along the road (m)")
        moment = max((rows for _, rows in _groups(seen, "time_s")), key=_legibility)
        below.axhline(_column(moment, "time_s")[0], color="black", linewidth=1.4, linestyle=":")
        _draw_moment(above, moment, resources)
        above.set_title(policy)
    pasts[0].set_ylabel("Time (s)")
    if resources <= len(_RESOURCE_COLOURS):
        keys = [
            Line2D([], [], color=colour, marker="s", linestyle="", label=f"resource {index}")
            for index, colour in enumerate(_RESOURCE_COLOURS[:resources])
        ]
        figure.legend(handles=keys, **_LEGEND)
    return figure


def _legibility(vehicles: Rows) -> tuple[int, float]:
    """Most vehicles, then the least overlap. It ignores resources, so it favours no policy."""
    return len(vehicles), np.diff(np.sort(_column(vehicles, "x_m"))).min(initial=np.inf)


def _draw_moment(axes: Axes, vehicles: Rows, resources: int) -> None:
    """Vehicles as numbered boxes on a road, with an arc between neighbours on one resource."""
    x, y = _column(vehicles, "x_m"), _column(vehicles, "y_m")
    across = (y - y.min()) / np.ptp(y) - 0.5 if np.ptp(y) else np.zeros(len(y))
    used, colours = _column(vehicles, "resource"), _resource_colours(vehicles, resources)
    axes.axhspan(-0.9, 0.9, color="#e3e6ea", linewidth=0)
    axes.axhline(0, color="white", linestyle=(0, (6, 5)), linewidth=1.5)
    turn = np.linspace(0, np.pi, 40)
    for index, resource in enumerate(used):
        box = {"boxstyle": "round,pad=0.3", "facecolor": colours[index], "edgecolor": "white"}
        label: dict[str, Any] = {
            "color": "white",
            "size": 8,
            "weight": "bold",
            "ha": "center",
            "va": "center",
        }
        axes.annotate(f"{resource:.0f}", (x[index], across[index]), bbox=box, zorder=3, **label)
        ahead = np.flatnonzero((used == resource) & (x > x[index]))
        if len(ahead):
            other, along = ahead[x[ahead].argmin()], (1 - np.cos(turn)) / 2
            rise = np.interp(along, [0, 1], across[[index, other]]) + 1.9 * np.sin(turn)
            axes.plot(np.interp(along, [0, 1], x[[index, other]]), rise, color=colours[index])
    axes.set_ylim(-1.1, 2.6)
    axes.set_axis_off()


def _panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, **options)
    for axes in panels.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e8ebef")
        axes.set_axisbelow(True)
    return figure, panels


def _colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _resource_colours(rows: Rows, resources: int) -> list[Any]:
    used = _column(rows, "resource")
    if resources <= len(_RESOURCE_COLOURS):
        return [_RESOURCE_COLOURS[int(resource)] for resource in used]
    return list(matplotlib.colormaps["turbo"](used / (resources - 1))[:, :3] * 0.8)


def _column(rows: Rows, name: str) -> NDArray[np.float64]:
    return np.array([row[name] for row in rows], float)


def _groups(rows: Rows, name: str) -> Iterator[tuple[object, Rows]]:
    for key in dict.fromkeys(row[name] for row in rows):
        yield key, [row for row in rows if row[name] == key]
