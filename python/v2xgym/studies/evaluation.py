"""What a policy achieved over some episodes, with its uncertainty."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from v2xgym.bridge.interface import Metric
from v2xgym.report.statistics import Estimate, estimate
from v2xgym.report.tables import Table, format_estimate, with_unit
from v2xgym.studies.setup import Setup


class Scalar(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Evaluation:
    setup: Setup
    """With the settings that the policy needs."""
    seeds: Sequence[int]
    tallies: NDArray[np.float64]
    """[episodes, 2, columns]"""
    wall_seconds: float
    """Spent stepping, the policy included; start-up and resets are left out."""

    @property
    def metrics(self) -> dict[str, Any]:
        return self.setup.interface.summarise(self.tallies.sum(axis=0))

    @property
    def simulated_seconds(self) -> float:
        return float(self.tallies[:, 0, self.setup.interface.columns["episode_seconds"]].sum())

    @property
    def scalar_metrics(self) -> list[Metric]:
        return [metric for metric in self.setup.interface.metrics if not metric.axis]

    @property
    def intervals(self) -> dict[str, list[float] | None]:
        """For each metric that is one number, its interval; None if the episodes cannot tell."""
        scalars = {metric.name: self.scalar(metric.name) for metric in self.scalar_metrics}
        return {name: None if math.isnan(s.low) else [s.low, s.high] for name, s in scalars.items()}

    def scalar(self, name: str, minus: "Evaluation | None" = None) -> Scalar:
        """A metric, or by how much it exceeds that of another policy on the same seeds."""
        column = self.setup.interface.columns[name]
        if minus is None:
            return Scalar(*(part[column].item() for part in self._estimate))
        gap = estimate(self.tallies[..., column], minus.tallies[..., column])
        return Scalar(*(part.item() for part in gap))

    def curve(self, metric: Metric) -> dict[float, Scalar]:
        """The points for which anything was counted."""
        parts = (
            part[self.setup.interface.columns[metric.name]].tolist() for part in self._estimate
        )
        points = zip(metric.points, map(Scalar, *parts), strict=True)
        return {x: y for x, y in points if not math.isnan(y.value)}

    @cached_property
    def _estimate(self) -> Estimate:
        return estimate(self.tallies)


def metric_table(
    title: str, evaluations: Mapping[str, Evaluation], subtract_from: Evaluation | None = None
) -> Table:
    """A row for each metric and a column for each evaluation, or for its gap to `subtract_from`."""

    def cell(name: str, evaluation: Evaluation) -> str:
        if subtract_from is None:
            return format_estimate(*evaluation.scalar(name))
        return format_estimate(*subtract_from.scalar(name, minus=evaluation), sign="+")

    rows = [
        [with_unit(metric.name, metric.unit), *(cell(metric.name, e) for e in evaluations.values())]
        for metric in next(iter(evaluations.values())).scalar_metrics
        if metric.name != "episode_seconds"
    ]
    return Table([title, *evaluations], rows)
