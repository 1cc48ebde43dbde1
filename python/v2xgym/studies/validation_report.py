"""The page that `validate` and `demo` write."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from v2xgym.bridge.simulation import PRESENT
from v2xgym.report import figures
from v2xgym.report.files import Rows, write_json
from v2xgym.report.page import Plot, Section, write_report
from v2xgym.report.statistics import CONFIDENCE, MIN_EPISODES
from v2xgym.report.tables import Table, format_value, with_unit
from v2xgym.studies.progress import Progress, silent
from v2xgym.studies.rollout import record
from v2xgym.studies.validation import Validation

if TYPE_CHECKING:
    from v2xgym.studies.run_folder import RunFolder

_ROAD_STEPS = 60
_ROAD_VEHICLES = 16
_ROAD_MEASUREMENTS = ("position", "resource", "presence", "time")
_CURVE_WORDS = {  # title, caption, x label and y label
    "prr_by_distance": (
        "Delivery against distance",
        "The share of packets that a vehicle at this distance from the sender received.",
        "Distance (m)",
        "Packet reception ratio",
    )
}


def write_validation(
    folder: Path,
    validation: Validation,
    candidate: str,
    run: "RunFolder | None" = None,
    progress: Progress = silent,
) -> Path:
    """Writes results.json, report.html and figures/. `candidate` says what was validated."""
    setup, seeds = validation.final.setup, validation.final.seeds
    inputs = {"candidate": candidate, "scenario": setup.scenario, "settings": setup.settings}
    results = {"seeds": list(seeds), "results": validation.results()}
    write_json(folder / "results.json", {"format": 1, **inputs, **results})
    progress("Writing the report", 0, 2)
    sections = [
        Section(
            "Results",
            f"The candidate is {candidate}. Every policy met the same {len(seeds)} episodes "
            f"(seeds {seeds[0]} to {seeds[-1]}) of {setup.episode_steps} steps, of which the first "
            f"{setup.settings['warmup_steps']} are left out as warm-up. Brackets and bands are "
            f"{CONFIDENCE:.0%} bootstrap intervals, which take {MIN_EPISODES} episodes or more. "
            "The fidelities share their random draws, so close models can give equal figures.",
            validation.tables(),
        ),
        *([_learning(validation, run)] if run else []),
        *_curves(validation),
        *_road(validation),
        Section(
            "Paired differences",
            "The candidate minus each baseline. Both met the same traffic, so episodes are "
            "resampled in pairs.",
            validation.differences(),
            folded=True,
        ),
        _reference(validation, run),
    ]
    progress("Writing the report", 1, 2)
    title = " ".join(["Validation on", setup.scenario, str(setup.settings.get("preset", ""))])
    return write_report(folder, title.strip(), validation.summary(), sections)


def _learning(validation: Validation, run: "RunFolder") -> Section:
    phy, evaluations = next(iter(validation.evaluations.items()))
    levels = {name: e.scalar("reward_per_step").value for name, e in evaluations.items()}
    manifest, curve = run.manifest, run.curve()
    return Section(
        "Learning curve",
        f"{manifest.agent} trained from scratch in {manifest.learner.worlds} worlds at once, at "
        f"phy={manifest.settings['phy']}. The solid line includes exploration and each episode's "
        f"cold start. The dashed lines are the results above at phy={phy}.",
        plot=Plot("learning-curve", figures.learning_curve(curve, levels), curve),
    )


def _curves(validation: Validation) -> Iterator[Section]:
    for metric in (m for m in validation.final.setup.interface.metrics if m.axis):
        rows = [
            {"phy": phy, "policy": name, metric.axis: x, **y._asdict()}
            for phy, evaluations in validation.evaluations.items()
            for name, evaluation in evaluations.items()
            for x, y in evaluation.curve(metric).items()
        ]
        if rows:
            declared = (metric.name, f"{metric.help}.", metric.axis, metric.name)
            title, caption, x_label, y_label = _CURVE_WORDS.get(metric.name, declared)
            figure = figures.curves(rows, metric.axis, (x_label, y_label))
            yield Section(title, caption, plot=Plot(metric.name, figure, rows))


def _road(validation: Validation) -> Iterator[Section]:
    setup, seed = validation.final.setup, validation.final.seeds[0]
    offered = {measurement.name for measurement in setup.interface.measurements}
    if setup.interface.agent_name != "vehicle" or not offered.issuperset(_ROAD_MEASUREMENTS):
        return
    rows = [row for name in validation.policies for row in _road_rows(validation, name)]
    if rows:
        crowded = setup.interface.agents > _ROAD_VEHICLES
        yield Section(
            "Who uses which resource",
            f"The first steps after warm-up in the episode of seed {seed}, at phy={setup.phy}. "
            "Each streak is a vehicle, coloured by its resource. Above is the road at the dotted "
            "line, where an arc joins vehicles that share a resource."
            + (f" Only the {_ROAD_VEHICLES} nearest the middle are drawn." if crowded else ""),
            plot=Plot("road", figures.road(rows, setup.interface.actions), rows),
        )


def _road_rows(validation: Validation, name: str) -> Rows:
    final = validation.final
    setup = validation.evaluations[final.setup.phy][name].setup
    first = int(setup.settings["warmup_steps"])
    steps = range(first, first + _ROAD_STEPS + 1)
    seen = record(setup, validation.policies[name], final.seeds[0], _ROAD_MEASUREMENTS, steps)
    # A position is for the coming step, and a resource is that of the last one.
    positions, resources = seen["position"][:-1], seen["resource"][1:]
    shown = (seen["presence"][:-1] == PRESENT) & (resources >= 0)
    if shown.any():
        spread = np.linalg.norm(positions - np.median(positions[shown], axis=0), axis=-1)
        shown &= np.where(shown, spread, np.inf).argsort().argsort() < _ROAD_VEHICLES
    return [
        {
            "policy": name,
            "time_s": round(float(seen["time"][step]), 6),
            "vehicle": vehicle,
            "x_m": float(positions[step, vehicle, 0]),
            "y_m": float(positions[step, vehicle, 1]),
            "resource": int(resources[step, vehicle]),
        }
        for step, vehicle in np.argwhere(shown).tolist()
    ]


def _reference(validation: Validation, run: "RunFolder | None") -> Section:
    setup = validation.final.setup
    metrics = [[with_unit(m.name, m.unit), m.help] for m in setup.interface.metrics]
    baselines = [[name, policy.help] for name, policy in list(validation.policies.items())[1:]]
    values = {"Scenario setting": setup.settings | {"phy": ", ".join(validation.evaluations)}}
    if run:
        values["Learner setting"] = {"seed": run.manifest.seed, **run.manifest.learner.model_dump()}
        values["Trained with"] = dict(run.manifest.versions)
    tables = [Table(["Metric", "Meaning"], metrics), Table(["Baseline", "Rule"], baselines)] + [
        Table([title, "Value"], [[name, format_value(value)] for name, value in each.items()])
        for title, each in values.items()
    ]
    text = "What the names above mean, and everything needed to repeat the runs."
    return Section("Definitions and settings", text, tables, folded=True)
