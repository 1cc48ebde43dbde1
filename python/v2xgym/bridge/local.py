"""ns-3 in this process, for workers and `transport="local"`. Importing this module loads it."""

import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from v2xgym.bridge.interface import Interface, Preset, ScenarioType
from v2xgym.bridge.settings import check_settings, require_known
from v2xgym.bridge.simulation import Request

# ns-3's config-store library names GTK functions that it never calls for us, so bind them lazily.
_flags = sys.getdlopenflags()
sys.setdlopenflags(_flags & ~os.RTLD_NOW | os.RTLD_LAZY)
try:
    from v2xgym import _native
finally:
    sys.setdlopenflags(_flags)

if TYPE_CHECKING:
    from v2xgym.bridge.scored import ScoredBatch


def scenario_types() -> dict[str, ScenarioType]:
    return {
        found["name"]: ScenarioType(
            found["name"], found["summary"], [Preset(**preset) for preset in found["presets"]]
        )
        for found in _native.scenarios()
    }


def configure(request: Request) -> tuple[_native.Blueprint, Interface]:
    """Checks the scenario's name and settings, and applies them."""
    require_known("scenario", request.scenario, scenario_types())
    defaults = Interface.from_dict(_native.Blueprint(request.scenario, {}, {}).describe())
    values = check_settings(request.settings, request.tables, defaults.declarations)
    blueprint = _native.Blueprint(request.scenario, values, request.tables)
    return blueprint, Interface.from_dict(blueprint.describe())


class LocalSimulation:
    def __init__(self, request: Request) -> None:
        blueprint, self.interface = configure(request)
        offered = [measurement.name for measurement in self.interface.measurements]

        def open_batch(measurements: Iterable[str]) -> _native.Batch:
            wanted = [offered.index(name) for name in measurements]
            return _native.Batch(blueprint, request.worlds, wanted, request.observe)

        batch: _native.Batch | ScoredBatch
        if request.scenario == "network-selection":
            from v2xgym.bridge import scored  # imports NumPy

            batch = scored.ScoredBatch(open_batch, request, self.interface)
        else:
            batch = open_batch(request.reported(self.interface))
        self.worker_pids: list[int] = []
        self.advance = batch.advance
        self.close = batch.close
