"""Figures that compare policies over settings. Their labels may be users' text."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from v2xgym.report.figures import _LEGEND, _colour, _column, _groups, _panels
from v2xgym.report.files import Rows

_PANELS_ACROSS = 3
_LONGEST_LABEL = 48
_MARKERS = "osD^vPX"


def intervals(rows: Rows, label: str, zero: bool = False) -> Figure:
    """`value` with its interval: a band for each `case`, and in it a dot for each `policy`."""
    cases = {case: index for index, (case, _) in enumerate(_groups(rows, "case"))}
    policies = dict(_groups(rows, "policy"))
    figure, ((axes,),) = _panels(1, 1, 1.2 + len(cases) * (0.25 + 0.12 * len(policies)))
    for index, (policy, own) in enumerate(policies.items()):
        offset = 0.8 * ((index + 0.5) / len(policies) - 0.5)
        y = np.array([cases[row["case"]] for row in own]) + offset
        axes.hlines(y, _column(own, "low"), _column(own, "high"), color=_colour(index))
        axes.plot(_column(own, "value"), y, linestyle="", **_style(index, policy))
    if zero:
        axes.axvline(0, color="black", linewidth=1)
    for index in range(1, len(cases), 2):
        axes.axhspan(index - 0.5, index + 0.5, color="#f3f5f8", linewidth=0, zorder=0)
    axes.set_yticks(range(len(cases)), [_plain(case) for case in cases])
    axes.set(xlabel=_plain(label), ylim=(len(cases) - 0.5, -0.5))
    axes.grid(False, axis="y")
    figure.legend(**_LEGEND | {"ncols": 4})
    return figure


def lines(rows: Rows, x: str, labels: tuple[str, str]) -> Figure:
    """`value` against `x` with its interval: a panel for each `case`, a line for each `policy`."""
    cases = dict(_groups(rows, "case"))
    across = min(len(cases), _PANELS_ACROSS)
    down = math.ceil(len(cases) / across)
    figure, panels = _panels(down, across, 0.8 + 2.8 * down, sharey=True)
    order = {policy: index for index, (policy, _) in enumerate(_groups(rows, "policy"))}
    keys, whole = {}, not (_column(rows, x) % 1).any()
    for axes, (case, panel) in zip(panels.flat, cases.items(), strict=False):
        for policy, line in _groups(panel, "policy"):
            line = sorted(line, key=lambda row: float(str(row[x])))
            xs, style = _column(line, x), _style(order[policy], policy)
            size = 5 if len(line) <= 12 else 0
            (keys[policy],) = axes.plot(xs, _column(line, "value"), markersize=size, **style)
            low, high = _column(line, "low"), _column(line, "high")
            axes.fill_between(xs, low, high, color=style["color"], alpha=0.2, linewidth=0)
        axes.set_title("\n".join(map(_plain, str(case).split(", "))), fontsize=10)
        axes.set_xlabel(_plain(labels[0]))
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=whole))
    for axes in panels.flat[len(cases) :]:
        axes.set_visible(False)
    for axes in panels[:, 0]:
        axes.set_ylabel(_plain(labels[1]))
    figure.legend(handles=list(keys.values()), **_LEGEND | {"ncols": 4})
    return figure


def _style(index: int, policy: object) -> dict[str, Any]:
    # Seven colours, and a marker that shifts when they come round again.
    marker = _MARKERS[(index + index // len(_MARKERS)) % len(_MARKERS)]
    return {"color": _colour(index), "marker": marker, "label": " " + _plain(policy)}


def _plain(label: object) -> str:
    """Matplotlib would read dollars as mathematics."""
    text = "".join(c if c.isprintable() else "?" for c in str(label))
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL // 2 - 1]}…{text[-_LONGEST_LABEL // 2 :]}"
    return text.replace("$", r"\$")
