"""Redraws the validation figures of docs/radio.md, and prints their differences in PRR.

The CSV holds published LTE Mode 4 curves, one point a row; docs/radio.md names their source.
"""

import argparse
import csv
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from v2xgym.agents.rules import rules_for
from v2xgym.studies.rollout import evaluate
from v2xgym.studies.setup import Setup

SETTING_OF_COLUMN = {
    "density_veh_per_km": "density_per_km",
    "rate_hz": "rate_hz",
    "tx_power_dbm": "tx_power_dbm",
    "subchannels": "subchannels",
}
KINDS = ("simulation", "analytical")
LOADS = [("highway", 144), ("highway", 600), ("urban", 160), ("urban", 640)]


def read_curves(path, kind):
    """Points (distance, delivery ratio) by settings. Rows of the other `kind` are left out."""
    columns = [*SETTING_OF_COLUMN, "distance_m", "pdr"]
    curves, header = defaultdict(list), None
    lines = path.read_text(encoding="utf-8-sig", errors="replace").lower().splitlines()
    for number, cells in enumerate(csv.reader(lines), 1):
        cells = [cell.strip() for cell in cells]
        if not header:
            header = cells if set(columns) <= set(cells) else None
        elif any(cells):
            row = {"kind": kind} | dict(zip(header, cells, strict=False))
            try:
                *settings, distance, ratio = (float(row[column]) for column in columns)
            except (KeyError, ValueError):
                ratio = math.nan
            if not 0 <= ratio <= 1 or row["kind"] not in KINDS:
                raise SystemExit(
                    f"{path}, line {number}: expected numbers, with a pdr from 0 to 1, and as the "
                    f"kind, if any, {' or '.join(KINDS)}."
                )
            if row["kind"] == kind:
                curves[tuple(settings)].append((distance, ratio))
    if not curves:
        raise SystemExit(f"{path} needs the header {','.join(columns)} and {kind} rows in UTF-8.")
    return curves


def simulate(seeds, **settings):
    """Distances and PRR under `sps`."""
    metrics = evaluate(Setup("sidelink", settings), rules_for("sidelink")["sps"], seeds).metrics
    return np.array([(p["distance_m"], p["prr"]) for p in metrics["prr_by_distance"]]).T


def panels(count):
    rows = math.ceil(count / 4)
    figure = Figure(figsize=(11, 0.5 + 2.7 * rows), layout="constrained")
    grid = figure.subplots(rows, 4, sharey=True, squeeze=False)
    for axes in grid.flat[count:]:
        axes.remove()
    figure.supxlabel("Distance (m)", size="medium")
    figure.supylabel("Packet reception ratio", size="medium")
    return figure, grid.flat[:count]


def draw(axes, title, line, points, difference):
    """`line` and `points` are each (label, distances, ratios)."""
    axes.plot(*line[1:], color="#0072b2", label=line[0])
    axes.plot(*points[1:], "o", color="#d55e00", markersize=3, label=points[0])
    axes.set(xlim=(0, max(points[1])), ylim=(0, 1.02))
    axes.set_title(f"{title}\nmean difference {difference:.4f}", size=9)
    axes.grid(color="#e8ebef")
    print(f"{title}: {difference:.4f}", flush=True)


def save(figure, path):
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


def against_published(curves, kind, path):
    figure, grid = panels(len(curves))
    for axes, (values, points) in zip(grid, curves.items(), strict=True):
        settings = dict(zip(SETTING_OF_COLUMN.values(), values, strict=True))
        ours = simulate(range(4), preset="mode4-reference", **settings)
        x, y = np.array(sorted(points)).T
        # The published first and last points are bins of half the width.
        difference = np.abs(np.interp(x, *ours) - y)[(x >= 25) & (x <= 475)].mean()
        title = "{:g}/km, {:g} Hz, {:g} dBm, {:g} subchannels".format(*values)
        draw(axes, title, ("v2xgym, fast", *ours), (f"Published, {kind}", x, y), difference)
    save(figure, path)


def fast_against_full(path):
    figure, grid = panels(len(LOADS))
    for axes, (preset, vehicles) in zip(grid, LOADS, strict=True):
        settings = {"preset": preset, "vehicles": vehicles, "episode_steps": 40, "warmup_steps": 20}
        fast, full = (simulate(range(2), phy=phy, **settings) for phy in ("fast", "full"))
        difference = np.abs(fast[1] - full[1])[np.maximum(fast[1], full[1]) > 0.05].mean()
        draw(axes, f"{preset}, {vehicles} vehicles", ("fast", *fast), ("full", *full), difference)
    save(figure, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", type=Path, nargs="?", help="without it, only fast against full")
    parser.add_argument(
        "--kind", choices=KINDS, default=KINDS[0], help="which rows of a `kind` column to use"
    )
    parser.add_argument("--out", type=Path, default=Path("docs/figures"))
    arguments = parser.parse_args()
    if arguments.curves and not arguments.curves.is_file():
        parser.error(f"there is no file {arguments.curves}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.curves:
        curves = read_curves(arguments.curves, arguments.kind)
        against_published(curves, arguments.kind, arguments.out / f"mode4-{arguments.kind}.png")
    fast_against_full(arguments.out / "fast-and-full.png")


if __name__ == "__main__":
    main()
