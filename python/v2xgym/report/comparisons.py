"""Figures that compare methods: panels of lines or bars, with their intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from v2xgym.report.figures import _LEGEND, _colour, _column, _panels
from v2xgym.report.files import Rows
from v2xgym.report.statistics import Array, Estimate

_LEVEL_STYLES = ("--", ":", "-.")
_MARKED_POINTS = 13
_LEGEND_LETTERS = 135


@dataclass(frozen=True)
class Line:
    name: str
    x: Array
    y: Estimate

    @classmethod
    def of(cls, name: str, rows: Rows, x: str, y: str) -> Self:
        """Two columns of `rows`, without an interval."""
        unknown = np.full(len(rows), np.nan)
        return cls(name, _column(rows, x), Estimate(_column(rows, y), unknown, unknown))


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    levels: Mapping[str, float] = field(default_factory=dict)
    """Values to mark across the panel."""
    categories: Sequence[str] = ()
    """If given, they name the x values, and each line is drawn as bars."""


def line_panels(panels: Sequence[Panel], columns: int = 2) -> Figure:
    """A line's name has one colour throughout."""
    columns = min(columns, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure, grid = _panels(rows, columns, 0.7 + 2.8 * rows)
    names = list(dict.fromkeys(line.name for panel in panels for line in panel.lines))
    levels = list(dict.fromkeys(name for panel in panels for name in panel.levels))
    keys: dict[str, Artist] = {}
    for axes, panel in zip(grid.flat, panels, strict=False):
        for place, line in enumerate(panel.lines):
            if panel.categories:
                _draw_bars(axes, line, names.index(line.name), place, len(panel.lines))
            else:
                _draw_line(axes, line, names.index(line.name))
        for name, level in panel.levels.items():
            style = _LEVEL_STYLES[levels.index(name) % len(_LEVEL_STYLES)]
            axes.axhline(level, color="black", linestyle=style, linewidth=1, label=name)
        if panel.categories:
            axes.set_xticks(range(len(panel.categories)), panel.categories)
            axes.grid(visible=False, axis="x")
        elif axes.get_xlim()[1] >= 2000:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
        handles, labels = axes.get_legend_handles_labels()
        keys |= dict(zip(labels, handles, strict=True))
    for axes in grid.flat[len(panels) :]:
        axes.set_axis_off()
    if len(keys) > 1:
        ordered = [name for name in [*names, *levels] if name in keys]
        across = max(1, _LEGEND_LETTERS // (8 + max(map(len, ordered))))
        figure.legend([keys[name] for name in ordered], ordered, **_LEGEND | {"ncols": across})
    return figure


def panel_rows(panels: Sequence[Panel]) -> Rows:
    """What `line_panels` draws, as data. A level has no x."""
    rows: list[dict[str, object]] = []
    for panel in panels:
        place = {"panel": panel.title, "x_label": panel.x_label, "y_label": panel.y_label}
        points: list[tuple[object, ...]] = [
            (line.name, *point)
            for line in panel.lines
            for point in zip(panel.categories or line.x, *line.y, strict=True)
        ]
        points += [(name, None, level, None, None) for name, level in panel.levels.items()]
        for point in points:
            known = [None if isinstance(v, float) and math.isnan(v) else v for v in point]
            rows.append(place | dict(zip(("line", "x", *Estimate._fields), known, strict=True)))
    return rows


def _draw_line(axes: Axes, line: Line, index: int) -> None:
    colour, marker = _colour(index), "." if len(line.x) <= _MARKED_POINTS else ""
    width = 1.3 if index else 3  # the first stays visible under an equal one
    axes.plot(line.x, line.y.value, color=colour, marker=marker, linewidth=width, label=line.name)
    axes.fill_between(line.x, line.y.low, line.y.high, color=colour, alpha=0.15, linewidth=0)


def _draw_bars(axes: Axes, line: Line, index: int, place: int, count: int) -> None:
    width = 0.8 / count
    x = line.x + (place - (count - 1) / 2) * width
    axes.bar(x, line.y.value, width, color=_colour(index), label=line.name)
    axes.vlines(x, line.y.low, line.y.high, color="black", linewidth=1)
