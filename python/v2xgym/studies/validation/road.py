"""The report's picture of who uses which resource."""

from collections.abc import Iterator

import numpy as np

from v2xgym.bridge.simulation import PRESENT
from v2xgym.report import figures
from v2xgym.report.files import Rows
from v2xgym.report.page import Plot, Section
from v2xgym.studies.rollout import record
from v2xgym.studies.validation.condition import case_name
from v2xgym.studies.validation.results import Validation

_ROAD_STEPS = 60
_ROAD_VEHICLES = 16
_ROAD_MEASUREMENTS = ("position", "resource", "presence", "time")


def road_sections(validation: Validation) -> Iterator[Section]:
    setup, seed = validation.final.setup, validation.final.seeds[0]
    offered = {measurement.name for measurement in setup.interface.measurements}
    if setup.interface.agent_name != "vehicle" or not offered.issuperset(_ROAD_MEASUREMENTS):
        return
    rows = [row for name in validation.policies for row in _road_rows(validation, name)]
    if rows:
        case = case_name(setup.phy, validation.conditions[0].name)
        crowded = setup.interface.agents > _ROAD_VEHICLES
        yield Section(
            "Who uses which resource",
            f"The first steps after warm-up in the episode of seed {seed}, at {case}. "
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
